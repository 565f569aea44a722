package workbench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

// A trace is what policies made of a scenario, worded and placed for the page.
type trace struct {
	Steps   []step    `json:"steps"` // one for each event, then the end of the log
	Windows []*window `json:"windows"`
	Fates   []count   `json:"fates"`
	// Losses is, for each engine under these settings, the events that some window lacks.
	Losses map[string]int64 `json:"losses"`
	// Sweeps is the same for each stop of the watermark's slider, and of the lateness's.
	Sweeps map[string][]int64 `json:"sweeps"`
	// Seconds is each duration as it was read, for its slider.
	Seconds   map[string]float64 `json:"seconds"`
	Slide     string             `json:"slide"` // the one in use, which follows the size until it is set
	Remarks   []remark           `json:"remarks"`
	Revisions int64              `json:"revisions"`
	Delay     string             `json:"delay"` // from a window's end to its result, at the median
	Note      string             `json:"note"`  // how the engine took settings that it lacks
	Flags     string             `json:"flags"` // the same job for latelab replay
}

type count struct {
	Fate   string `json:"fate"`
	Events int64  `json:"events"`
}

type step struct {
	Before   mark        `json:"before"`
	After    mark        `json:"after"`
	Fate     string      `json:"fate"`
	Reason   string      `json:"reason"`
	Windows  []placement `json:"windows"`
	Happened []string    `json:"happened"`
}

// A mark is a watermark. It has no position before the first event or after the last.
type mark struct {
	At    *float64 `json:"at"`
	Ended bool     `json:"ended"`
	Text  string   `json:"text"`
}

type placement struct {
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	Text  string  `json:"text"`
	Taken bool    `json:"taken"`
}

type window struct {
	Key string `json:"key"`
	// Owner names its key and, where partitions keep windows of their own, its partition.
	Owner   string   `json:"owner"`
	Start   float64  `json:"start"`
	End     float64  `json:"end"`
	Text    string   `json:"text"`
	History []moment `json:"history"`
}

// A moment is a window as it stood after a step.
type moment struct {
	Step  int                  `json:"step"`
	State policies.WindowState `json:"state"`
	Count int64                `json:"count"`
}

type engine struct {
	Name  string `json:"name"`
	Title string `json:"title"`
}

func engineMenu() []engine {
	var engines []engine
	for _, name := range policies.Engines() {
		engines = append(engines, engine{name, engineTitle(name)})
	}
	return engines
}

func engineTitle(name string) string {
	return strings.ToUpper(name[:1]) + strings.Replace(name[1:], "-sql", " SQL", 1)
}

func (s *scenario) trace(asked policies.Job) (*trace, error) {
	job := asked.On(asked.Engine)
	if err := runnable(job); err != nil {
		return nil, err
	}
	steps, summary, err := policies.Trace(job, s.events, s.spell)
	if err != nil {
		return nil, err
	}
	t := &trace{
		Windows: s.windows(steps), Revisions: summary.Revisions, Delay: delayWords(summary), Remarks: s.remarks(job, steps, summary),
		Note: s.adaptations(asked, job), Flags: s.replayFlags(job), Slide: span.Compact(job.Window.Slide),
		Seconds: map[string]float64{
			"size": max(job.Window.Size, job.Window.Gap).Seconds(), "slide": job.Window.Slide.Seconds(), "offset": job.Window.Offset.Seconds(),
		},
	}
	for _, c := range controls(&asked) {
		t.Seconds[c.name] = c.value.Seconds()
	}
	for fate, events := range summary.Fates {
		t.Fates = append(t.Fates, count{policies.Fate(fate).String(), events})
	}
	for i, st := range steps {
		shown := step{Before: s.mark(job, st.Before), After: s.mark(job, st.After), Reason: st.Reason, Windows: []placement{}, Happened: s.happened(st)}
		if i < len(s.events) {
			shown.Fate = st.Fate.String()
		}
		for _, p := range st.Windows {
			shown.Windows = append(shown.Windows, placement{s.position(p.Start), s.position(p.End), s.bounds(p.Start, p.End), p.Taken})
		}
		t.Steps = append(t.Steps, shown)
	}
	t.Losses, t.Sweeps = s.alternatives(asked)
	return t, nil
}

