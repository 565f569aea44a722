package policies

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// twin is the slow, plain reading of each engine's rules, in milliseconds and in
// the engine's own terms. It shares no code with the machine.
type twin struct {
	engine                                  string
	size, slide, gap, delay, lateness, idle int64
	offset, interval                        int64
	final, kafkaIO                          bool
	first, now                              int64 // arrivals
	partitions                              int

	newest, heard []int64
	isIdle        []bool
	mark          []int64 // by task; for Spark, the watermark that drops
	evictBy       int64
	live, expired []*twinWindow
	step          int
	out           []string
}

type twinWindow struct {
	task, key      int32
	start, end     int64 // Kafka's sessions end at their last event
	count          int
	fired, changed bool
}

const none = math.MinInt64 / 2

func (w *twin) emit(x *twinWindow, count int) {
	w.out = append(w.out, fmt.Sprintf("step %03d task %d key %d [%d %d] count %d", w.step, x.task, x.key, x.start, x.end, count))
}

func (w *twin) fires(x *twinWindow) bool {
	switch {
	case w.final || w.engine == "kafka" || w.engine == "spark":
		return w.expires(x)
	case w.engine == "plain":
		return w.mark[0] > x.end
	case w.engine == "flink" || w.engine == "flink-sql":
		return x.end-1 <= w.mark[0]
	}
	return x.end <= w.mark[0]
}

func (w *twin) expires(x *twinWindow) bool {
	switch w.engine {
	case "plain":
		return w.mark[0] > x.end+w.lateness
	case "flink", "flink-sql":
		return x.end-1+w.lateness <= w.mark[0]
	case "kafka":
		return x.end+w.gap+w.lateness <= w.mark[x.task]
	}
	return x.end+w.lateness <= w.mark[0]
}

func (w *twin) eager() bool { return !w.final && (w.engine == "kafka" || w.engine == "spark") }

func (w *twin) sweep() {
	w.live = slices.DeleteFunc(w.live, func(x *twinWindow) bool {
		if !x.fired && w.fires(x) && !w.eager() {
			x.fired = true
			w.emit(x, x.count)
		}
		if w.expires(x) {
			w.expired = append(w.expired, x)
		}
		return w.expires(x)
	})
}

func (w *twin) accept(x *twinWindow) {
	x.count, x.changed = x.count+1, true
	x.fired = !w.eager() && w.fires(x)
	if x.fired || w.eager() && w.engine == "kafka" {
		w.emit(x, x.count)
	}
}

func (w *twin) addFixed(task, key int32, t int64) (taken bool) {
	for start := t - w.size + 1; start <= t; start++ {
		x := &twinWindow{task: task, key: key, start: start, end: start + w.size}
		if (start-w.offset)%w.slide != 0 || w.expires(x) {
			continue
		}
		if i := slices.IndexFunc(w.live, func(y *twinWindow) bool { return y.task == task && y.key == key && y.start == start }); i >= 0 {
			x = w.live[i]
		} else {
			w.live = append(w.live, x)
		}
		w.accept(x)
		taken = true
	}
	return taken
}

func (w *twin) addSession(task, key int32, t int64) (taken bool) {
	alone := twinWindow{task: task, key: key, start: t, end: t + w.gap}
	joins := func(y *twinWindow) bool {
		switch {
		case y.task != task || y.key != key:
			return false
		case w.engine == "kafka":
			return y.start-w.gap <= t && t <= y.end+w.gap
		case w.engine == "beam":
			return y.start < t+w.gap && t < y.end
		}
		return y.start <= t+w.gap && t <= y.end
	}
	if w.engine == "kafka" {
		alone.end = t
	}
	x := alone
	for _, y := range w.live {
		if joins(y) {
			x.start, x.end, x.count = min(x.start, y.start), max(x.end, y.end), x.count+y.count
		}
	}
	if map[string]bool{
		"plain":     w.expires(&x) || slices.ContainsFunc(w.expired, joins),
		"flink":     w.expires(&x),
		"flink-sql": w.expires(&x),
		"spark":     w.expires(&alone),
		"beam":      w.expires(&alone),
		"kafka":     x.end+w.gap+w.lateness < max(w.mark[task], t),
	}[w.engine] {
		return false
	}
	for _, y := range w.live {
		moved := y.start != x.start || y.end != x.end
		if joins(y) && (w.engine == "plain" && y.fired && moved || w.engine == "kafka" && !w.final && x.start != x.end) {
			w.emit(y, 0)
		}
	}
	w.live = append(slices.DeleteFunc(w.live, joins), &x)
	w.accept(&x)
	return true
}

