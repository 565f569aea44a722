package dataset

import (
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study"
)

// A gatherer takes the rows of one source's feed, or of a piece of it, into a collector for each index.
type gatherer struct {
	source     *Source
	feed       *feed.Source
	collectors []*collector // one for each index
	outside    *collector   // nil unless events outside the sample are needed
	changes    *changes     // nil unless the log has any

	sample  float64 // 0 keeps all
	sampler feed.Coder

	inside, others []int32 // the rows in hand that are in the sample, and those that are not
	omitted        Omitted
}

// Omitted counts the rows that the feed handed over, and that make no event of the study.
type Omitted struct {
	Unsampled int64
	Versions  [feed.Reasons]int64
}

func (o *Omitted) add(more Omitted) {
	o.Unsampled += more.Unsampled
	for reason, rows := range more.Versions {
		o.Versions[reason] += rows
	}
}

// InSample reports whether a sample of the given share keeps an entity: whether
// the XXH64 of its id is in that lowest share. A share of 0 keeps all.
func InSample(id string, share float64) bool {
	return share == 0 || float64(xxhash.Sum64String(id)>>11)/(1<<53) < share
}

func newGatherer(source *Source, f *feed.Source) *gatherer {
	g := &gatherer{source: source, feed: f}
	if source.Sample < 1 {
		g.sample = float64(source.Sample)
	}
	g.sampler.Keep = func(id string) bool { return InSample(id, g.sample) }
	return g
}

// collector returns the collector of the source's events by a key.
func (g *gatherer) collector(key study.Columns, role string) *collector {
	if index := g.source.Index(key); index != nil {
		return g.collectors[slices.Index(g.source.Indexes, index)]
	}
	if slices.Equal(key, g.source.EntityColumns) {
		role = g.source.Key + ".entity"
	}
	c := newCollector(g.source, g.feed, key, role)
	g.collectors, g.source.Indexes = append(g.collectors, c), append(g.source.Indexes, c.index)
	return c
}

func (g *gatherer) all() []*collector {
	if g.outside == nil {
		return g.collectors
	}
	return append(slices.Clone(g.collectors), g.outside)
}

// collect takes a batch of rows.
func (g *gatherer) collect(rows *feed.Rows) error {
	g.inside, g.others = g.inside[:0], g.others[:0]
	if g.changes != nil {
		return g.collectVersions(rows)
	}
	if g.sample > 0 {
		g.sampler.Begin(&rows.Columns[g.feed.Entity])
	}
	for i := range int32(rows.Len) {
		if g.sample > 0 && g.sampler.Code(int(i)) == feed.Unkept {
			g.leaveOutside(rows, i, rows.Times[i])
		} else {
			g.inside = append(g.inside, i)
		}
	}
	for _, c := range g.collectors {
		c.add(rows, g.inside)
	}
	g.endOutside(rows)
	return nil
}

// leaveOutside takes an event that is not in the sample. Such events have no use
// for their key, so they get one that only serves to cut them into shards.
func (g *gatherer) leaveOutside(rows *feed.Rows, i int32, time int64) {
	if g.omitted.Unsampled++; g.outside != nil {
		g.outside.addAs(time, strconv.FormatInt(rows.Row(0)>>10, 10))
		g.others = append(g.others, i)
	}
}

func (g *gatherer) endOutside(rows *feed.Rows) {
	if g.outside != nil {
		g.outside.addColumns(rows, g.others)
	}
}
