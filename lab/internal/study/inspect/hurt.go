package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/results"
)

// MostHurt lists the n entities whose rows were served worst.
func MostHurt(ctx context.Context, r *runner.Runner, run *results.Run, n int, f Focus) ([]results.Hurt, error) {
	in, err := resolve(r, run, f)
	if err != nil {
		return nil, err
	}
	worst := map[string]results.Hurt{}
	for _, sc := range in.schedules {
		var truePlaces []int
		err := visit(ctx, r, tour{schedule: sc, delays: in.delays, seed: f.Seed, lacking: true}, func(v view) error {
			if truePlaces == nil {
				truePlaces = places(sc.Test, v.trueScores)
			}
			if !run.Method.Deployed.Takes(v.pipeline.Policy, v.pipeline.Watermark) {
				return nil
			}
			servedPlaces, simulated := places(sc.Test, v.scores), r.Study.InventedAt(v.delays)
			for k, row := range v.changed.Index {
				h := v.hurt(k)
				h.Simulated, h.TrueRank, h.Rank = simulated, placeOf(truePlaces, row), placeOf(servedPlaces, row)
				h.Flips = run.Method.Flips(sc.Name, h.TrueScore, h.Score)
				if held, ok := worst[h.Entity]; in.takes(sc.Test.Time[row]) && (!ok || worse(h, held) < 0) {
					worst[h.Entity] = h
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	all := slices.SortedFunc(maps.Values(worst), func(a, b results.Hurt) int { return cmp.Or(worse(a, b), cmp.Compare(a.Entity, b.Entity)) })
	return all[:min(max(n, 0), len(all))], nil
}

// worse orders the worst first.
func worse(a, b results.Hurt) int {
	harm := func(h results.Hurt) []int {
		return []int{one(h.Flips), max(h.Rank-h.TrueRank, h.TrueRank-h.Rank), one(h.NoRow), h.FeaturesDiffer, h.MissingEvents}
	}
	return slices.Compare(harm(b), harm(a))
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

// hurt describes the k-th row that the pipeline changed, but for its ranks.
func (v view) hurt(k int) results.Hurt {
	t, row := v.test, v.changed.Index[k]
	h := results.Hurt{
		Pipeline: v.pipeline, Entity: t.Entities[t.Entity[row]], Cutoff: time.UnixMicro(t.Time[row]).UTC(),
		NoRow: t.Lost(v.changed, k), MissingEvents: int(v.changed.Lacking[k]), TrueScore: at(v.trueScores, row), Score: at(v.scores, row),
	}
	for feature := range t.Width {
		if t.Differs(v.changed, k, feature) {
			h.FeaturesDiffer++
		}
	}
	return h
}