// alternatives returns what each engine would lose, and each stop of the first two sliders.
func (s *scenario) alternatives(asked policies.Job) (engines map[string]int64, sweeps map[string][]int64) {
	engines, sweeps = map[string]int64{}, map[string][]int64{}
	for _, name := range policies.Engines() {
		engines[name] = s.losses(asked.On(name))
	}
	for _, stop := range s.Stops {
		watermark, lateness := asked, asked
		watermark.Watermark, lateness.Lateness = span.FromSeconds(stop.Seconds), span.FromSeconds(stop.Seconds)
		sweeps["watermark"] = append(sweeps["watermark"], s.losses(watermark.On(asked.Engine)))
		sweeps["lateness"] = append(sweeps["lateness"], s.losses(lateness.On(asked.Engine)))
	}
	return engines, sweeps
}

// losses counts the events that job keeps out of some window, or is -1 if its engine cannot run it.
func (s *scenario) losses(job policies.Job) int64 {
	m, err := policies.NewMachine(job, nil)
	if err != nil || runnable(job) != nil {
		return -1
	}
	m.Forget()
	for _, e := range s.events {
		m.Push(e)
	}
	return m.Finish().Lost()
}

func (s *scenario) mark(job policies.Job, t int64) mark {
	if job.Traits().Batched && t == 0 && s.after1970 {
		t = span.Always
	}
	m := mark{Text: s.spell(t), Ended: t == span.Never}
	if t != span.Always && t != span.Never {
		m.At = new(s.position(t))
	}
	return m
}

func (s *scenario) bounds(start, end int64) string { return s.spell(start) + " – " + s.spell(end) }

// windows gathers each window's changes, in order of start.
func (s *scenario) windows(steps []policies.Step) []*window {
	tasks := slices.ContainsFunc(steps, func(st policies.Step) bool {
		return slices.ContainsFunc(st.Changes, func(c policies.WindowChange) bool { return c.Task > 0 })
	})
	windows, known := []*window{}, map[policies.WindowChange]*window{}
	for i, st := range steps {
		for _, c := range st.Changes {
			id := policies.WindowChange{Key: c.Key, Task: c.Task, Start: c.Start, End: c.End}
			w := known[id]
			if w == nil {
				key := clip(s.keys[c.Key])
				w = &window{Key: key, Owner: key, Start: s.position(c.Start), End: s.position(c.End), Text: s.bounds(c.Start, c.End)}
				if tasks {
					w.Owner = strings.TrimPrefix(key+", partition "+clip(s.partitions[c.Task]), ", ")
				}
				known[id], windows = w, append(windows, w)
			}
			if n := len(w.History); n > 0 && w.History[n-1].Step == i {
				w.History = w.History[:n-1]
			}
			w.History = append(w.History, moment{i, c.State, c.Count})
		}
	}
	slices.SortStableFunc(windows, func(a, b *window) int { return cmp.Compare(a.Start, b.Start) })
	return windows
}

// happened words the results that a step sent.
func (s *scenario) happened(st policies.Step) []string {
	const most = 3
	lines := []string{}
	for _, r := range st.Results[:min(most, len(st.Results))] {
		name := s.bounds(r.Start, r.End)
		if key := s.keys[r.Key]; key != "" {
			name += " of " + clip(key)
		}
		contents := text.Plural(r.Count, "event")
		if r.Values > 0 {
			contents += ", mean " + text.Number(r.Mean(), 4)
		}
		switch {
		case r.Count == 0:
			lines = append(lines, name+" was withdrawn.")
		case r.Revision > 0:
			lines = append(lines, fmt.Sprintf("%s was revised to %s.", name, contents))
		default:
			lines = append(lines, fmt.Sprintf("%s fired with %s.", name, contents))
		}
	}
	if rest := len(st.Results) - most; rest > 0 {
		lines = append(lines, text.Plural(rest, "more result")+" went out.")
	}
	return lines
}

func delayWords(s policies.Summary) string {
	if s.Delay.N == 0 {
		return ""
	}
	return span.Words(s.Delay.Median)
}
