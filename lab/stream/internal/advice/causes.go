package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A blame says where the losses of one job lie.
type blame struct {
	in     *events.Input
	job    policies.Job
	keys   []events.KeyFacts // nil if the job's keys are not those of the survey, or are only ids
	byKey  []int64
	slices []count
	start  func(slice int) time.Time
}

func newBlame(in *events.Input, job policies.Job) blame {
	b := blame{in: in, job: job}
	if !job.Joins() && !job.Deduplicates() {
		b.keys = in.Survey().Keys
	}
	b.byKey = make([]int64, len(b.keys))
	return b
}

// A suspect is a cause, with the losses that it accounts for.
type suspect struct {
	results.LossCause
	keys     []int32
	from, to int // slices
}

// Explain names the few keys, the clocks or the one outage behind what a replay lost.
// byKey counts its lost events by their keys.
func Explain(in *events.Input, replayed results.Replayed, byKey []int64) (causes []results.LossCause) {
	b := newBlame(in, replayed.Job)
	copy(b.byKey, byKey)
	if w := replayed.Windows; w != nil && len(w.Progress) > 0 {
		var before count
		for _, sample := range w.Progress {
			so := policies.Summary{Fates: sample.Fates}
			b.slices, before = append(b.slices, count{so.Lost() - before.lost, so.Events() - before.outOf}), count{so.Lost(), so.Events()}
		}
		b.start = func(slice int) time.Time { return time.UnixMicro(w.Progress[max(slice-1, 0)].At).UTC() }
	}
	for _, s := range b.suspects() {
		if replayed.Lost > 0 {
			causes = append(causes, s.LossCause)
		}
	}
	return causes
}

func (b blame) suspects() (all []suspect) {
	for _, s := range []*suspect{b.fastClocks(), b.fewKeys(), b.oneOutage()} {
		if s != nil {
			all = append(all, *s)
		}
	}
	return all
}

// causes names what the watermark has to wait for. It looks at the events that half
// of the shortest watermark would lose; if there is none, at those that the best loses.
func (t *tuner) causes(found answer, asked policies.Job) ([]results.LossCause, error) {
	l, job, short := found.losses, found.deployed.Job, found.losses.atMost(found.shortest.delay)
	if t.allows(found.shortest.count) {
		short = l.atMost(span.RoundUp(found.shortest.delay) / 2)
	}
	b := newBlame(t.Input, job.WithDelay(short.delay))
	b.job.MaxAhead = asked.MaxAhead
	err := t.eachLate(l.late, func(e lateEvent) {
		if b.keys != nil && e.least > short.delay.Microseconds() && !t.allows(short.count) {
			b.byKey[e.key]++
		}
	})
	if !t.allows(short.count) {
		b.slices, b.start = short.slices, t.timeline.start
	}
	causes := []results.LossCause{}
	for _, s := range b.suspects() {
		if err == nil {
			err = t.without(&s, found)
		}
		if s.Kind != "fast_clocks" || job.MaxAhead > asked.MaxAhead || s.WithoutS != nil || !found.within() {
			causes = append(causes, s.LossCause)
		}
	}
	return causes, err
}

// without adds the advice for the rest of the log to a cause, if that is much shorter.
func (t *tuner) without(s *suspect, found answer) error {
	job, l := found.deployed.Job, found.losses
	if !l.exact {
		return nil
	}
	if s.Kind == "fast_clocks" {
		if limit, beyond := t.guard(); job.MaxAhead == limit && beyond > 0 {
			s.Sentence += fmt.Sprintf(" The guard sets %s aside.", text.Plural(beyond, "event"))
			return nil
		}
		var err error
		job.MaxAhead = max(span.RoundDown(found.shortest.delay/4), time.Second)
		if l, err = t.measure(job); err != nil {
			return err
		}
		defer l.close()
	}
	y := t.newTally(nil)
	for slice, c := range l.points[0].slices {
		y.events[slice] = c.outOf
	}
	err := t.eachLate(l.late, func(e lateEvent) {
		if (int(e.slice) < s.from || int(e.slice) >= s.to) && !slices.Contains(s.keys, e.key) && (s.Kind != "fast_clocks" || e.least != policies.Never) {
			y.addLate(e)
		}
	})
	rest := &losses{points: y.points()}
	first := slices.IndexFunc(rest.points, func(p point) bool { return t.allows(p.count) })
	if first < 0 {
		return err
	}
	if enough := t.holding(rest, t.timeline.allBlocks(), rest.points[first].delay).delay; 3*enough <= 2*job.Delay() || s.Kind == "outage" && enough < job.Delay() || !found.within() {
		s.WithoutS = new(enough.Seconds())
		s.Sentence += fmt.Sprintf(" The rest of the log needs only %s.", span.Exact(enough))
	}
	return err
}

// few returns the most keys that can be named as a cause.
func (b blame) few() int { return min(max(3, len(b.keys)/10), 20) }

// name returns a cause that names some keys, and those keys in words.
func (b blame) name(kind string, keys []int32) (s *suspect, words string) {
	s = &suspect{LossCause: results.LossCause{Kind: kind}, keys: keys}
	var quoted []string
	for _, key := range keys {
		s.Keys, quoted = append(s.Keys, b.in.Keys()[key]), append(quoted, strconv.Quote(b.in.Keys()[key]))
	}
	return s, fmt.Sprintf("%s of %s (%s)", text.Count(len(keys)), text.Plural(len(b.keys), "key"), text.List(text.Few(quoted, 3), "and"))
}

