package workbench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

// A trace is what policies made of a scenario, worded and placed for the page.
type trace struct {
	Events  []shownEvent `json:"events"` // as the job read them
	Steps   []step       `json:"steps"`  // one for each event, then the end of the log
	Windows []*window    `json:"windows"`
	Fates   []count      `json:"fates"`
	// Losses is, for each engine under these settings, what it loses, counted by Unit, or −1 if it cannot run the job.
	Losses map[string]int64 `json:"losses"`
	Unit   string           `json:"unit"`
	// Sweeps is the same for each stop of the watermark's slider, and of the lateness's.
	Sweeps map[string][]int64 `json:"sweeps"`
	// Seconds is each duration as it was read, for its slider.
	Seconds map[string]float64 `json:"seconds"`
	// InEffect is what each control comes to.
	InEffect  setting.Values `json:"inEffect"`
	Remarks   []remark       `json:"remarks"`
	Revisions int64          `json:"revisions"`
	Delay     string         `json:"delay"`   // from a window's end to its result, at the median
	Note      string         `json:"note"`    // how the engine took settings that it lacks
	Command   string         `json:"command"` // the same job for latelab replay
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
	if r := policies.TraitsOf(name); r.Real {
		return r.Title
	}
	return label(name)
}

// filtered is what the page calls the fate of an event that the job's filter removes.
const filtered = "filtered out"

func (s *scenario) traceReply(ctx context.Context, asked policies.Job) (reply, error) {
	run, err := s.log.Trace(ctx, asked.On(asked.Engine), s.spell)
	if err != nil {
		return reply{}, err
	}
	job := run.Job
	t := &trace{
		Windows: s.windows(job, run.Steps), Remarks: s.remarks(run), Unit: run.Unit, Note: s.adaptations(asked, job),
		Command: s.command(asked.On(asked.Engine)), InEffect: inEffect(job),
		Seconds: map[string]float64{
			"size": max(job.Window.Size, job.Window.Gap).Seconds(), "slide": job.Window.Slide.Seconds(),
			"watermark": asked.Watermark.Seconds(), "lateness": asked.Lateness.Seconds(),
		},
	}
	t.InEffect["watermark"], t.InEffect["lateness"] = "0", "0" // the note says what the engine made of them
	if waits, _ := run.Waits(); waits.N > 0 {
		t.Delay = span.Words(waits.Median)
	}
	if run.Windows != nil {
		t.Revisions = run.Windows.Revisions
	}
	for fate := range policies.SetAside + 1 {
		t.Fates = append(t.Fates, count{Fate: fate.String()})
	}
	t.Fates = append(t.Fates, count{Fate: filtered})
	for i, st := range run.Steps {
		shown := step{Before: s.mark(job, st.Before), After: s.mark(job, st.After), Reason: st.Reason, Windows: []placement{}, Happened: s.happened(st)}
		if i < len(run.Reads) {
			fate := &t.Fates[st.Fate]
			if s.excerpt.Events[run.Reads[i].Event].Filtered {
				fate = &t.Fates[len(t.Fates)-1]
			}
			fate.Events++
			shown.Fate, t.Events = fate.Fate, append(t.Events, s.show(run.Reads[i]))
		}
		for _, p := range st.Windows {
			shown.Windows = append(shown.Windows, placement{s.position(p.Start), s.position(p.End), s.bounds(p.Start, p.End), p.Taken})
		}
		t.Steps = append(t.Steps, shown)
	}
	t.Losses, t.Sweeps = s.alternatives(ctx, asked)
	return reply{Trace: t}, nil
}

func (s *scenario) wholeReply(ctx context.Context, asked policies.Job) (reply, error) {
	run, err := s.log.Whole(ctx, asked.On(asked.Engine))
	if err != nil {
		return reply{}, err
	}
	words := "It loses " + run.Words() + "."
	if run.Stalls {
		words += " It stalls, with " + text.Plural(run.Stalled, "result") + " still held when the log ends."
	}
	return reply{Whole: words}, nil
}

// alternatives returns what each engine would lose, and each stop of the first two sliders.
func (s *scenario) alternatives(ctx context.Context, asked policies.Job) (engines map[string]int64, sweeps map[string][]int64) {
	losses := func(job policies.Job, engine string) int64 {
		job.Engine = engine
		run, err := s.log.Try(ctx, uncapped(job).On(engine))
		if err != nil {
			return -1
		}
		lost, _ := run.Loss()
		return lost
	}
	engines, sweeps = map[string]int64{}, map[string][]int64{}
	for _, name := range policies.Engines() {
		engines[name] = losses(asked, name)
	}
	for _, stop := range s.Stops {
		watermark, lateness := asked, asked
		watermark.Watermark, lateness.Lateness = span.FromSeconds(stop.Seconds), span.FromSeconds(stop.Seconds)
		sweeps["watermark"] = append(sweeps["watermark"], losses(watermark, asked.Engine))
		sweeps["lateness"] = append(sweeps["lateness"], losses(lateness, asked.Engine))
	}
	return engines, sweeps
}

// taskName names one of Kafka Streams' tasks, which is a partition of the log unless the job repartitions.
func (s *scenario) taskName(job policies.Job, task int32) string {
	if job.Repartitions || job.Staged() {
		return fmt.Sprint("task ", task)
	}
	return "partition " + nameOf(s.excerpt.Partitions, task)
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
func (s *scenario) windows(job policies.Job, steps []policies.Step) []*window {
	tasks := slices.ContainsFunc(steps, func(st policies.Step) bool {
		return slices.ContainsFunc(st.Changes, func(c policies.WindowChange) bool { return c.Task > 0 })
	})
	windows, known := []*window{}, map[policies.WindowChange]*window{}
	for i, st := range steps {
		for _, c := range st.Changes {
			id := policies.WindowChange{Key: c.Key, Task: c.Task, Start: c.Start, End: c.End}
			w := known[id]
			if w == nil {
				key := nameOf(s.excerpt.WindowKeys, c.Key)
				w = &window{Key: key, Owner: key, Start: s.position(c.Start), End: s.position(c.End), Text: s.bounds(c.Start, c.End)}
				if tasks {
					w.Owner = strings.TrimPrefix(key+", "+s.taskName(job, c.Task), ", ")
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
	if st.Rows > 0 {
		lines = append(lines, text.Plural(st.Rows, "row")+" left the first stage.")
	}
	for _, r := range st.Results[:min(most, len(st.Results))] {
		name := s.bounds(r.Start, r.End)
		if key := nameOf(s.excerpt.WindowKeys, r.Key); key != "" {
			name += " of " + key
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
