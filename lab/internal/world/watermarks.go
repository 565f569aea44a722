package world

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/timeline"
	"github.com/latelab/latelab/lab/internal/dataset"
	"github.com/latelab/latelab/lab/internal/spill"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/policies"
)

// Refreshes returns the moments at which a source's job makes rows, for a schedule with a refresh.
func Refreshes(s *study.Study, source study.EventSource, sc study.Schedule) span.Grid {
	return span.Grid{Size: sc.Refresh.D(), Offset: source.Window.Offset.D() % sc.Refresh.D(), Zone: s.Zone()}
}

// Rules returns what an engine's policy does with a source's late events.
func Rules(s *study.Study, source study.EventSource, p study.Policy) timeline.Rules {
	return timeline.Rules{Windows: source.Window.Grid(s.Zone()), Lateness: p.Lateness.Micros(), Backfill: span.Grid{Size: p.Backfill.D(), Zone: s.Zone()}}
}

// A follower records one engine's watermark.
type follower struct {
	tracker  *policies.Tracker
	recorder *timeline.Recorder
	column   int // of its partitions among those of a record, or −1
	into     *timeline.Timeline
}

// followWatermarks sorts a source's events by arrival, and plays them to every engine at every watermark.
func (m *Maker) followWatermarks(ctx context.Context, w *World, source *dataset.Source) error {
	followers, columns, err := m.newFollowers(&w.Feeds[source.Place], source)
	if followers == nil || err != nil {
		return err
	}
	sorter := m.newSorter()
	defer sorter.Close()
	if err := m.each(ctx, source.Whole(), func(s *Shard) error { return addArrivals(sorter, w, s, columns) }); err != nil {
		return err
	}
	if err := eachSorted(ctx, sorter, followers.Add); err != nil {
		return err
	}
	followers.finish()
	return nil
}

// eachSorted shows each a sorter's records in their order.
func eachSorted(ctx context.Context, sorter *spill.Sorter, each func(key, value []byte) error) error {
	r, err := sorter.Read()
	if err != nil {
		return err
	}
	for n := 0; r.Next(); n++ {
		if err := each(r.Key(), r.Value()); err != nil {
			return err
		}
		if n%(1<<16) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return r.Err()
}

type followers []follower

// Add takes the next of the records that [addArrivals] makes.
func (all followers) Add(key, value []byte) error {
	e := policies.Event{Arrival: spill.Int(key), Time: spill.Int(value)}
	turn := binary.BigEndian.Uint32(key[8:])
	for _, f := range all {
		if e.Partition = 0; f.column >= 0 {
			e.Partition = int32(binary.BigEndian.Uint32(value[8+4*f.column:]))
		}
		f.recorder.Take(e.Arrival, turn, e.Partition, func() int64 { return f.tracker.Push(e) })
	}
	return nil
}

func (all followers) finish() {
	for _, f := range all {
		f.tracker.Finish()
		*f.into = *f.recorder.Timeline()
	}
}

// newFollowers makes room for a feed's timelines, and lists the columns of partitions that they go by.
func (m *Maker) newFollowers(feed *Feed, source *dataset.Source) (followers followers, columns []string, err error) {
	s, settings := m.study, m.sources[source.Place]
	interest := &timeline.Interest{Cutoffs: m.cutoffs}
	for _, sc := range s.Schedules {
		if sc.Value.Refresh > 0 {
			interest.Grids = append(interest.Grids, Refreshes(s, settings, sc.Value))
		}
	}
	if scoresArrivals(s) { // the watermark is then read at moments that differ from world to world
		interest = nil
	}
	watermarks := s.Watermarks
	if !settings.Swept() {
		watermarks = []study.Duration{*settings.Watermark}
	}
	feed.Timelines = make([][]timeline.Timeline, len(s.Policies))
	for k, p := range settings.Policies {
		if !p.Engine() {
			continue
		}
		column, partitions := settings.PartitionOf(p), 1
		if column != "" {
			partitions = len(source.Names(dataset.TextField(column)))
			if !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
		feed.Timelines[k] = make([]timeline.Timeline, len(watermarks))
		for i, watermark := range watermarks {
			f := follower{column: slices.Index(columns, column), into: &feed.Timelines[k][i]}
			job, err := p.Build().(policies.Job).InStudy(settings.Window.D(), watermark.D())
			if err == nil {
				job.Partitions = partitions
				f.recorder = job.NewRecorder(Rules(s, settings, p), interest)
				f.tracker, err = policies.NewTracker(job, f.recorder.Rose)
			}
			if err != nil {
				return nil, nil, s.Errorf("policies", "%s: %w", p.Name, err)
			}
			followers = append(followers, f)
		}
	}
	return followers, columns, nil
}

// addArrivals adds a record for each of a shard's events that arrives. Its key is
// the arrival and the turn, and its value the time claimed and the partitions.
func addArrivals(to records, w *World, s *Shard, columns []string) error {
	arrivals, err := s.Draw(w)
	if err != nil {
		return err
	}
	stamps, turns := arrivals.Stamp, s.Turn()
	if stamps == nil {
		stamps = s.Time
	}
	var partitions [][]int32
	for _, name := range columns {
		partitions = append(partitions, s.Texts(dataset.TextField(name)).Of)
	}
	var key, value []byte
	for i, arrival := range arrivals.At {
		if arrival == span.Never || s.Copy(i) {
			continue
		}
		key = binary.BigEndian.AppendUint32(spill.AppendInt(key[:0], arrival), turns[i])
		value = spill.AppendInt(value[:0], stamps[i])
		for _, partition := range partitions {
			value = binary.BigEndian.AppendUint32(value, uint32(partition[i]))
		}
		if err := to.Add(key, value); err != nil {
			return err
		}
	}
	return nil
}
