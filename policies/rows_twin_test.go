package policies

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// A twinRow is a row of a join or a deduplication, in milliseconds.
type twinRow struct {
	id, t      int64
	side       Side
	key        int32
	null, used bool // used: matched, or in a deduplication sent
}

// rowTwin is the slow, plain reading of the rules of joins and deduplication, in the
// engine's own terms. Its watermark is worked out afresh from all the rows so far.
type rowTwin struct {
	engine string
	delays [2]int64
	sides  int
	take   func(*twinRow)
	sweep  func()

	seen, stored []*twinRow
	w, evictBy   int64
	step         string
	out          []string
	peak         int
}

func (x *rowTwin) send(left, right int64) {
	x.out = append(x.out, fmt.Sprint(left, " ", right, " at ", x.step))
}

func (x *rowTwin) store(r *twinRow) {
	x.stored = append(x.stored, r)
	x.peak = max(x.peak, len(x.stored))
}

func (x *rowTwin) watermark() int64 {
	marks := []int64{none, none}[:x.sides]
	for _, r := range x.seen {
		marks[r.side] = max(marks[r.side], r.t-x.delays[r.side])
	}
	if x.engine == "flink" {
		return slices.Min(marks) - 1
	}
	return slices.Min(marks)
}

func (x *rowTwin) endBatch(batch int64) {
	x.step, x.w = fmt.Sprint(batch), x.evictBy
	x.sweep()
	x.evictBy = max(x.evictBy, x.watermark())
}

func (x *rowTwin) run(events []Event) {
	spark, batch := x.engine == "spark", events[0].Batch
	if !spark {
		x.w = none
	}
	for i, e := range events {
		for ; spark && batch < e.Batch; batch++ {
			x.endBatch(batch)
		}
		x.step = stepName(x.engine, i, e.Batch)
		r := &twinRow{id: int64(i), t: e.Time / 1000, side: Side(int(e.Partition) % x.sides), key: e.Key, null: e.NullKey}
		x.take(r)
		x.seen = append(x.seen, r)
		if w := x.watermark(); !spark && w > x.w {
			x.w = w
			x.sweep()
		}
	}
	if spark {
		x.endBatch(batch)
		return
	}
	x.step, x.w = fmt.Sprint(len(events)), math.MaxInt64
	x.sweep()
}

func stepName(engine string, step int, batch int64) string {
	if engine == "spark" {
		return fmt.Sprint(batch)
	}
	return fmt.Sprint(step)
}

type joinTwin struct {
	rowTwin
	lower, upper int64
	outer        bool
	sweptTo      [2]int64           // Flink SQL: the latest time taken for expired
	timers       map[[2]int32]int64 // Flink SQL: by side and key
}

func (x *joinTwin) reach(side Side) int64 { return [2]int64{x.upper, -x.lower}[side] }

func (x *joinTwin) partners(l, r *twinRow) bool {
	return l.side == Left && r.side == Right && l.key == r.key && !l.null && !r.null && x.lower <= r.t-l.t && r.t-l.t <= x.upper
}

func (x *joinTwin) match(a *twinRow) {
	for _, b := range x.stored {
		for _, pair := range [][2]*twinRow{{a, b}, {b, a}} {
			if x.partners(pair[0], pair[1]) {
				a.used, b.used = true, true
				x.send(pair[0].id, pair[1].id)
			}
		}
	}
}

func (x *joinTwin) pad(r *twinRow) {
	if x.outer && r.side == Left && !r.used {
		x.send(r.id, NoRow)
	}
}

func (x *joinTwin) remove(expired func(*twinRow) bool) {
	x.stored = slices.DeleteFunc(x.stored, func(r *twinRow) bool {
		if expired(r) {
			x.pad(r)
		}
		return expired(r)
	})
}

func (x *joinTwin) sweepSQL(side Side, key int32) {
	w := min(max(x.w, 0), math.MaxInt32)
	x.sweptTo[side] = w - x.reach(side) - 1
	x.remove(func(r *twinRow) bool { return r.side == side && r.key == key && r.t+x.reach(side) < w })
}

