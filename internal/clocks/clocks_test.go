package clocks_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/latelab/latelab/internal/clocks"
)

func TestOffsetsGoByTheClocksThatAreNotAhead(t *testing.T) {
	keys, times, arrivals := []int32{0, 1}, []int64{0, 3600e6}, []int64{1800e6, 0}
	for i := range int64(4) {
		keys, times, arrivals = append(keys, 0, 1), append(times, i+1, 3600e6+i+1), append(arrivals, 1800e6+i+1, i+1)
	}
	if got := clocks.Offsets(keys, 2, times, arrivals); !slices.Equal(got, []int64{0, -5400e6}) {
		t.Errorf("got %v", got)
	}
	if got := clocks.Offsets(keys[:8], 2, times[:8], arrivals[:8]); !slices.Equal(got, []int64{0, 0}) {
		t.Errorf("four events a key gave %v", got)
	}
}

// troubledDay has 3,000 phones that send in short sessions. Some sessions are uploaded
// later, the collector is down for an hour, and twice a backlog holds lags steady.
func troubledDay(seed uint64, wrong []float64, tick float64) (keys []int32, times, arrivals []int64) {
	r := rand.New(rand.NewPCG(seed, 1))
	backlog := func(at, from, to, most float64) float64 { return max(min((at-from)/2, most, (to-at)/2), 0) }
	for key := range int32(3000) {
		sessions, clock := 1+r.IntN(3), 0.0
		if int(key) < len(wrong) {
			sessions, clock = 12, wrong[key]
		}
		for range sessions {
			time, upload := 86400*r.Float64(), 0.0
			if r.Float64() < 0.04 {
				upload = time + 3600*r.ExpFloat64()
			}
			for range 5 + r.IntN(25) {
				time += 8 * r.ExpFloat64()
				arrival := max(time+0.2*math.Exp(0.6*r.NormFloat64()), upload)
				if arrival > 36000 && arrival < 40320 { // the outage, and its drain at six times the pace
					arrival = 39600 + (arrival-36000)/6
				}
				if key%6 == 2 && clock == 0 {
					arrival += backlog(arrival, 50000, 64000, 900)
				}
				arrival += backlog(arrival, 70000, 74000, 120)
				keys, times, arrivals = append(keys, key), append(times, int64((time-clock)*1e6)), append(arrivals, int64(math.Floor(arrival/tick)*tick*1e6))
			}
		}
	}
	return keys, times, arrivals
}

func TestLatenessIsNoWrongClock(t *testing.T) {
	wrong := []float64{600, 3600, -300, 45, -20, 7200}
	for seed := range uint64(6) {
		tick := []float64{0.001, 1}[seed%2] // arrivals in whole seconds seem to come before their events
		keys, times, arrivals := troubledDay(seed, wrong, tick)
		found, blamed := 0, 0
		for key, offset := range clocks.Offsets(keys, 3000, times, arrivals) {
			switch {
			case key < len(wrong) && math.Abs(float64(offset)/1e6-wrong[key]) < 0.5:
				found++
			case offset != 0:
				blamed++
			}
		}
		t.Logf("seed %d: %d of the wrong clocks were found, and %d others blamed", seed, found, blamed)
		if found < 6 || blamed > 1 {
			t.Fail()
		}
	}
}

func TestKeysThatShareATimeZoneAreNoBacklog(t *testing.T) {
	keys, times, arrivals := troubledDay(1, slices.Repeat([]float64{3600}, 100), 0.001)
	found := 0
	for _, offset := range clocks.Offsets(keys, 3000, times, arrivals)[:100] {
		if math.Abs(float64(offset)-3600e6) < 1e6 {
			found++
		}
	}
	if found < 90 {
		t.Errorf("%d of 100 were found", found)
	}
}
