package profile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/latelab/latelab/internal/clocks"
	"github.com/latelab/latelab/results"
)

func wantCodes(t *testing.T, doubts results.Doubts, want ...string) {
	t.Helper()
	var got []string
	for _, d := range doubts {
		got = append(got, d.Code)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the doubts are %q, want the codes %q", doubts.Sentences(), want)
	}
}

type lagDraw = func(*rand.Rand, lagEvent) float64

// plus adds to a healthy lag.
func plus(extra func(lagEvent) float64) lagDraw {
	return func(r *rand.Rand, e lagEvent) float64 { return networkLag(r, e) + extra(e) }
}

func ofKeys(offsets map[int32]float64) lagDraw {
	return plus(func(e lagEvent) float64 { return offsets[e.key] })
}

func TestHealthyLogsGetNoWarning(t *testing.T) {
	for name, c := range map[string]struct {
		step float64
		draw lagDraw
	}{
		"network":       {0.5, networkLag},
		"exponential":   {100, func(r *rand.Rand, _ lagEvent) float64 { return 3600 * r.ExpFloat64() }},
		"uniform":       {1, func(r *rand.Rand, _ lagEvent) float64 { return 90 * r.Float64() }},
		"heavy tail":    {3600, func(r *rand.Rand, _ lagEvent) float64 { return 60 * math.Exp(2*r.NormFloat64()) }},
		"whole seconds": {1, func(r *rand.Rand, _ lagEvent) float64 { return math.Floor(2 * r.ExpFloat64()) }},
		"whole hours":   {3600, func(r *rand.Rand, _ lagEvent) float64 { return 3600 * math.Ceil(2*r.ExpFloat64()) }},
		"slower key":    {0.5, ofKeys(map[int32]float64{4: 0.6})},
		"fast network":  {0.5, func(r *rand.Rand, e lagEvent) float64 { return networkLag(r, e) / 50 }},
		"gateway":       {0.5, plus(func(e lagEvent) float64 { return 60 - math.Mod(e.time, 60) })},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(4) {
				wantCodes(t, profileOf(t, true, unsplit(steadyLog(seed, 6000, c.step, c.draw))).Doubts)
			}
		})
	}
}

func TestNightsAndLongOrdersGetNoWarning(t *testing.T) {
	var events []lagEvent
	r := rand.New(rand.NewPCG(3, 3))
	for order := range 3000 {
		time := float64(order/100)*86400 + float64(order%100)*300 + r.Float64()
		e := lagEvent{time: time, arrival: time + 10*math.Exp(1.5*r.NormFloat64()), key: int32(order % 1500)}
		events = append(events, slices.Repeat([]lagEvent{e}, 1+int(8*r.ExpFloat64()))...)
	}
	wantCodes(t, profileOf(t, true, unsplit(events)).Doubts)
}