func (x *joinTwin) takeRow(r *twinRow) {
	if x.engine != "flink-sql" {
		if r.t > x.w || r.t == x.w && x.engine == "flink" {
			x.match(r)
			x.store(r)
		}
		return
	}
	if r.t+x.reach(r.side) > x.sweptTo[1-r.side] {
		x.match(r)
		x.sweepSQL(1-r.side, r.key)
	}
	if r.t+x.reach(r.side) <= max(x.w, 0) {
		x.pad(r)
		return
	}
	x.store(r)
	if id := [2]int32{int32(r.side), r.key}; x.timers[id] == 0 {
		x.timers[id] = r.t + x.reach(r.side) + 1
	}
}

func (x *joinTwin) sweepRows() {
	switch x.engine {
	case "flink":
		x.remove(func(r *twinRow) bool { return r.t+max(x.reach(r.side), 0) <= x.w })
	case "spark":
		x.remove(func(r *twinRow) bool { return r.t+x.reach(r.side) < x.w })
	}
	for id, due := range x.timers {
		if due == 0 || due > x.w {
			continue
		}
		side := Side(id[0])
		x.sweepSQL(side, id[1])
		x.timers[id] = 0
		for _, r := range x.stored {
			if next := r.t + x.reach(side) + 1; r.side == side && r.key == id[1] {
				x.timers[id] = min(next, cmp.Or(x.timers[id], next))
			}
		}
	}
}

// compare holds the output, with the padding that Spark has yet to send, against a batch job's.
func (x *joinTwin) compare() (s JoinSummary) {
	sent := func(prefix string) bool {
		return slices.ContainsFunc(x.out, func(row string) bool { return strings.HasPrefix(row, prefix) })
	}
	for _, l := range x.seen {
		if l.side == Right {
			continue
		}
		var partners int64
		for _, r := range x.seen {
			if x.partners(l, r) {
				partners++
				s.PairsMissed += count(!sent(fmt.Sprint(l.id, " ", r.id, " ")))
			}
		}
		alone := x.outer && partners == 0
		isPadded := sent(fmt.Sprint(l.id, " -1 "))
		willBePadded := isPadded || x.outer && !l.used && slices.Contains(x.stored, l)
		s.BatchRows += partners + count(alone)
		s.Padded += count(isPadded)
		s.Lacking += count(alone && !willBePadded)
		s.WronglyPadded += count(partners > 0 && willBePadded)
		s.Vanished += count((alone || partners > 0) && !l.used && !willBePadded)
	}
	s.Events, s.Rows, s.PeakState = int64(len(x.seen)), int64(len(x.out)), x.peak
	s.Pairs, s.Lacking, s.Wrong = s.Rows-s.Padded, s.Lacking+s.PairsMissed, s.WronglyPadded
	return s
}

func count(yes bool) int64 {
	if yes {
		return 1
	}
	return 0
}

// drawRows draws a job and a log in whole milliseconds. An event's partition is its side.
func drawRows(t *rapid.T, engines ...string) (Job, []Event) {
	j := Job{Engine: rapid.SampledFrom(engines).Draw(t, "engine"), Watermark: drawMillis(t, "watermark", 0, 8), Interval: Zero, Columns: Columns{Batch: "batch"}}
	return j.On(j.Engine), withNullKeys(t, drawEvents(t, Job{Engine: "plain", Partitions: 2}))
}

func sameRows[S any](t *rapid.T, settings string, got, want []string, gotSummary, wantSummary S) {
	slices.Sort(got)
	slices.Sort(want)
	if diff := gocmp.Diff(want, got) + gocmp.Diff(wantSummary, gotSummary); diff != "" {
		t.Fatalf("%s (-plain +ours):\n%s", settings, diff)
	}
}

// figures keeps what a twin works out too.
func figures(s RowSummary) RowSummary {
	s.Job, s.Dropped, s.Delay, s.Stall = Job{}, 0, Spread{}, Stall{}
	return s
}

