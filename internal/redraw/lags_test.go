package redraw

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/span"
)

const (
	minute = int64(time.Minute / time.Microsecond)
	hour   = 60 * minute
	day    = 24 * hour
)

// sixtyDays returns the lags of events that take about two minutes, and whatever held adds.
func sixtyDays(r *rand.Rand, events, keys int, held func(t int64, key int) int64) *Lags {
	sample := make([]Lag, events)
	for i := range sample {
		t, key := int64(i)*60*day/int64(events), r.IntN(keys)
		sample[i] = Lag{t, t + int64(r.ExpFloat64()*float64(2*minute)) + held(t, key), uint32(key)}
	}
	return NewLags(sample)
}

// heldUntil holds each event from one of the starts until this much later.
func heldUntil(length int64, starts ...int64) func(int64, int) int64 {
	return func(t int64, _ int) int64 {
		for _, start := range starts {
			if start <= t && t < start+length {
				return start + length - t
			}
		}
		return 0
	}
}

// downDays makes each group of keys a day late on 15% of the days.
func downDays(r *rand.Rand, groups int) func(int64, int) int64 {
	late := make([]int64, 60*groups)
	for i := range late {
		if r.Float64() < 0.15 {
			late[i] = day
		}
	}
	return func(t int64, key int) int64 { return late[key%groups*60+int(t/day)] }
}

func TestWhatIsNoOutage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		events := int(math.Pow(10, 1+3.3*r.Float64()))
		for name, l := range map[string]*Lags{
			"heavy tails":           sixtyDays(r, events, 500, func(int64, int) int64 { return int64(math.Exp(3*r.NormFloat64()) * 1e6) }),
			"each device by itself": sixtyDays(r, events, 30, downDays(r, 30)),
			"a nightly upload":      sixtyDays(r, events, 500, func(t int64, _ int) int64 { return max(0, 6*hour-t%day) }),
		} {
			if l.Shared() || l.Exposure(Job{}).Exposed {
				t.Errorf("%s, in %d events: found %d outages", name, events, len(l.Outages()))
			}
		}
	}
	if NewLags(nil).Shared() {
		t.Error("no events have outages")
	}
}

func TestOutagesAreFoundWhereTheyAre(t *testing.T) {
	starts := []int64{3*day + 5*hour, 11 * day, 12*day + 20*hour, 30*day + 22*hour, 50*day + 9*hour}
	for _, length := range []int64{2 * hour, day} {
		for n := 1; n <= len(starts); n++ {
			found := sixtyDays(rand.New(rand.NewPCG(2, 1)), 20_000, 500, heldUntil(length, starts[:n]...)).Outages()
			if !slices.EqualFunc(found, starts[:n], func(o Outage, start int64) bool {
				return max(o.From-start, start-o.From) < 4*hour && o.To > start && o.To < start+length+4*hour
			}) {
				t.Errorf("of %d outages of %d hours, found %d, or elsewhere", n, length/hour, len(found))
			}
		}
	}
}

func TestExposure(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 1))
	// Two of the five are under way at midnight.
	five := sixtyDays(r, 20_000, 500, heldUntil(6*hour, 3*day+5*hour, 11*day+21*hour, 20*day+hour, 30*day+22*hour, 50*day+9*hour))
	one := sixtyDays(r, 20_000, 500, heldUntil(6*hour, 3*day))
	gateways := sixtyDays(r, 40_000, 1000, downDays(r, 50))
	atOnce := func(t int64) int64 { return t }
	atMidnight := func(t int64) int64 { return (t/day + 1) * day }
	never := func(int64) int64 { return span.Never }
	for i, c := range []struct {
		lags *Lags
		wait time.Duration
		due  func(int64) int64
		want Exposure
	}{
		{five, time.Hour, atOnce, Exposure{Exposed: true, Outages: 5}},
		{five, time.Hour, atMidnight, Exposure{Exposed: true, Outages: 2}},
		{five, time.Hour, never, Exposure{Exposed: true}},
		{five, 8 * time.Hour, atOnce, Exposure{}},
		{one, 8 * time.Hour, atOnce, Exposure{Exposed: true}}, // the next may well be longer
		{one, 24 * time.Hour, atOnce, Exposure{}},
	} {
		wait := c.wait.Microseconds()
		got := c.lags.Exposure(Job{wait, day, func(t int64) int64 { return span.Add(c.due(t), wait) }})
		if got.Unequal = 0; got != c.want {
			t.Errorf("case %d: got %+v, want %+v", i, got, c.want)
		}
	}
	if got := gateways.Exposure(Job{0, day, atOnce}); !got.Exposed || !got.Countless {
		t.Errorf("gateways: got %+v", got)
	}
}

func TestARippleMattersOnlyToJobsThatWaitForAllElse(t *testing.T) {
	// Every event takes over an hour. 5% take three more hours, and 10% in every other week.
	r := rand.New(rand.NewPCG(4, 1))
	l := sixtyDays(r, 40_000, 1000, func(t int64, _ int) int64 {
		if r.Float64() < 0.05*float64(1+t/(7*day)%2) {
			return 4 * hour
		}
		return hour
	})
	for wait, want := range map[int64]bool{0: false, 2 * hour: true} {
		if got := l.Exposure(Job{wait, 30 * minute, func(t int64) int64 { return t + wait }}); got.Exposed != want {
			t.Errorf("waiting %d hours: got %+v", wait/hour, got)
		}
	}
}

func TestFewOrUnequalOutagesMayBeWorse(t *testing.T) {
	for x, want := range map[Exposure][2]float64{
		{Outages: 12, Unequal: 1}: {1, 1}, {Outages: 12, Unequal: 3.375}: {1, 1.5}, {Outages: 2, Unequal: 3.375}: {5, 7.5}, {Outages: 2, Unequal: 4, Countless: true}: {1, 1},
	} {
		if !near(x.Worse(false), want[0]) || !near(x.Worse(true), want[1]) {
			t.Errorf("%+v: got %v, and %v if late events are kept", x, x.Worse(false), x.Worse(true))
		}
	}
}