func TestEachWarningFiresOnItsCause(t *testing.T) {
	between := func(e lagEvent, from, to float64) bool { return e.time >= from && e.time < to }
	for name, c := range map[string]struct {
		draw   lagDraw
		noKeys bool
		causes []string
		says   string
	}{
		"clock behind":           {draw: ofKeys(map[int32]float64{7: 600}), causes: []string{"wrong_clocks"}, says: `1 key with 5% of the events is off by a steady amount: "7" is 10 min behind`},
		"clock ahead":            {draw: ofKeys(map[int32]float64{7: -120}), causes: []string{"wrong_clocks", "negative_lags"}, says: `"7" is 2 min ahead`},
		"clock, no key":          {draw: ofKeys(map[int32]float64{7: 600}), noKeys: true, causes: []string{"two_populations"}, says: "may be wrong clocks"},
		"key in another zone":    {draw: ofKeys(map[int32]float64{7: 7200}), causes: []string{"wrong_clocks", "whole_hour_offset"}, says: `"7" is 2 h behind, as if stamped in another time zone`},
		"column in another zone": {draw: plus(func(lagEvent) float64 { return 5.5 * 3600 }), causes: []string{"whole_hour_offset"}, says: "lags start at 5.5 h"},
		"zone ahead":             {draw: plus(func(lagEvent) float64 { return -8 * 3600 }), noKeys: true, causes: []string{"negative_lags", "whole_hour_offset"}, says: "lags start at -8 h"},
		"two_populations": {draw: func(r *rand.Rand, e lagEvent) float64 {
			if r.Float64() < 0.05 {
				return 30 + 60*r.Float64()
			}
			return networkLag(r, e)
		}, causes: []string{"two_populations"}, says: "--by"},
		"burst": {draw: func(r *rand.Rand, e lagEvent) float64 {
			if between(e, 3600, 3640) {
				return 2 + 3*r.Float64()
			}
			return networkLag(r, e)
		}, causes: []string{"bursts"}, says: "1 burst: 40 events arrived from 1970-01-01T00:59:44Z to 1970-01-01T01:00:47Z"},
		"outage": {draw: func(r *rand.Rand, e lagEvent) float64 {
			if between(e, 3600, 3900) {
				return 3900 - e.time
			}
			return networkLag(r, e)
		}, causes: []string{"two_populations", "bursts", "outage"}, says: "for 5.02 min, from 1970-01-01T00:59:59Z to 1970-01-01T01:05:00Z (a backlog followed)"},
		"producer's clock": {draw: func(r *rand.Rand, _ lagEvent) float64 { return float64(r.IntN(3)) / 1000 }, causes: []string{"lags_near_zero"}, says: "2 ms or less"},
		"same column":      {draw: func(*rand.Rand, lagEvent) float64 { return 0 }, causes: []string{"lags_near_zero"}, says: "producer's own clock"},
	} {
		t.Run(name, func(t *testing.T) {
			b := unsplit(steadyLog(1, 10_000, 1, c.draw))
			if c.noKeys {
				b.Keys = nil
			}
			warnings := profileOf(t, true, b).Doubts
			if wantCodes(t, warnings, c.causes...); !strings.Contains(fmt.Sprint(warnings), c.says) {
				t.Errorf("the warnings are %v, want %q in them", warnings, c.says)
			}
		})
	}
}

func TestALoneEventFromTheFutureIsNamed(t *testing.T) {
	for _, keyed := range []bool{true, false} {
		events := steadyLog(1, 3000, 1, ofKeys(map[int32]float64{2: -30}))
		events[1005].time += 9000
		b := unsplit(events)
		want := []string{"wrong_clocks", "future_events", "negative_lags"}
		if !keyed {
			b.Keys, want = nil, want[1:]
		}
		warnings := profileOf(t, true, b).Doubts
		if wantCodes(t, warnings, want...); !strings.Contains(fmt.Sprint(warnings), "by 2.5 h (line 1006, ") {
			t.Errorf("the warnings are %v", warnings)
		}
	}
}

func TestALogTooShortForItsTail(t *testing.T) {
	const day = 86400
	draw := func(r *rand.Rand, _ lagEvent) float64 { return 1800 * math.Exp(2.84*r.NormFloat64()) } // p99 is 370 h
	for days, want := range map[float64][]string{14: {"short_log"}, 1400: nil} {
		events := slices.DeleteFunc(steadyLog(1, 20_000, days*day/20_000, draw), func(e lagEvent) bool { return e.arrival > days*day })
		p := profileOf(t, true, unsplit(events))
		t.Logf("%v days show a p99 of %.0f h", days, p.Whole().Lag.P99/3600)
		wantCodes(t, p.Doubts, want...)
	}
}

