package audit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// instant is the shift by which a feature counts the events of its very cutoff.
const instant = time.Microsecond

func shiftWords(shift time.Duration) string {
	if shift < 0 {
		return span.Exact(-shift) + " too early"
	}
	return span.Exact(shift) + " too late"
}

// shifts lists the errors of time to try: those of zones, of timers and batch jobs, and of one window or step.
func (a *auditor) shifts() []time.Duration {
	sizes := []time.Duration{time.Second, time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 345 * time.Minute, span.Day, 2 * span.Day, 3 * span.Day, 7 * span.Day}
	for half := range time.Duration(28) {
		sizes = append(sizes, (half+1)*30*time.Minute)
	}
	for _, source := range a.study.EventSources() {
		sizes = append(sizes, source.Window.D())
	}
	if cutoffs := a.sc.Test.Cutoffs; !a.sc.Test.Pooled && len(cutoffs) > 1 {
		sizes = append(sizes, span.Duration(cutoffs[1]-cutoffs[0]))
	}
	slices.Sort(sizes)
	shifts := []time.Duration{instant}
	for _, size := range slices.Compact(sizes) {
		shifts = append(shifts, -size, size)
	}
	return shifts
}

// findShifts asks, for each finding with no rule, whether production has the values of another moment.
// A few of its rows pick the shift, which is then tested on all rows like any rule.
func (a *auditor) findShifts(ctx context.Context, findings []finding) error {
	const probed = 100
	var rows []int32
	open := func(f finding) bool {
		return f.rule == nil && a.loggedValues(f.difference) > 1
	}
	for _, f := range findings {
		if open(f) {
			rows = append(rows, rank.Spread(f.unexplained, probed)...)
		}
	}
	if rows == nil {
		return nil
	}
	slices.Sort(rows)
	rows, shifts := slices.Compact(rows), a.shifts()
	probes, err := a.serveShifted(ctx, rows, shifts)
	if err != nil {
		return err
	}
	tested := map[time.Duration]shifted{}
	for k, f := range findings {
		if !open(f) {
			continue
		}
		shift, found := a.pickShift(f.feature, rank.Spread(f.unexplained, probed), rows, shifts, probes)
		if !found {
			continue
		}
		if _, known := tested[shift]; !known {
			all, err := a.serveShifted(ctx, rank.Identity(a.Rows), []time.Duration{shift})
			if err != nil {
				return err
			}
			tested[shift] = all[0]
		}
		if again := a.test(f.difference, []rule{a.shiftRule(f.feature, shift, tested[shift])}); again.rule != nil {
			findings[k] = again
		}
	}
	return nil
}

// pickShift returns the one shift that gives most of some rows' values. Where several do, as when all lead to an empty window, it is none of them.
func (a *auditor) pickShift(feature int, some, rows []int32, shifts []time.Duration, probes []shifted) (time.Duration, bool) {
	hits := make([]int, len(shifts))
	for _, row := range some {
		place, _ := slices.BinarySearch(rows, row)
		for k := range shifts {
			if a.hasValue(probes[k], feature, a.at(int32(place), feature), a.production[a.at(row, feature)]) {
				hits[k]++
			}
		}
	}
	best := slices.Index(hits, slices.Max(hits))
	alone := shifts[best] == instant || !slices.Contains(hits[best+1:], hits[best])
	return shifts[best], alone && float64(hits[best]) >= shareOfRows*float64(len(some))
}

func (a *auditor) shiftRule(feature int, shift time.Duration, rows shifted) rule {
	r := rule{kind: "shift", value: shift.Seconds(), words: "is worked out for a moment " + shiftWords(shift), strict: true}
	r.gives = func(logged float64, _ []float64, at int) bool { return a.hasValue(rows, feature, at, logged) }
	if shift == instant {
		r.kind, r.value, r.words, r.advice = "inclusive", 0, "counts the events at its very cutoff", "If that is meant, give the feature inclusive: true."
	}
	return r
}

// shifted holds some rows as of another moment: the true ones, and those of the nearest pipeline.
type shifted struct{ truth, served []float64 }

// addOwnEvents adds to a pipeline's rows what the events at their cutoffs add to the true ones,
// where it lacks them. Production has the event that it scores, though that has not yet arrived in the log.
func (a *auditor) addOwnEvents(rows []int32, inclusive shifted) {
	width := a.sc.Test.Width
	for k, served := range inclusive.served {
		if at := a.at(rows[k/width], k%width); a.same(served, a.nearest.values[at]) {
			inclusive.served[k] += inclusive.truth[k] - a.sc.Test.Values[at]
		}
	}
}

func (a *auditor) hasValue(rows shifted, feature, at int, value float64) bool {
	return a.agree(feature, value, rows.served[at]) || a.agree(feature, value, rows.truth[at])
}

// serveShifted serves some rows again at each shift.
func (a *auditor) serveShifted(ctx context.Context, rows []int32, shifts []time.Duration) ([]shifted, error) {
	t := a.sc.Test
	asked, times := slices.Repeat(rows, len(shifts)), []int64(nil)
	for k, row := range asked {
		times = append(times, t.Time[row]+shifts[k/len(rows)].Microseconds())
	}
	order := rank.Identity(len(asked))
	slices.SortStableFunc(order, func(i, j int32) int {
		return cmp.Or(cmp.Compare(t.Entity[asked[i]], t.Entity[asked[j]]), cmp.Compare(times[i], times[j]))
	})
	s, pair := unlabelled(a.narrowed(), a.sc.Pair)
	pair.TestRows = t.Some(rank.Gather(asked, order), rank.Gather(times, order))
	r, err := a.runner.Narrow(ctx, s, pair)
	if err != nil {
		return nil, err
	}
	all := make([]shifted, len(shifts))
	return all, r.Visit(ctx, []world.ID{a.world}, serve.Order{}, func(p runner.Place, pipeline *serve.Pipeline) error {
		inOrder := func(values []float64) []float64 {
			ordered := make([]float64, len(values))
			for k, i := range order {
				copy(ordered[int(i)*t.Width:], values[k*t.Width:][:t.Width])
			}
			return ordered
		}
		truth, served, size := inOrder(p.Schedule.Test.Values), inOrder(p.Schedule.Test.With(pipeline.Test)), len(rows)*t.Width
		for k := range all {
			if all[k] = (shifted{truth[k*size:][:size], served[k*size:][:size]}); shifts[k] == instant {
				a.addOwnEvents(rows, all[k])
			}
		}
		return nil
	})
}
