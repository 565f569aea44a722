package dataset

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

// A reading is one source's log on its way into shards.
type reading struct {
	*loader
	source     *Source
	feed       *feed.Source
	collectors []*collector // one for each index
	outside    *collector   // nil unless events outside the sample are needed
	changes    *changes     // nil unless the log has any

	sample  float64 // 0 keeps all
	sampler feed.Coder
	stretch int // the most events that a collector holds once it spills

	inside, others []int32 // the rows in hand that are in the sample, and those that are not
	unsampled      int64
}

// InSample reports whether a sample of the given share keeps an entity: whether
// the XXH64 of its id is in that lowest share. A share of 0 keeps all.
func InSample(id string, share float64) bool {
	return share == 0 || float64(xxhash.Sum64String(id)>>11)/(1<<53) < share
}

func newReading(l *loader, source *Source) *reading {
	r := &reading{loader: l, source: source}
	if source.Sample < 1 {
		r.sample = float64(source.Sample)
	}
	r.sampler.Keep = func(id string) bool { return InSample(id, r.sample) }
	return r
}

func (l *loader) readSource(ctx context.Context, source *Source, delayColumns study.Ordered[string]) error {
	if source.Synthetic() {
		l.notef("The log%s is the synthetic one of 'latelab generate %s': its events and its arrivals are all made up.", l.of(source), source.Builtin)
	}
	log, framed, err := l.openSource(ctx, source)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // only read
	l.blocks = temp.NewShelf(l.TempDir)
	defer l.blocks.Close()
	r := newReading(l, source)
	l.takeOwnPartitions(ctx, log, source)
	spec := source.Spec()
	spec.Fail, spec.Memory, spec.TempDir, spec.Progress = l.blame, int64(l.Memory/5), l.TempDir, l.Progress
	if r.feed, err = feed.New(log, spec); err != nil {
		return err
	}
	defer r.feed.Close()
	if err := r.plan(ctx, delayColumns); err != nil {
		return err
	}
	if source.Changes != nil {
		r.changes = newChanges(r)
	}
	if l.Remote != nil {
		return r.readRemote(ctx, framed)
	}
	if r.changes != nil {
		byRow := r.newSorter()
		defer byRow.Close()
		if err := r.changes.order(ctx, byRow); err != nil {
			return err
		}
	}
	r.makeRoom()
	account, err := r.feed.Scan(ctx, func(rows *feed.Rows) error { return r.collect(ctx, rows) })
	if err != nil {
		return err
	}
	if source.Report.Log.File, err = l.identify(ctx, log, source.Source, account.Tally); err != nil {
		return err
	}
	if err := r.account(account); err != nil {
		return err
	}
	return r.settleAll(ctx, newSurvey(account, source.Report.Log.Events))
}

// collector returns the collector of the source's events by a key.
func (r *reading) collector(key study.Columns, role string) *collector {
	if index := r.source.Index(key); index != nil {
		return r.collectors[slices.Index(r.source.Indexes, index)]
	}
	if slices.Equal(key, r.source.EntityColumns) {
		role = r.source.Key + ".entity"
	}
	c := newCollector(r.source, r.feed, key, role)
	r.collectors, r.source.Indexes = append(r.collectors, c), append(r.source.Indexes, c.index)
	return c
}

// plan notes every key and column that the study needs of the source.
func (r *reading) plan(ctx context.Context, delayColumns study.Ordered[string]) error {
	s, source := r.Study, r.source
	for _, lookup := range r.lookups() {
		if lookup.Source != source.Place {
			continue
		}
		if err := r.planLookup(ctx, lookup); err != nil {
			return err
		}
	}
	if source.Place == s.ScoredSource() {
		if err := r.planScored(); err != nil {
			return err
		}
	}
	if r.sample > 0 && source.HasEngine() {
		r.outside = newCollector(source, r.feed, nil, "")
		r.outside.spills, source.Outside = true, r.outside.index
	}
	for _, c := range r.all() {
		c.want(source.Key+".unit", KeyField(source.Unit))
		for _, column := range delayColumns {
			c.want(column.Value, TextField(column.Name))
		}
	}
	r.planEngines(ctx)
	return r.feed.Err()
}

func (r *reading) planLookup(ctx context.Context, lookup study.Lookup) error {
	s, c := r.Study, r.collector(lookup.Theirs, r.Study.LookupKey(lookup))
	if lookup.Own {
		r.planGivenEvents(c)
		return nil
	}
	if lookup.Features == nil {
		_, err := r.givesText(ctx, "label", s.Label.Aggregate, false)
		c.wantAggregate("label", s.Label.Aggregate, false)
		return err
	}
	for _, k := range lookup.Features {
		key, f := "features."+s.Features[k].Name, s.Features[k].Value
		isText, err := r.givesText(ctx, key, f.Aggregate, f.Picks())
		if isText {
			err = model.CheckText(s, k)
		}
		if err != nil {
			return err
		}
		c.wantFeature(key, f, isText)
	}
	return nil
}

// givesText reports whether an aggregate takes its value from a column of words. It refuses one that may not.
func (r *reading) givesText(ctx context.Context, key string, a study.Aggregate, may bool) (bool, error) {
	if a.Of == "" || a.Counts() || a.Agg == "distinct" {
		return false, nil
	}
	words, err := r.feed.HoldsWords(ctx, a.Of)
	if words && !may {
		return false, r.Study.Errorf(key+".of", "%q is text, but numbers are needed here: count or distinct take text, and so do a feature's first, last and mode", a.Of)
	}
	return words, err
}

