package advice

import (
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
)

// shortest returns the shortest watermark within the limit on loss, or else the round one that loses least.
func (t *tuner) shortest(job policies.Job, l *losses) (point, error) {
	best, err := t.sharpen(l, t.allows)
	if err != nil || l.exact {
		return best, err
	}
	return t.search(job, l, best.delay)
}

// sharpen returns the shortest whole number of milliseconds whose loss passes. Each
// pass over the late events cuts the stretch between two watermarks into many bins.
func (t *tuner) sharpen(l *losses, passes func(count) bool) (point, error) {
	const bins = 1 << 16
	rung := slices.IndexFunc(l.points, func(p point) bool { return passes(p.count) })
	if rung < 0 {
		return l.leastLoss(), nil
	}
	enough, tooShort := point{delay: l.points[rung].delay, count: l.points[rung].count}, l.points[max(rung-1, 0)].delay
	for enough.delay-tooShort > time.Millisecond {
		width := roundUp((enough.delay-tooShort)/bins+1, time.Millisecond).Microseconds()
		low, high := tooShort.Microseconds(), enough.delay.Microseconds()
		saved := make([]int64, bins) // saved[i] are lost from i+1 widths under high
		err := t.eachLate(l.late, func(e lateEvent) {
			if e.least > low && e.least <= high {
				saved[(high-e.least)/width]++
			}
		})
		if err != nil {
			return point{}, err
		}
		for _, n := range saved {
			shorter := point{delay: enough.delay - span.Duration(width), count: count{enough.lost + n, enough.outOf}}
			if !passes(shorter.count) {
				tooShort = max(tooShort, shorter.delay)
				break
			}
			enough = shorter
		}
	}
	return enough, nil
}

// justUnder returns the watermark that is 1% shorter than d, and at least a millisecond.
func justUnder(d time.Duration) time.Duration {
	return min(roundUp(d-d/100, time.Millisecond), d-time.Millisecond)
}

// search replays the job until a watermark passes and one that is at most 1% shorter fails.
// Each replay shows how far off the estimate is, which corrects the next guess.
// It leaves the estimates scaled to what the replays found.
func (t *tuner) search(job policies.Job, l *losses, guess time.Duration) (best point, err error) {
	const guided = 5 // guesses, after which the estimate is no longer trusted
	fails, top, found := -time.Millisecond, t.rungs[len(t.rungs)-1], false
	for tries := 1; ; tries++ {
		tried, err := t.Try(t.ctx, job.WithDelay(guess), events.Trial{})
		if err != nil {
			return best, err
		}
		p := point{delay: guess, count: count{tried.Lost, tried.OutOf}}
		switch {
		case t.allows(p.count):
			best, found = p, true
		case !found && (tries == 1 || p.lost < best.lost):
			best, fails = p, guess
		default:
			fails = guess
		}
		if found && fails >= justUnder(best.delay) || fails >= top || !t.allows(count{t.Timeless(), p.outOf}) {
			return best, t.rescale(l, best)
		}
		estimate, err := t.lossAt(l, guess)
		if err != nil {
			return best, err
		}
		next, err := t.sharpen(l, func(c count) bool { return t.allows(count{c.lost + p.lost - estimate.lost, p.outOf}) })
		switch guess = max(next.delay, roundUp(fails+fails/100, time.Millisecond), fails+time.Millisecond); {
		case err != nil:
			return best, err
		case found && tries >= guided:
			guess = fails + roundUp((best.delay-fails)/2, time.Millisecond)
		case tries >= guided:
			guess = max(4*fails, time.Second)
		case !found && !t.allows(count{next.lost + p.lost - estimate.lost, p.outOf}):
			guess = top
		}
		if guess = min(guess, top); found {
			guess = min(guess, justUnder(best.delay))
		}
	}
}

// rescale raises estimates that a replay has shown to be too low.
func (t *tuner) rescale(l *losses, replayed point) error {
	estimate, err := t.lossAt(l, replayed.delay)
	timeless := t.Timeless()
	if replayed.lost <= estimate.lost || estimate.lost == timeless {
		return err
	}
	scale := float64(replayed.lost-timeless) / float64(estimate.lost-timeless)
	for i := range l.points {
		p := &l.points[i]
		p.lost = timeless + span.Round(float64(p.lost-timeless)*scale)
		for k := range p.slices {
			p.slices[k].lost = span.Round(float64(p.slices[k].lost) * scale)
		}
	}
	return err
}
