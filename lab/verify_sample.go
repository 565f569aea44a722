package lab

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/internal/plain"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/results"
)

// A workload is what the plain way has to do for one pipeline. It walks all of a key's events for each of the key's rows.
type workload struct{ rows, events, steps float64 }

func (w workload) within(limit workload) bool {
	return w.rows <= limit.rows && w.events <= limit.events && w.steps <= limit.steps
}

// verifyLimits say what is verified whole, and how large a sample of anything more is.
type verifyLimits struct{ whole, sample workload }

// limitsFor allows each pipeline some tens of seconds at most, and a third of the memory.
func limitsFor(s *study.Study, memory float64) verifyLimits {
	perFeature := float64(len(s.Features))
	rows, events := memory/6/(400+80*perFeature), memory/6/(200+16*perFeature)
	return verifyLimits{
		whole:  workload{min(rows, 2e6), min(events, 5e6), 1e9},
		sample: workload{min(rows, 5e4), min(events, 5e5), 2e8},
	}
}

// A sample is some of a study's rows, with all the events of their keys.
type sample struct {
	entities map[string]bool
	share    float64 // of those entities' rows
	added    map[sampledRow]bool
	keys     map[string]bool // of any lookup
}

type sampledRow struct {
	entity string
	time   int64
}

func (s *sample) has(entity string, time int64) bool {
	if s.added[sampledRow{entity, time}] {
		return true
	}
	return s.entities[entity] && float64(xxhash.Sum64String(entity+strconv.FormatInt(time, 10))) <= s.share*math.MaxUint64
}

func (s *sample) rowsOf(f *frame.Frame) []int32 {
	return slices.DeleteFunc(rank.Identity(f.Len()), func(row int32) bool { return !s.has(f.Entities[f.Entity[row]], f.Time[row]) })
}

// A sampler knows what each row of a study costs the plain way.
type sampler struct {
	frames  []*frame.Frame
	lookups []study.Lookup
	events  [][][]int32 // by frame, lookup and row: those of the row's key
	all     workload
}

func newSampler(r *runner.Runner) (*sampler, error) {
	s := &sampler{lookups: r.Study.AllLookups()}
	for _, source := range r.Data.Sources {
		s.all.events += float64(source.Report.Log.Events)
	}
	for _, sc := range r.Schedules {
		for _, f := range sc.Frames() {
			s.frames, s.events, s.all.rows = append(s.frames, f), append(s.events, nil), s.all.rows+float64(f.Len())
		}
	}
	for k, lookup := range s.lookups {
		for i, f := range s.frames {
			s.events[i] = append(s.events[i], make([]int32, f.Len()))
		}
		for _, shard := range r.Data.Index(lookup).Shards {
			events, err := shard.Load()
			if err != nil {
				return nil, err
			}
			for i, f := range s.frames {
				asked := f.Requests(lookup, shard).Match(events)
				for key := range int32(len(asked.Keys)) {
					from, to := events.Of(key)
					for _, row := range asked.Rows[asked.Start[key]:asked.Start[key+1]] {
						s.events[i][k][row], s.all.steps = int32(to-from), s.all.steps+float64(to-from)
					}
				}
			}
		}
	}
	return s, nil
}

// pick takes entities in the order of their hashes until it has enough, and then as many of their rows as it has steps for.
func (s *sampler) pick(limit workload) *sample {
	picked := &sample{entities: map[string]bool{}, added: map[sampledRow]bool{}, keys: map[string]bool{}}
	names := s.frames[0].Entities // as in every frame
	order := rank.Order(len(names), func(i int) uint64 { return xxhash.Sum64String(names[i] + "verify") })
	var load workload
	met := map[string]bool{}
	for _, entity := range order {
		// A few keys, such as airports, may have all the events, and more rows then cost no more of those.
		if load.rows >= limit.rows || load.events >= limit.events && load.rows >= limit.rows/20 {
			break
		}
		picked.entities[names[entity]] = true
		for i, f := range s.frames {
			row, _ := slices.BinarySearch(f.Entity, entity)
			for ; row < f.Len() && f.Entity[row] == entity; row++ {
				load.rows++
				for k, lookup := range s.lookups {
					events := float64(s.events[i][k][row])
					if key := f.KeyOf(lookup, int32(row)); !met[key] {
						met[key], load.events = true, load.events+events
					}
					load.steps += events
				}
			}
		}
	}
	picked.share = min(1, limit.rows/load.rows, limit.steps/max(load.steps, 1))
	for _, f := range s.frames {
		for _, row := range essentialRows(f) {
			picked.added[sampledRow{f.Entities[f.Entity[row]], f.Time[row]}] = true
		}
	}
	for _, f := range s.frames {
		for _, row := range picked.rowsOf(f) {
			picked.keys[f.Entities[f.Entity[row]]] = true
			for _, lookup := range s.lookups {
				picked.keys[f.KeyOf(lookup, row)] = true
			}
		}
	}
	return picked
}

// essentialRows returns a frame's first row, which says what labels were known, and some of each extreme label, however rare.
func essentialRows(f *frame.Frame) []int32 {
	const each = 20
	rows := []int32{int32(slices.Index(f.Time, f.Cutoffs[0]))}
	if f.Label == nil {
		return rows
	}
	byLabel := rank.Ascending(f.Label)
	n := min(each, len(byLabel))
	return slices.Concat(rows, byLabel[:n], byLabel[len(byLabel)-n:])
}

// A trial is the fast way's figures for a sample of a run's rows, and for all of them once more.
type trial struct {
	study         *study.Study // of the sample
	sample        plain.Sample
	sampled, full *results.Run
	rows, allRows int // test rows
}

// runSample returns nil if the study is small enough to be verified whole.
func runSample(ctx context.Context, r *runner.Runner, limits verifyLimits) (t *trial, err error) {
	s, err := newSampler(r)
	if err != nil || s.all.within(limits.whole) {
		return nil, err
	}
	picked := s.pick(limits.sample)
	t = &trial{sample: plain.Sample{HasRow: picked.has, Keys: picked.keys}}
	some := func(f *frame.Frame) *frame.Frame {
		if f == nil {
			return nil
		}
		rows := picked.rowsOf(f)
		return f.Some(rows, rank.Gather(f.Time, rows))
	}
	var pairs []frame.Pair
	for _, sc := range r.Schedules {
		p := sc.Pair
		p.Pool, p.TestRows, p.TrainRows = new(p.TestRows.Pooled), some(p.TestRows), some(p.TrainRows)
		pairs, t.rows, t.allRows = append(pairs, p), t.rows+p.TestRows.Len(), t.allRows+sc.TestRows.Len()
	}
	narrow, err := r.Narrow(ctx, r.Study, pairs...)
	if err != nil {
		return nil, err
	}
	if t.sampled, err = narrow.Run(ctx); err != nil {
		return nil, err
	}
	t.study = narrow.Study
	t.full, err = r.Run(ctx)
	return t, err
}