func (w *twin) combine() {
	least, most := int64(math.MaxInt64), int64(none)
	for p, t := range w.newest {
		if w.kafkaIO && (t > w.now || t > 0 && w.now-w.delay > t) {
			t = w.now
		}
		most = max(most, t)
		if !w.isIdle[p] {
			least = min(least, t)
		}
	}
	mark := min(least, most) - w.delay
	if w.engine == "flink" {
		mark--
	}
	w.mark[0] = max(w.mark[0], mark)
	w.sweep()
}

func (w *twin) endBatch() {
	for _, x := range w.live {
		if x.changed && w.eager() {
			w.emit(x, x.count)
		}
		x.changed = false
	}
	w.mark[0] = w.evictBy
	w.sweep()
	w.evictBy = max(w.evictBy, slices.Max(w.newest)-w.delay)
}

// tick is Flink's timer, if it is due now.
func (w *twin) tick() bool {
	if (w.now-w.first)%(w.interval+1) != 0 {
		return false
	}
	for p, heard := range w.heard {
		w.isIdle[p] = w.idle > 0 && w.now-heard > w.idle
	}
	w.combine()
	return true
}

func (w *twin) between(last, next Event) {
	for w.now < next.Arrival/1000 {
		w.now++
		if w.interval > 0 {
			w.tick()
		} else if w.kafkaIO {
			w.combine()
		}
	}
	for b := last.Batch; w.engine == "spark" && b < next.Batch; b++ {
		w.endBatch()
	}
	for age := next.Arrival / 1000; w.interval == 0 && w.idle > 0 && age > w.idle; age-- {
		for p, heard := range w.heard {
			if !w.isIdle[p] && next.Arrival/1000-heard >= age {
				w.isIdle[p] = true
				w.combine()
			}
		}
	}
}

func (w *twin) run(events []Event) (dropped []int) {
	n := w.partitions
	w.newest, w.mark, w.isIdle = slices.Repeat([]int64{none}, n), slices.Repeat([]int64{none}, n), make([]bool, n)
	w.first, w.now = events[0].Arrival/1000, events[0].Arrival/1000
	w.heard = slices.Repeat([]int64{events[0].Arrival / 1000}, n)
	if w.engine == "spark" {
		w.mark[0] = 0
	}
	for i, e := range events {
		if i > 0 {
			w.between(events[i-1], e)
		}
		w.step = i
		t, task, add := int64(math.Floor(float64(e.Time)/1000)), int32(0), w.addFixed
		if w.engine == "kafka" {
			if e.NullKey {
				continue
			}
			task = e.Partition
		}
		if w.gap > 0 {
			add = w.addSession
		}
		if !add(task, e.Key, t) {
			dropped = append(dropped, i)
		}
		w.newest[e.Partition], w.heard[e.Partition], w.isIdle[e.Partition] = max(w.newest[e.Partition], t), e.Arrival/1000, false
		switch w.engine {
		case "kafka":
			w.mark[task] = w.newest[task]
			w.sweep()
		case "plain", "flink", "flink-sql", "beam":
			if w.interval == 0 {
				w.combine()
			}
		}
	}
	w.step = len(events)
	switch w.engine {
	case "spark":
		w.endBatch()
	case "plain", "flink", "flink-sql", "beam":
		for w.now++; w.interval > 0 && !w.tick(); {
			w.now++
		}
		w.mark[0] = math.MaxInt64
		w.sweep()
	}
	return dropped
}

func drawMillis(t *rapid.T, name string, least, most int) time.Duration {
	return time.Duration(rapid.IntRange(least, most).Draw(t, name)) * time.Millisecond
}

