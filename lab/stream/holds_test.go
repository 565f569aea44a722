package stream_test

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/policies"
)

const msPerMinute, msPerDay = 60_000, 86_400_000

// spells returns a lag that is long during spells, which come at random and each have a strength of their own.
func spells(r *rand.Rand, apart, length float64, lag func(strength, left float64) float64) func(at float64) float64 {
	var from, to, strength float64
	return func(at float64) float64 {
		for at > to {
			from = to + apart*r.ExpFloat64()
			to, strength = from+length*r.ExpFloat64(), math.Exp(r.NormFloat64()/2)
		}
		if at < from {
			return 500 * r.ExpFloat64()
		}
		return lag(strength, to-at)
	}
}

// kindsOfLag give an event's lag by its time, both in milliseconds. All of a kind's days are alike.
func kindsOfLag(r *rand.Rand) map[string]func(at float64) float64 {
	return map[string]func(float64) float64{
		"independent":   func(float64) float64 { return 8000 * math.Exp(1.2*r.NormFloat64()) },
		"rush hours":    func(at float64) float64 { return 30_000 * (1.1 + math.Sin(2*math.Pi*at/msPerDay)) * r.ExpFloat64() },
		"congestion":    spells(r, 60*msPerMinute, 10*msPerMinute, func(strength, _ float64) float64 { return 60_000 * strength * r.ExpFloat64() }),
		"short outages": spells(r, 40*msPerMinute, 5*msPerMinute, func(_, left float64) float64 { return pick(r, 500*r.ExpFloat64(), left) }),
	}
}

func daysOf(r *rand.Rand, kind string, days int) (rows []row) {
	lag := kindsOfLag(r)[kind]
	for at := 0.0; at < float64(days)*msPerDay; at += 10_000 * r.ExpFloat64() {
		rows = append(rows, row{time: at, arrival: at + lag(at)})
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.arrival, b.arrival) })
	return rows
}

// withinBudget reports whether a job loses at most 1% of some rows.
func withinBudget(t *testing.T, job policies.Job, rows []row) bool {
	m, err := policies.NewMachine(job, nil)
	must(t, err)
	m.Forget()
	for _, e := range rows {
		m.Push(policies.Event{Time: int64(1000 * (epoch + e.time)), Arrival: int64(1000 * (epoch + e.arrival))})
	}
	return 100*m.Finish().Lost() <= int64(len(rows))
}

func TestTheAdviceHoldsOnLaterDays(t *testing.T) {
	const laterDays = 25
	logs, r := testenv.Rounds(2, 20), rand.New(rand.NewPCG(29, 1))
	for _, days := range []int{1, 7} {
		heldInAll := 0
		kinds := slices.Sorted(maps.Keys(kindsOfLag(r)))
		for _, kind := range kinds {
			held, ratio := 0, 0.0
			for range logs {
				out, err := stream.Tune(t.Context(), openRows(t, daysOf(r, kind, days)), options(policies.Job{Engine: "flink", Window: policies.Window{Size: time.Minute}}, 0.01))
				must(t, err)
				ratio += out.Deploy.WatermarkS / *out.WatermarkS / float64(logs)
				for range laterDays {
					if withinBudget(t, out.Job, daysOf(r, kind, 1)) {
						held++
					}
				}
			}
			t.Logf("%s, tuned on %d days: held on %d of %d later days, at %.2f times the shortest", kind, days, held, logs*laterDays, ratio)
			if heldInAll += held; ratio > 2.5 {
				t.Errorf("%s: the advice is %.2f times the shortest", kind, ratio)
			}
		}
		if share := float64(heldInAll) / float64(len(kinds)*logs*laterDays); share < 0.88 {
			t.Errorf("tuned on %d days, it held on %.0f%% of later ones", days, 100*share)
		}
	}
}