// fastClocks names the event times that run so far ahead of their arrivals that they make other events late.
func (b blame) fastClocks() *suspect {
	far := max(b.job.Delay()/2, 5*time.Second).Microseconds()
	var keys []int32
	var most int64
	for key, facts := range b.in.Survey().Keys {
		if facts.LeastLag < -far {
			keys, most = append(keys, int32(key)), max(most, -facts.LeastLag)
		}
	}
	if keys == nil || !b.in.Timed() || b.job.MaxAhead > 0 && b.job.MaxAhead.Microseconds() <= 2*far {
		return nil
	}
	s, whose := &suspect{LossCause: results.LossCause{Kind: "fast_clocks"}}, "some event times"
	if len(b.keys) > 1 && len(keys) <= b.few() {
		s, whose = b.name(s.Kind, keys)
		whose = "the times of " + whose
	}
	s.Sentence = fmt.Sprintf("Fast clocks: %s are up to %s in the future, which makes other events late.", whose, span.Words(span.Duration(most)))
	return s
}

// fewKeys names the keys that lose most, if they stand out. If their lags are long and steady, their clocks are slow.
func (b blame) fewKeys() *suspect {
	keys, share := b.standingOut()
	if keys == nil {
		return nil
	}
	unsteady := func(key int32) bool {
		f := b.keys[key]
		return f.LeastLag < b.job.Delay().Microseconds() || f.LeastLag < f.MostLag/5*4
	}
	lag, have := "lag", "have"
	if len(keys) == 1 {
		lag, have = "lags", "has"
	}
	if b.in.Timed() && !slices.ContainsFunc(keys, unsteady) {
		s, words := b.name("slow_clocks", keys)
		s.Sentence = fmt.Sprintf("Slow clocks: %s %s by a steady %s or more, and %s %s of the late events.", words, lag,
			span.Words(span.Duration(b.keys[slices.MinFunc(keys, func(x, y int32) int { return cmp.Compare(b.keys[x].LeastLag, b.keys[y].LeastLag) })].LeastLag)), have, text.Percent(share))
		return s
	}
	s, words := b.name("keys", keys)
	s.Sentence = fmt.Sprintf("A few keys: %s %s %s of the late events.", words, have, text.Percent(share))
	return s
}

// oneOutage names the worst burst of losses, if it holds most of them.
func (b blame) oneOutage() *suspect {
	const fewest = 5 // an event or two is no burst
	worst, from, to := worstBurst(b.slices)
	all := sum(b.slices)
	busy, struck := 0, 0 // slices: a few losses that lie far apart are no burst
	for _, c := range b.slices[from:to] {
		busy, struck = busy+int(min(c.outOf, 1)), struck+int(min(c.lost, 1))
	}
	if !b.in.Timed() || 2*worst.lost <= all.lost || worst.lost < fewest || 4*struck < busy || 3*worst.outOf > all.outOf && worst.share() < 2*all.share() {
		return nil
	}
	s := &suspect{LossCause: results.LossCause{Kind: "outage", From: b.start(from), To: b.start(to)}, from: from, to: to}
	s.Sentence = fmt.Sprintf("One outage: %s of the late events arrived in one burst, between %s and %s.",
		text.Percent(float64(worst.lost)/float64(all.lost)), s.From.Format(time.RFC3339), s.To.Add(time.Second-1).Format(time.RFC3339))
	return s
}

// worstBurst returns the run of slices that stands out with the most losses. Thin
// losses stand out only in longer stretches, so it joins slices until a run holds most of them.
func worstBurst(counts []count) (worst count, from, to int) {
	const fewestStretches = 10
	all := sum(counts)
	if all.lost == 0 {
		return count{}, 0, 0
	}
	for joined := 1; 2*worst.lost <= all.lost && (joined == 1 || len(counts)/joined >= fewestStretches); joined *= 2 {
		var stretches []count
		for part := range slices.Chunk(counts, joined) {
			stretches = append(stretches, sum(part))
		}
		lost, outOf, indexes := series(stretches)
		for _, run := range redraw.Raised(lost, outOf) {
			first, end := indexes[run.From]*joined, min((indexes[run.To-1]+1)*joined, len(counts))
			if c := sum(counts[first:end]); c.lost > worst.lost {
				worst, from, to = c, first, end
			}
		}
	}
	if edge := (to - from + 1) / 2; edge > 0 { // a burst swells and fades
		from, to = max(from-edge, 0), min(to+edge, len(counts))
	}
	var peak int64
	for _, c := range counts[from:to] {
		peak = max(peak, c.lost)
	}
	const stray = 20 // times less than the peak: an ordinary loss, which happens to lie near the burst
	for from < to && counts[from].lost <= peak/stray {
		from++
	}
	for from < to && counts[to-1].lost <= peak/stray {
		to--
	}
	return sum(counts[from:to]), from, to
}

// standingOut returns the keys that hold four fifths of the losses, and their
// share, if they are few and send at most a third of all events.
func (b blame) standingOut() (keys []int32, share float64) {
	const most, fewestEach = 0.8, 3 // an event or two may fall to any key by chance
	var ranked []int32
	var all, blamed, sent int64
	for key, n := range b.byKey {
		if all += n; n >= fewestEach {
			ranked = append(ranked, int32(key))
		}
	}
	slices.SortStableFunc(ranked, func(x, y int32) int { return cmp.Compare(b.byKey[y], b.byKey[x]) })
	for _, key := range ranked[:min(b.few(), len(ranked))] {
		// Once most losses are in, a further key must be as plain a case as the first.
		if share >= most && 4*b.byKey[key] < b.byKey[ranked[0]] || 3*(sent+b.keys[key].Events) > b.in.Survey().Events {
			break
		}
		keys, blamed, sent = append(keys, key), blamed+b.byKey[key], sent+b.keys[key].Events
		share = float64(blamed) / float64(all)
	}
	if share < most {
		return nil, 0
	}
	return keys, share
}