func TestJoinerMatchesThePlainRules(t *testing.T) {
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			job, events := drawRows(t, "flink", "flink-sql", "spark")
			join := Join{Lower: drawMillis(t, "lower", -6, 4), RightWatermark: cmp.Or(drawMillis(t, "right", 0, 8), Zero), Kind: InnerJoin}
			if job.Engine != "flink" && rapid.Bool().Draw(t, "outer") {
				join.Kind = LeftJoin
			}
			join.Upper = join.Lower + drawMillis(t, "range", 0, 8)
			job.Join = join
			var got []string
			step := 0
			j, err := NewJoiner(job, nil, func(p Pair) {
				got = append(got, fmt.Sprint(p.Left, " ", p.Right, " at ", stepName(job.Engine, step, p.Batch)))
			})
			if err != nil {
				t.Fatal(err)
			}
			for ; step < len(events); step++ {
				j.Push(Side(events[step].Partition), int64(step), events[step])
			}
			s, _ := j.Finish()
			s.RowSummary = figures(s.RowSummary)

			want := &joinTwin{lower: join.Lower.Milliseconds(), upper: join.Upper.Milliseconds(), outer: join.outer(), timers: map[[2]int32]int64{}}
			want.rowTwin = rowTwin{
				engine: job.Engine, sides: 2, delays: [2]int64{job.Watermark.Milliseconds(), job.RightDelay().Milliseconds()},
				take: want.takeRow, sweep: want.sweepRows,
			}
			want.run(events)
			sameRows(t, fmt.Sprintf("%+v", job), got, want.out, s, want.compare())
		})
	}
}

type dedupTwin struct {
	rowTwin
	byTime bool
}

func (x *dedupTwin) sameID(a, b *twinRow) bool { return a.key == b.key && (!x.byTime || a.t == b.t) }

func (x *dedupTwin) takeRow(r *twinRow) {
	switch i := slices.IndexFunc(x.stored, func(s *twinRow) bool { return x.sameID(r, s) }); {
	case r.t < x.w || r.t == x.w && x.engine == "spark":
	case i < 0:
		x.store(r)
		if x.engine == "spark" {
			r.used = true
			x.send(r.id, 0)
		}
	case !x.stored[i].used && r.t < x.stored[i].t:
		x.stored[i] = r
	}
}

func (x *dedupTwin) sweepRows() {
	x.stored = slices.DeleteFunc(x.stored, func(r *twinRow) bool {
		if !r.used && r.t <= x.w {
			r.used = true
			x.send(r.id, 0)
		}
		return x.engine == "spark" && (x.byTime && r.t <= x.w || r.t+x.delays[0] <= x.w)
	})
}

func (x *dedupTwin) compare() (s DedupSummary) {
	for _, r := range x.seen {
		first := !slices.ContainsFunc(x.seen, func(o *twinRow) bool {
			if x.engine == "flink-sql" && o.t != r.t {
				return x.sameID(r, o) && o.t < r.t
			}
			return x.sameID(r, o) && o.id < r.id
		})
		s.BatchRows += count(first)
		s.FirstsLost += count(first && !r.used)
		s.RepeatsSent += count(!first && r.used)
		s.Absent += count(first && !slices.ContainsFunc(x.seen, func(o *twinRow) bool { return o.used && x.sameID(r, o) }))
	}
	s.Events, s.Rows, s.PeakState, s.Lacking, s.Wrong = int64(len(x.seen)), int64(len(x.out)), x.peak, s.FirstsLost, s.RepeatsSent
	return s
}

