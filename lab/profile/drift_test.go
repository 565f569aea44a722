package profile

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/results"
)

func driftOf(t *testing.T, saved *results.Profile, groups []string, period time.Duration, b Batch) (*results.Drift, results.Doubts) {
	t.Helper()
	check, err := newDriftCheck(saved, groups, period)
	if err == nil {
		err = check.Add(b)
	}
	if err != nil {
		t.Fatal(err)
	}
	return check.Drift()
}

func TestDriftNeedsASustainedGap(t *testing.T) {
	saved := profileOf(t, true, unsplit(steadyLog(0, 20_000, 1, networkLag)))
	slowIn := func(factor float64, hours ...int) lagDraw {
		return func(r *rand.Rand, e lagEvent) float64 {
			for _, hour := range hours {
				if int(e.time/3600) == hour {
					return factor * networkLag(r, e)
				}
			}
			return networkLag(r, e)
		}
	}
	for name, c := range map[string]struct {
		draw    lagDraw
		drifted bool
	}{
		"the same":          {networkLag, false},
		"faster":            {slowIn(0.2, 0, 1, 2, 3, 4, 5, 6, 7), false},
		"a shade slower":    {slowIn(1.03, 0, 1, 2, 3, 4, 5, 6, 7), false},
		"two bad hours":     {slowIn(5, 3, 4), false},
		"half, never three": {slowIn(2, 0, 1, 3, 4), false},
		"three in a row":    {slowIn(2, 5, 6, 7), true},
		"most, never three": {slowIn(2, 0, 1, 3, 4, 6), true},
	} {
		d, warnings := driftOf(t, saved, nil, time.Hour, unsplit(steadyLog(1, 8000, 3.6, c.draw)))
		if d.Drifted != c.drifted || len(d.Groups[0].Periods) != 8 || warnings != nil {
			t.Errorf("%s: %+v, %v", name, d, warnings)
		}
	}
}

func TestHealthyLogsDoNotDrift(t *testing.T) {
	for seed := range uint64(40) {
		saved, newer := profileOf(t, true, unsplit(steadyLog(seed, 2000, 1, networkLag))), unsplit(steadyLog(100+seed, 3000, 1, networkLag))
		period := driftPeriodFor(profileOf(t, false, newer))
		if d, _ := driftOf(t, saved, nil, period, newer); d.Drifted || period != 10*time.Minute {
			t.Errorf("seed %d: %+v", seed, d)
		}
	}
}

func TestDriftCountsAtTheBoundaries(t *testing.T) {
	saved := &results.Profile{Groups: []results.ProfileGroup{{Events: 1000, Grace: &results.Grace{Seconds: 0.3, Covered: 0.99}}}}
	d, _ := driftOf(t, saved, nil, time.Minute, unsplit([]lagEvent{{time: 1, arrival: 1.3}, {time: 2, arrival: 2.300001}, {time: 9, arrival: 3}, {time: 60, arrival: 60}}))
	g := d.Groups[0]
	if len(g.Periods) != 2 || g.Periods[0].Events != 3 || g.Periods[0].Late != 1 || g.Periods[1].Start != 60e6 || g.Drifted {
		t.Errorf("got %+v", g)
	}
	wantClose(t, "the limit", g.Limit, 0.02, 1e-12)
	wantClose(t, "the late share", g.LateShare, 1.0/4, 1e-12)
}

func TestDriftByGroup(t *testing.T) {
	scaled := func(factors ...float64) lagDraw {
		return func(r *rand.Rand, e lagEvent) float64 { return factors[e.group] * networkLag(r, e) }
	}
	saved, newer := profileOf(t, true, batchOf(steadyLog(0, 8000, 1, scaled(1, 100)))), batchOf(steadyLog(1, 8000, 1, scaled(3, 100)))
	if d, _ := driftOf(t, saved, []string{"0", "1"}, 20*time.Minute, newer); !d.Drifted || !d.Groups[0].Drifted || d.Groups[1].Drifted {
		t.Errorf("got %+v", d)
	}
	d, warnings := driftOf(t, saved, []string{"new", "1"}, 20*time.Minute, newer)
	if wantCodes(t, warnings, "groups_changed", "groups_changed"); d.Drifted || !strings.Contains(warnings[0].Sentence, "new") {
		t.Errorf("got %+v, %v", d, warnings)
	}
}

func TestAPeriodIsOverOnlyPastTheLimitAndPastChance(t *testing.T) {
	saved := &results.Profile{Groups: []results.ProfileGroup{{Events: 1e6, Grace: &results.Grace{Seconds: 1, Covered: 1 - 1.0/32}}}}
	for _, c := range []struct {
		events, late int
		over         bool
	}{{1600, 100, false}, {1600, 101, true}, {10, 1, false}, {10, 3, true}} {
		events := make([]lagEvent, c.events)
		for i := range c.late {
			events[i].arrival = 2
		}
		if d, _ := driftOf(t, saved, nil, time.Minute, unsplit(events)); d.Groups[0].Periods[0].Over != c.over {
			t.Errorf("%d late of %d: %+v", c.late, c.events, d.Groups[0])
		}
	}
}

func TestAFastClockBreaksTheWatermarkButNotTheGrace(t *testing.T) {
	saved := profileOf(t, true, unsplit(steadyLog(1, 4000, 1, networkLag)))
	events := steadyLog(2, 4000, 1, networkLag)
	for i := 0; i < len(events); i += 200 {
		events[i].time += 600
	}
	d, _ := driftOf(t, saved, nil, 10*time.Minute, unsplit(events))
	if !d.Drifted || d.Groups[0].Drifted || !d.Watermarks[0].Drifted || d.Watermarks[0].LateShare != 0.995 {
		t.Errorf("got %+v", d)
	}
}

func TestAnOlderProfileCoveredOnlyLagsThatAreNotNegative(t *testing.T) {
	saved := &results.Profile{Groups: []results.ProfileGroup{{Events: 1000, Negative: 750, Grace: &results.Grace{Seconds: 1, Covered: 0.96}}}}
	d, _ := driftOf(t, saved, nil, time.Minute, unsplit([]lagEvent{{time: 1, arrival: 2}}))
	wantClose(t, "the predicted late share", d.Groups[0].PredictedLateShare, 0.01, 1e-12)
}
