package outage

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/results"
)

const second = 1_000_000

func TestAnEventIsDueBeforeAnyRowMissesIt(t *testing.T) {
	for _, c := range []struct {
		policy, answer string
		at, want       int64
	}{
		{"kept", "wait", 70, 310},    // the next cutoff, and the wait
		{"dropped", "wait", 70, 130}, // the end of its window, and the wait
		{"kept", "on_time", 70, 300},
		{"kept", "on_time", 295, 600}, // the answer at 300 s is as of 290 s
		{"dropped", "wait", 700, span.Never / second},
	} {
		sc := Schedule{Schedule: study.Schedule{Answer: c.answer}, Cutoffs: []int64{300 * second, 600 * second}}
		j := job{sc, study.Policy{Kind: c.policy}, 10 * second, span.Grid{Size: time.Minute}, span.Never}
		if got := j.due(c.at*second) / second; got != c.want {
			t.Errorf("%+v is due at %d", c, got)
		}
	}
}

func TestSlicesOfALongPooledPeriodAreWholeDays(t *testing.T) {
	day := span.Day.Microseconds()
	if s := NewSlices([]int64{0, day - 1, day, 20 * day}, true); s.Step != day || s.Count != 21 || !slices.Equal(s.OfCutoff, []int32{0, 0, 1, 20}) {
		t.Errorf("got %+v", s)
	}
}

func TestTheBadDayIsTheWorstOfAnySeed(t *testing.T) {
	var days BadDays
	starts := []int64{second, 2 * second}
	days.Add(0, starts, []float64{0.1, 0.2})
	days.Add(1, starts, []float64{0.9, 0})
	days.Add(2, starts, []float64{0.3, 0.3})
	bad := days.Result()
	if got, want := fmt.Sprintf("%v %d %d", bad.Worst, bad.Cutoff.Unix(), bad.Seed), "0.9 1 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSeedsThatNoOutageStruckGiveNoInterval(t *testing.T) {
	quiet := Figure{Mean: 0.1, Draws: []float64{0.09, 0.1, 0.11}, Seeds: slices.Repeat([]float64{0.1}, 20), SeedVariance: 1e-4}
	m := Plan{Over: results.OverSeeds}.Settle(quiet, quiet, 1)
	if s := m.Spread(quiet, quiet, 100); s.Differ.Known() || s.CannotTell != "too_few_outages" || m.Seeds(20) != 40 {
		t.Errorf("got %+v, and %d seeds to draw", s, m.Seeds(20))
	}
	m = Plan{}.Settle(quiet, quiet, 1)
	if s := m.Spread(quiet, quiet, 100); !(s.Differ.Low >= 9 && s.Differ.High <= 11) || m.Seeds(20) != 20 {
		t.Errorf("with no outages, got %+v, and %d seeds to draw", s, m.Seeds(20))
	}
}
