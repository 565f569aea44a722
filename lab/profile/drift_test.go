package profile

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/results"
)

func driftOf(t *testing.T, saved *results.Profile, groups []string, period time.Duration, b Batch) *results.Drift {
	t.Helper()
	check, err := newDriftCheck(saved, groups, period, true)
	if err == nil {
		err = check.add(b)
	}
	if err != nil {
		t.Fatal(err)
	}
	return check.judge(saved, profileOf(t, false, b))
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
		d := driftOf(t, saved, nil, time.Hour, unsplit(steadyLog(1, 8000, 3.6, c.draw)))
		if d.Drifted != c.drifted || len(d.Groups[0].Periods) != 8 || d.Holds == c.drifted {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestHealthyLogsDoNotDrift(t *testing.T) {
	for seed := range uint64(40) {
		saved, newer := profileOf(t, true, unsplit(steadyLog(seed, 2000, 1, networkLag))), unsplit(steadyLog(100+seed, 3000, 1, networkLag))
		period := driftPeriodFor(profileOf(t, false, newer))
		if d := driftOf(t, saved, nil, period, newer); !d.Holds || period != 10*time.Minute {
			t.Errorf("seed %d: %+v", seed, d)
		}
	}
}

func TestDriftCountsAtTheBoundaries(t *testing.T) {
	saved := &results.Profile{Groups: []results.ProfileGroup{{Events: 1000, Grace: &results.Grace{Seconds: 0.3, Covered: 0.99}}}}
	d := driftOf(t, saved, nil, time.Minute, unsplit([]lagEvent{{time: 1, arrival: 1.3}, {time: 2, arrival: 2.300001}, {time: 9, arrival: 3}, {time: 60, arrival: 60}}))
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
	if d := driftOf(t, saved, []string{"0", "1"}, 20*time.Minute, newer); !d.Drifted || !d.Groups[0].Drifted || d.Groups[1].Drifted {
		t.Errorf("got %+v", d)
	}
	if d := driftOf(t, saved, []string{"new", "1"}, 20*time.Minute, newer); d.Drifted || d.Groups[1].Grace != saved.Overall.Grace.Seconds {
		t.Errorf("a new group is not held to the whole log's grace: %+v", d)
	}
}

func TestACheckPassesOnlyOnEvidence(t *testing.T) {
	saved := profileOf(t, true, batchOf(steadyLog(0, 8000, 1, networkLag)))
	without := func(gone func(e lagEvent) bool) []lagEvent {
		return slices.DeleteFunc(steadyLog(1, 8000, 1, networkLag), gone)
	}
	shifted := func(by func(e lagEvent) float64) []lagEvent { return steadyLog(1, 8000, 1, plus(by)) }
	for says, events := range map[string][]lagEvent{
		"":                              without(func(e lagEvent) bool { return e.time > 6000 }),
		"the log spans":                 without(func(e lagEvent) bool { return e.time > 2000 }),
		"it takes 1,000 to see a drift": steadyLog(1, 80, 100, networkLag),
		`group "1" fell silent`:         without(func(e lagEvent) bool { return e.group == 1 && e.time > 6000 }),
		`group "0" fell silent`:         without(func(e lagEvent) bool { return e.group == 0 }),
		"producer's own clock":          steadyLog(1, 8000, 1, func(*rand.Rand, lagEvent) float64 { return 0 }),
		"whole-hour offset":             shifted(func(lagEvent) float64 { return -3600 }),
		"negative lags":                 shifted(func(lagEvent) float64 { return -100 }),
		"ends while events are late":    append(without(func(lagEvent) bool { return false }), slices.Repeat([]lagEvent{{time: 7000, arrival: 8001}}, 900)...),
	} {
		d := driftOf(t, saved, []string{"0", "1"}, 20*time.Minute, batchOf(events))
		if d.Drifted || d.Holds != (says == "") || !strings.Contains(strings.Join(d.CannotTell, " "), says) {
			t.Errorf("want %q, got %v, %q", says, d.Drifted, d.CannotTell)
		}
	}
	saved.Groups[0].Grace.Covered = 0.04
	if d := driftOf(t, saved, []string{"0", "1"}, 20*time.Minute, batchOf(steadyLog(1, 8000, 1, networkLag))); d.Holds {
		t.Error("a grace that covers nearly nothing holds")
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
		if d := driftOf(t, saved, nil, time.Minute, unsplit(events)); d.Groups[0].Periods[0].Over != c.over {
			t.Errorf("%d late of %d: %+v", c.late, c.events, d.Groups[0])
		}
	}
}

func TestAFastClockBreaksTheWatermarkButNotTheGrace(t *testing.T) {
	saved := profileOf(t, true, unsplit(steadyLog(1, 4000, 1, networkLag)))
	saved.Whole().Watermark = &results.Watermark{Seconds: 1, Covered: 1}
	events := steadyLog(2, 4000, 1, networkLag)
	for i := 0; i < len(events); i += 200 {
		events[i].time += 600
	}
	d := driftOf(t, saved, nil, 10*time.Minute, unsplit(events))
	if !d.Drifted || d.Groups[0].Drifted || !d.Watermarks[0].Drifted || d.Watermarks[0].LateShare != 0.995 {
		t.Errorf("got %+v", d)
	}
	saved.Watermark().MaxAheadS = 60
	if d := driftOf(t, saved, nil, 10*time.Minute, unsplit(events)); d.Watermarks[0].LateShare > 0.01 {
		t.Errorf("with a guard, got %+v", d)
	}
}

func TestAnOlderProfileCoveredOnlyLagsThatAreNotNegative(t *testing.T) {
	saved := &results.Profile{Groups: []results.ProfileGroup{{Events: 1000, Negative: 750, Grace: &results.Grace{Seconds: 1, Covered: 0.96}}}}
	d := driftOf(t, saved, nil, time.Minute, unsplit([]lagEvent{{time: 1, arrival: 2}}))
	wantClose(t, "the predicted late share", d.Groups[0].PredictedLateShare, 0.01, 1e-12)
}