// planScored asks the scored source for those of a row's own columns that no table of rows has.
func (r *reading) planScored() error {
	if r.Rows == nil {
		if err := r.planOwn(r.feed.Columns, r.source.Derive.Names()); err != nil {
			return err
		}
	}
	lacking := slices.Clone(r.Own.All)
	if r.Rows != nil {
		lacking = slices.DeleteFunc(lacking, r.Rows.Has)
	}
	if r.Rows == nil || len(lacking) > 0 {
		c := r.collector(r.source.EntityColumns, "")
		for _, f := range lacking {
			c.want(r.Own.roles[f], f)
		}
	}
	if r.sharesEntity() {
		r.Scored = r.source.Index(r.source.EntityColumns)
	}
	return nil
}

func (r *reading) all() []*collector {
	if r.outside == nil {
		return r.collectors
	}
	return append(slices.Clone(r.collectors), r.outside)
}

// makeRoom decides whether the events are likely to fit in memory.
func (r *reading) makeRoom() {
	perEvent := 0.0
	for _, c := range r.all() {
		c.perEvent = r.bytesPerEvent(c.index, r.Pool.Size())
		perEvent += c.perEvent
	}
	const cached = 4 << 20 // longer stretches are no faster
	r.stretch = int(max(1, min(cached, ShardShare*r.Memory/perEvent)))
	expected := float64(r.feed.Log.RowsHint())
	if r.sample > 0 {
		expected *= 1.1 * r.sample
	}
	spills := r.Spill || r.Shards > 1 || r.Shards == 0 && !r.fits(expected*perEvent)
	for _, c := range r.all() {
		if c.spills = c.spills || spills; c.spills {
			c.begin(min(r.stretch, int(expected)))
		} else {
			c.begin(int(min(expected, maxEvents)))
		}
	}
}

func (r *reading) fits(bytes float64) bool { return r.Working+bytes <= residentShare*r.Memory }

// maxEvents is what an int32 can index.
const maxEvents = math.MaxInt32 - 1<<20

// collect takes a batch of rows.
func (r *reading) collect(ctx context.Context, rows *feed.Rows) error {
	if err := r.putAsideFull(ctx, rows.Len); err != nil {
		return err
	}
	r.inside, r.others = r.inside[:0], r.others[:0]
	if r.changes != nil {
		return r.changes.collect(rows)
	}
	if r.sample > 0 {
		r.sampler.Begin(&rows.Columns[r.feed.Entity])
	}
	for i := range int32(rows.Len) {
		if r.sample > 0 && r.sampler.Code(int(i)) == feed.Unkept {
			r.leaveOutside(rows, i, rows.Times[i])
		} else {
			r.inside = append(r.inside, i)
		}
	}
	for _, c := range r.collectors {
		c.add(rows, r.inside)
	}
	r.endOutside(rows)
	return nil
}

// leaveOutside takes an event that is not in the sample. Such events have no use
// for their key, so they get one that only serves to cut them into shards.
func (r *reading) leaveOutside(rows *feed.Rows, i int32, time int64) {
	if r.unsampled++; r.outside != nil {
		r.outside.addAs(time, strconv.FormatInt(rows.Row(0)>>10, 10))
		r.others = append(r.others, i)
	}
}

func (r *reading) endOutside(rows *feed.Rows) {
	if r.outside != nil {
		r.outside.addColumns(rows, r.others)
	}
}

// putAsideFull makes room for more events, on disk if they no longer fit in memory.
func (r *reading) putAsideFull(ctx context.Context, more int) error {
	held := 0.0
	for _, c := range r.collectors {
		held += c.weigh(c.events)
	}
	overflows := r.Shards == 0 && !r.fits(held)
	for _, c := range r.all() {
		c.spills = c.spills || overflows || c.events.Len() > maxEvents
		if !c.spills || c.events.Len()+more <= r.stretch && held <= ShardShare*r.Memory {
			continue
		}
		if err := r.putAside(ctx, c); err != nil {
			return err
		}
		c.begin(r.stretch)
	}
	return nil
}

// settleAll makes the shards of every index.
func (r *reading) settleAll(ctx context.Context, survey survey) error {
	for _, c := range r.all() {
		if !c.spills {
			r.Working += c.weigh(c.events)
		}
		if err := r.settle(ctx, c, survey.see); err != nil {
			return err
		}
	}
	for _, index := range r.source.Indexes {
		if events := index.Shards[0].resident; events != nil {
			events.adoptNames()
		}
	}
	r.conclude(survey)
	return nil
}

// nameTexts notes what the values of the source's text features stand for.
func (r *reading) nameTexts() {
	for _, lookup := range r.Study.Lookups() {
		if lookup.Source != r.source.Place {
			continue
		}
		for _, k := range lookup.Features {
			value, _ := r.Study.Features[k].Value.Reads()
			if f, _ := r.Index(lookup).Field(value); f.Use == AsText {
				r.FeatureTexts[k] = slices.DeleteFunc(append([]string{}, r.source.names[f]...), func(name string) bool { return name == "" })
			}
		}
	}
}
