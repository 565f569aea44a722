package world

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/timeline"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/policies"
)

// Refreshes returns the moments at which a source's job makes rows, for a schedule with a refresh.
func Refreshes(s *study.Study, source study.EventSource, sc study.Schedule) span.Grid {
	return span.Grid{Size: sc.Refresh.D(), Offset: source.Window.Offset.D() % sc.Refresh.D(), Zone: s.Zone()}
}

// Rules returns what an engine's policy does with a source's late events.
func Rules(s *study.Study, source study.EventSource, p study.Policy) timeline.Rules {
	return timeline.Rules{Windows: source.Window.Grid(s.Zone()), Lateness: p.Lateness.Microseconds(), Backfill: span.Grid{Size: p.Backfill, Zone: s.Zone()}}
}

// Timeline returns the watermark of the shard's job under the study's k-th policy, at its i-th watermark.
func (s *Shard) Timeline(w *World, k, i int) *timeline.Timeline {
	source := s.Index.Source
	byKey := w.Feeds[source.Place].Timelines[k]
	timelines := byKey[min(max(slices.Index(source.Indexes, s.Index), 0), len(byKey)-1)]
	return &timelines[min(i, len(timelines)-1)]
}

// Places returns each event's partition, and its task in a policy's job that goes by a key. Nil means that there is only one.
func (s *Shard) Places(p study.Policy, key study.Columns) (partitions, tasks []int32) {
	if column := s.Source.PartitionOf(p); column != "" {
		partitions = numbered(s.Texts(dataset.TextField(column)), s.Index.Source.Partitions(column).Number)
	}
	switch _, g := s.Index.Source.Fit(p, key); {
	case g == nil:
		return partitions, partitions
	case g.Used > 1:
		tasks = numbered(s.Texts(dataset.KeyField(key...)), g.TaskOf)
	}
	return partitions, tasks
}

func numbered(texts *dataset.Texts, number func(string) int32) []int32 {
	numbers := make([]int32, len(texts.Names))
	for code, name := range texts.Names {
		numbers[code] = number(name)
	}
	return rank.Gather(numbers, texts.Of)
}

// A follower records the watermarks of one policy's job.
type follower struct {
	*policies.Follower
	policy study.Policy
	key    study.Columns
	blame  func(error) error
	into   *[]timeline.Timeline
	// place is that of the event's partition and task among the pairs of a record, or −1 if there is only one of each.
	place int
}

// followWatermarks sorts a source's events by arrival, and plays them to every engine at every watermark.
func (m *Maker) followWatermarks(ctx context.Context, w *World, source *dataset.Source) error {
	followers, err := m.newFollowers(&w.Feeds[source.Place], source)
	if followers == nil || err != nil {
		return err
	}
	sorter := m.newSorter()
	defer sorter.Close()
	if err := m.each(ctx, source.Whole(), func(s *Shard) error { return addArrivals(sorter, w, s, followers) }); err != nil {
		return err
	}
	if err := sorter.Records(ctx)(followers.Add); err != nil {
		return err
	}
	return followers.finish()
}

type followers []follower

// Add takes the next of the records that [addArrivals] makes.
func (all followers) Add(key, value []byte) error {
	r := policies.Record{Arrival: spill.Int(key), Turn: spill.Int(key[8:]), Time: spill.Int(value)}
	for i := range all {
		f := &all[i]
		if r.Partition, r.Task = 0, 0; f.place >= 0 {
			pair := value[8+8*f.place:]
			r.Partition, r.Task = int32(binary.BigEndian.Uint32(pair)), int32(binary.BigEndian.Uint32(pair[4:]))
		}
		f.Take(r)
	}
	return nil
}

func (all followers) finish() (err error) {
	for _, f := range all {
		if *f.into, err = f.Finish(); err != nil {
			return f.blame(err)
		}
	}
	return nil
}

// interest returns all that a source's timelines will be asked about, or nil if that is not known.
func (m *Maker) interest(source *dataset.Source) *timeline.Interest {
	s, settings := m.study, m.sources[source.Place]
	interest := &timeline.Interest{Cutoffs: m.cutoffs}
	for _, sc := range s.Schedules {
		if sc.Value.Refresh > 0 {
			interest.Grids = append(interest.Grids, Refreshes(s, settings, sc.Value))
		}
	}
	if scoresArrivals(s) { // the watermark is then read at moments that differ from world to world
		return nil
	}
	return interest
}

// newFollowers makes room for a feed's timelines.
func (m *Maker) newFollowers(feed *Feed, source *dataset.Source) (all followers, err error) {
	s, settings, places := m.study, m.sources[source.Place], 0
	var watermarks []time.Duration
	for i := 0; i < len(s.Watermarks) && (i == 0 || settings.Swept()); i++ {
		watermarks = append(watermarks, settings.Wait(s.Watermarks[i]).D())
	}
	feed.Timelines = make([][][]timeline.Timeline, len(s.Policies))
	for k, p := range settings.Policies {
		if !p.Engine() {
			continue
		}
		indexes := source.Indexes
		if !settings.MayRegroup(p) {
			indexes = indexes[:1]
		}
		feed.Timelines[k] = make([][]timeline.Timeline, len(indexes))
		for x, index := range indexes {
			f := follower{policy: p, key: index.Key, into: &feed.Timelines[k][x], place: -1}
			f.blame = func(err error) error { return s.PolicyError(settings.PolicyKey(k), err) }
			job, _ := source.Fit(p, index.Key)
			if f.Follower, err = job.Follow(watermarks, Rules(s, settings, p), m.interest(source)); err != nil {
				return nil, f.blame(err)
			}
			if job.Partitions > 1 || job.Repartitions {
				f.place, places = places, places+1
			}
			all = append(all, f)
		}
	}
	return all, nil
}

// addArrivals adds a record for each of a shard's events that arrives. Its key is the arrival
// and the turn, and its value the time claimed, and the partition and the task for each follower.
func addArrivals(to spill.Sink, w *World, s *Shard, all followers) error {
	arrivals, err := s.Draw(w)
	if err != nil {
		return err
	}
	stamps, turns := arrivals.Stamp, s.Turn()
	if stamps == nil {
		stamps = s.Time
	}
	var columns [][]int32
	for _, f := range all {
		if f.place >= 0 {
			partitions, tasks := s.Places(f.policy, f.key)
			columns = append(columns, partitions, tasks)
		}
	}
	var key, value []byte
	for i, arrival := range arrivals.At {
		if arrival == span.Never || s.Copy(i) {
			continue
		}
		key = spill.AppendInt(spill.AppendInt(key[:0], arrival), turns[i])
		value = spill.AppendInt(value[:0], stamps[i])
		for _, column := range columns {
			value = binary.BigEndian.AppendUint32(value, uint32(timeline.Place(column, i)))
		}
		if err := to.Add(key, value); err != nil {
			return err
		}
	}
	return nil
}