// drawJob draws a job whose lengths are a few milliseconds, so that ties are common.
func drawJob(t *rapid.T) Job {
	j := Job{
		Watermark: drawMillis(t, "watermark", 0, 4), Lateness: drawMillis(t, "lateness", 0, 5), Idle: drawMillis(t, "idle", 0, 3),
		Partitions: rapid.IntRange(1, 3).Draw(t, "partitions"), Columns: Columns{Batch: "batch"},
		Interval: cmp.Or(max(0, drawMillis(t, "interval", -2, 4)), Zero), KafkaIO: rapid.Bool().Draw(t, "KafkaIO"),
		Emit: rapid.SampledFrom([]Emit{EmitUpdates, EmitFinal}).Draw(t, "emit"),
	}
	switch size := drawMillis(t, "size", 1, 6); rapid.IntRange(0, 3).Draw(t, "kind") {
	case 0:
		j.Window = Window{Size: size}
	case 1:
		j.Window = Window{Size: size, Slide: min(size, drawMillis(t, "slide", 1, 3))}
	default:
		j.Window = Window{Gap: size}
	}
	if j.Window.Gap == 0 {
		j.Window.Offset = drawMillis(t, "offset", 0, 5) % j.Window.starts().Size
	}
	return j.On(rapid.SampledFrom(Engines()).Draw(t, "engine"))
}

// drawEvents draws a log around the epoch. Engines that count milliseconds get
// odd microseconds, which must make no difference to them.
func drawEvents(t *rapid.T, j Job) []Event {
	events := make([]Event, rapid.IntRange(1, 60).Draw(t, "events"))
	var arrival, batch int64
	for i := range events {
		arrival += rapid.SampledFrom([]int64{0, 1, 1, 2, 3, 7}).Draw(t, "pause")
		batch += rapid.SampledFrom([]int64{0, 0, 0, 1, 1, 2, 3}).Draw(t, "batch")
		events[i] = Event{
			Arrival: arrival * 1000, Time: (arrival - rapid.Int64Range(-2, 14).Draw(t, "lag")) * 1000, Batch: batch, Value: float64(i),
			Key: rapid.Int32Range(0, 1).Draw(t, "key"), Partition: rapid.Int32Range(0, int32(j.Partitions-1)).Draw(t, "partition"),
		}
		if j.Engine != "plain" && (j.Engine != "spark" || j.Window.Gap == 0) {
			events[i].Time += rapid.SampledFrom([]int64{0, 1, 999}).Draw(t, "micros")
		}
	}
	return events
}

// withNullKeys makes key 1 stand for a null, in some logs.
func withNullKeys(t *rapid.T, events []Event) []Event {
	null := rapid.Int32Range(1, 3).Draw(t, "null key")
	for i := range events {
		events[i].NullKey = events[i].Key == null
	}
	return events
}

func TestMachineMatchesThePlainRules(t *testing.T) {
	for range 10 { // each check draws a hundred cases
		rapid.Check(t, func(t *rapid.T) {
			j := drawJob(t)
			events := withNullKeys(t, drawEvents(t, j))
			steps, _, err := Trace(j, events, nil)
			if err != nil {
				t.Fatal(err)
			}
			var got twin
			var gotDropped []int
			for i, step := range steps {
				got.step = i
				for _, r := range step.Results {
					got.emit(&twinWindow{task: r.Task, key: r.Key, start: r.Start / 1000, end: r.End / 1000}, int(r.Count))
				}
				if step.Fate == Discarded {
					gotDropped = append(gotDropped, i)
				}
			}
			want := twin{
				engine: j.Engine, size: j.Window.Size.Milliseconds(), slide: cmp.Or(j.Window.Slide, j.Window.Size).Milliseconds(),
				gap: j.Window.Gap.Milliseconds(), delay: j.Watermark.Milliseconds(), lateness: j.Lateness.Milliseconds(),
				idle: j.Idle.Milliseconds(), final: j.Emit == EmitFinal, partitions: j.Partitions,
				offset: j.Window.Offset.Milliseconds(), interval: j.Timer().Milliseconds(), kafkaIO: j.KafkaIO,
			}
			wantDropped := want.run(events)
			slices.Sort(got.out)
			slices.Sort(want.out)
			if diff := gocmp.Diff(want.out, got.out) + gocmp.Diff(wantDropped, gotDropped); diff != "" {
				t.Fatalf("%+v (-plain +machine):\n%s", j, diff)
			}
		})
	}
}