func TestGroupsShareTheirWarnings(t *testing.T) {
	events := steadyLog(1, 2000, 1, func(r *rand.Rand, e lagEvent) float64 { return networkLag(r, e) * float64(1+200*(e.key%2)) })
	wantCodes(t, profileOf(t, true, Batch{Times: batchOf(events).Times, Arrivals: batchOf(events).Arrivals}).Doubts, "two_populations")
	wantCodes(t, profileOf(t, true, batchOf(events)).Doubts)
	b := batchOf(events)
	b.Groups = b.Keys
	warnings := profileOf(t, true, b).Doubts
	warnings = slices.DeleteFunc(warnings, func(w results.Doubt) bool { return w.Code != "few_events" })
	if len(warnings) != 3 || !strings.Contains(warnings[2].Sentence, "17 more groups") {
		t.Errorf("the warnings are %v", warnings)
	}
}

func TestClockOffsets(t *testing.T) {
	for name, c := range map[string]struct {
		draw lagDraw
		want map[int32]float64
	}{
		"fine":         {networkLag, nil},
		"all slow":     {plus(func(lagEvent) float64 { return 1800 }), nil},
		"both ways":    {ofKeys(map[int32]float64{1: 1816, 2: -3, 3: 1.5, 4: 0.8}), map[int32]float64{1: 1816, 2: -3, 3: 1.5}},
		"gateway keys": {plus(func(e lagEvent) float64 { return float64(e.key/15) * (30 + math.Mod(e.time, 61)) }), nil},
		"a clock that jumps": {plus(func(e lagEvent) float64 {
			if e.key == 1 && e.time > 800 {
				return -9000
			}
			return 0
		}), nil},
	} {
		b := batchOf(steadyLog(1, 4000, 0.5, c.draw))
		b.Keys[0], b.Arrivals[1] = -1, math.MaxInt64
		for key, got := range clocks.Offsets(b.Keys, 21, b.Times, b.Arrivals) {
			want := c.want[int32(key)]
			wantClose(t, fmt.Sprintf("%s: the offset of key %d", name, key), float64(got)/1e6, want, min(math.Abs(want), 0.1))
		}
	}
}

func TestGatewayKeysDoNotMoveTheUsualClock(t *testing.T) {
	offsets := map[int32]float64{0: -4, 1: -4, 2: -4, 3: -4, 4: -4, 9: 4, 10: 4, 11: 4, 12: 4, 13: 4}
	b := batchOf(steadyLog(1, 4000, 0.5, plus(func(e lagEvent) float64 { return offsets[e.key] + float64(e.key/14)*(10+math.Mod(e.time, 61)) })))
	for key, got := range clocks.Offsets(b.Keys, 20, b.Times, b.Arrivals) {
		wantClose(t, fmt.Sprint("the offset of key ", key), float64(got)/1e6, offsets[int32(key)], 0.1)
	}
}

func TestTheFutureStartsPastFiveSeconds(t *testing.T) {
	p := profileOf(t, true, unsplit([]lagEvent{{time: 5}, {time: 5.000001}, {time: 1, arrival: 2}}))
	if w := p.Doubts[0]; w.Code != "future_events" || !strings.Contains(w.Sentence, "1 event came") {
		t.Errorf("the warnings are %v", p.Doubts)
	}
}

func TestASteadySlowPopulationIsNoTail(t *testing.T) {
	b := unsplit(steadyLog(1, 3000, 0.2, ofKeys(map[int32]float64{7: 300})))
	b.Keys = nil
	wantCodes(t, profileOf(t, true, b).Doubts, "two_populations")
}

func TestArrivalsInWholeSecondsAreNoSignOfFastClocks(t *testing.T) {
	events := steadyLog(1, 4000, 0.37, ofKeys(map[int32]float64{3: -30}))
	for i := range events {
		events[i].arrival = math.Floor(events[i].arrival)
	}
	p := profileOf(t, true, unsplit(events))
	if len(p.Clocks) != 1 || p.Clocks[0].Key != "3" || math.Abs(p.Clocks[0].Offset+30) > 0.3 || p.Whole().Negative != 200 || p.Caveat != nil {
		t.Errorf("the clocks are %v, %d lags are negative, and the doubts are %v", p.Clocks, p.Whole().Negative, p.Doubts)
	}
}