func TestDeduplicatorMatchesThePlainRules(t *testing.T) {
	for range 5 {
		rapid.Check(t, func(t *rapid.T) {
			job, events := drawRows(t, "flink-sql", "spark")
			for i := range events {
				events[i].Key += int32(i / 6)
			}
			job.Dedup = Dedup{Columns: "id", ByTime: rapid.Bool().Draw(t, "by time")}
			var got []string
			step := 0
			d, err := NewDeduplicator(job, nil, func(s Sent) {
				got = append(got, fmt.Sprint(s.Row, " 0 at ", stepName(job.Engine, step, s.Batch)))
			})
			if err != nil {
				t.Fatal(err)
			}
			for ; step < len(events); step++ {
				d.Push(int64(step), events[step])
			}
			s, _ := d.Finish()
			s.RowSummary = figures(s.RowSummary)

			want := &dedupTwin{byTime: job.Dedup.ByTime}
			want.rowTwin = rowTwin{engine: job.Engine, sides: 1, delays: [2]int64{job.Watermark.Milliseconds()}, take: want.takeRow, sweep: want.sweepRows}
			want.run(events)
			sameRows(t, fmt.Sprintf("%+v", job), got, want.out, s, want.compare())
		})
	}
}

// The right log falls silent after a minute of an hour.
func TestSilentSideStallsAJoinUntilItIsIdle(t *testing.T) {
	for idle, want := range map[time.Duration]Stall{0: {Held: 3540, Stalled: 3529, Oldest: 3534 * time.Second}, time.Minute: {Held: 6}} {
		j, _ := NewJoiner(Job{Engine: "flink-sql", Idle: idle, Join: Join{Kind: LeftJoin, Upper: 5 * time.Second}}, nil, nil)
		for i := range int64(3600) {
			e := Event{Time: (1000 + i) * second, Arrival: (1000 + i) * second}
			j.Push(Left, i, e)
			if i < 60 {
				j.Push(Right, i, e)
			}
		}
		s, _ := j.Finish()
		same(t, s.Stall, want)
		same(t, []int64{s.Lost(), s.Padded}, []int64{0, 3540})
	}
}

func TestWhatARowJobCannotDoIsRefused(t *testing.T) {
	const sql, s = "flink-sql", time.Second
	join, dedup := Join{Kind: InnerJoin}, Dedup{Columns: "id"}
	for want, j := range map[string]Job{
		"a join is not modelled on Beam":          {Engine: "beam", Join: join},
		"there is no engine":                      {Engine: "storm", Dedup: dedup},
		"each job writes its own":                 {Engine: "flink", Dedup: dedup},
		"for a left join, use --engine flink-sql": {Engine: "flink", Join: Join{Kind: LeftJoin}},
		"give --join or --dedup, not both":        {Engine: "spark", Join: join, Dedup: dedup},
		"for windows alone, use --key":            {Engine: "spark", Window: tumbling(1), GroupBy: "shop"},
		"Spark has no idle timeout":               {Engine: "spark", Idle: s, Join: join},
		"the lower bound comes first":             {Engine: sql, Join: Join{Kind: InnerJoin, Lower: s}},
		"steps of 1ms":                            {Engine: sql, Join: Join{Kind: InnerJoin, Upper: time.Microsecond}},
		"--right-watermark cannot be negative":    {Engine: sql, Join: Join{Kind: InnerJoin, RightWatermark: -s}},
	} {
		if err := j.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRowsAtTheEdgesOfTheRangeAreCounted(t *testing.T) {
	for _, engine := range []string{"flink-sql", "spark"} {
		j, _ := NewJoiner(Job{Engine: engine, Join: Join{Kind: LeftJoin, Lower: -time.Hour, Upper: time.Hour}}, nil, nil)
		d, _ := NewDeduplicator(Job{Engine: engine, Dedup: Dedup{Columns: "id", ByTime: true}}, nil, nil)
		for i, at := range []int64{math.MinInt64 + 1, 0, math.MaxInt64 - 1, second} {
			e := Event{Time: at, Arrival: int64(i)}
			j.Push(Left, int64(i), e)
			j.Push(Right, int64(i), e)
			d.Push(int64(i), e)
		}
		joined, _ := j.Finish()
		deduplicated, _ := d.Finish()
		same(t, []int64{joined.BatchRows, joined.Pairs + joined.PairsMissed, deduplicated.BatchRows}, []int64{6, 6, 4})
	}
}
