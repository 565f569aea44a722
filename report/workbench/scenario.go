package workbench

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A scenario is some events as the page gets them, with the first settings of
// the controls. Positions on the timelines are seconds after Origin.
type scenario struct {
	ID        string            `json:"id"`
	Title     string            `json:"title"`
	About     string            `json:"about"`
	Hint      string            `json:"hint"`
	Simulated bool              `json:"simulated"`
	Origin    int64             `json:"origin"` // Unix seconds
	Columns   map[string]string `json:"columns"`
	Count     int               `json:"count"` // of its events
	Warnings  []string          `json:"warnings"`
	Own       bool              `json:"own"`  // it is of the user's log
	Rows      bool              `json:"rows"` // its job has no windows, but a join or a deduplication
	// Stops are the durations that sliders rest at.
	Stops    []stop         `json:"stops"`
	Settings setting.Values `json:"settings"`

	log     Replayer
	excerpt *results.Excerpt
	labels  []string
	paths   []string
	flags   map[string]string

	bare      policies.Job  // the first job, without the settings that have controls
	size      time.Duration // of the first windows
	dated     bool          // the events lie on more than one day
	after1970 bool          // so Spark's first watermark, which is 1970, is as good as none
}

type shownEvent struct {
	Time        float64 `json:"time"`
	Arrival     float64 `json:"arrival"`
	TimeText    string  `json:"timeText"`
	ArrivalText string  `json:"arrivalText"`
	Lag         string  `json:"lag"`
	// Stamp is the arrival as a stop is written, and Queued how long the event had been on its topic by then.
	Stamp  string `json:"stamp"`
	Queued string `json:"queued"`
	// Owner is the key of its windows.
	Owner     string `json:"owner"`
	Label     string `json:"label"`
	Key       string `json:"key"`
	Partition string `json:"partition"`
	Value     string `json:"value"`
}

type stop struct {
	Text    string  `json:"text"`
	Seconds float64 `json:"seconds"`
}

// scenarioOf checks a user's log, and its first settings.
func scenarioOf(ctx context.Context, log *Log) (*scenario, error) {
	x := log.Shown()
	if len(x.Events) > MaxEvents {
		return nil, fmt.Errorf("the workbench shows up to %s events, not %s", text.Count(MaxEvents), text.Count(len(x.Events)))
	}
	s := newScenario(log.Replayer)
	s.ID, s.Own, s.Simulated, s.paths, s.flags = "log", true, s.Columns["arrivalText"] == "", log.Paths, log.Flags
	s.About = fmt.Sprintf("%s of the %s in %s, arriving from %s on.", text.Count(len(x.Events)), text.Plural(x.Of, "event"), s.Title, span.Stamp(x.Events[0].Arrival))
	if _, file := filepath.Split(strings.TrimRight(x.Log, `/\`)); file != "" {
		s.Title = clip(file)
	}
	if !x.Timed {
		s.About += " It has no arrival times, so each event arrives at the newest event time so far."
	} else if s.Simulated {
		s.About += " Each partition runs in the order of its offsets, so no event arrives before the one ahead of it."
	}
	if s.Columns["partition"] == "" {
		s.About += " It has one partition."
	}
	if int64(len(x.Events)) < x.Of {
		s.Hint = "--from and --events choose another slice. The loss on the whole log stands under its command."
	}
	form, err := s.read(ctx, nil)
	if err == nil {
		_, err = s.traceReply(ctx, form.job)
	}
	return s, err
}

func newScenario(log Replayer) *scenario {
	x := log.Shown()
	column := func(name string) string { return clip(strings.TrimPrefix(name, policies.None)) }
	first, last := x.Events[0].Arrival, x.Events[len(x.Events)-1].Arrival
	s := &scenario{
		log: log, excerpt: x, labels: shortLabels(x), after1970: true, Title: clip(text.WithoutSecrets(x.Log)), Origin: span.FloorDiv(first, 1e6),
		Count: len(x.Events), Rows: !x.Job.Windowed() && (x.Job.Joins() || x.Job.Deduplicates()), Warnings: []string{},
		Columns: map[string]string{
			"timeText": column(x.Columns.EventTime), "arrivalText": column(x.Columns.ArrivalTime), "partition": column(x.Columns.Partition),
			"key": column(cmp.Or(x.Job.Dedup.Columns, x.Columns.Key)), "value": column(x.Job.Value),
		},
	}
	day, keys, longestLag := span.Grid{Size: span.Day}, map[int32]bool{}, int64(0)
	for _, e := range x.Events {
		s.dated = s.dated || day.Index(e.Time) != day.Index(first) || day.Index(e.Arrival) != day.Index(first)
		s.after1970, keys[s.windowKey(e)] = s.after1970 && e.Time > 0, true
		if !e.Placeholder {
			longestLag = max(longestLag, span.Add(e.Arrival, -e.Time))
		}
	}
	for _, warning := range x.Doubts.Sentences() {
		s.Warnings = append(s.Warnings, text.Plain(warning))
	}
	// A window with some eight events of each key is wide enough to see into.
	s.start(span.Duration(span.Add(last, -first))/time.Duration(max(s.Count/8/len(keys), 2)), span.Duration(longestLag))
	return s
}

// start fills in the first settings, with windows of about some size if the job has none, and chooses the sliders' stops.
func (s *scenario) start(size, longestLag time.Duration) {
	job, ladder := s.excerpt.Job, span.LadderUpTo(365*span.Day)
	i, _ := slices.BinarySearch(ladder, size)
	s.size = cmp.Or(max(job.Window.Size, job.Window.Gap), ladder[min(max(i, 1), len(ladder)-1)])
	if !job.Windowed() && !s.Rows {
		job.Window.Size = s.size
	}
	most := max(s.size, job.Watermark, job.Lateness, longestLag)
	for _, d := range ladder {
		if d == 0 || d >= s.size/60 && d/4 <= most {
			s.Stops = append(s.Stops, stop{span.Compact(d), d.Seconds()})
		}
	}
	s.bare, s.Settings = bareOf(job), settingsOf(job)
}

// windowKey returns the number of the key of an event's windows.
func (s *scenario) windowKey(e results.ExcerptEvent) int32 {
	if s.excerpt.Job.Staged() {
		return e.Group
	}
	return e.Key
}

// show words an event as a job read it.
func (s *scenario) show(read results.EventRead) shownEvent {
	x, e := s.excerpt, s.excerpt.Events[read.Event]
	shown := shownEvent{
		Time: s.position(e.Time), Arrival: s.position(read.At), TimeText: s.spell(e.Time), ArrivalText: s.spell(read.At), Stamp: span.Stamp(e.Arrival),
		Lag: span.Words(span.Duration(span.Add(read.At, -e.Time))), Label: s.labels[read.Event], Key: nameOf(x.Keys, e.Key),
	}
	if e.Side == policies.Left {
		shown.Owner, shown.Partition, shown.Value = nameOf(x.WindowKeys, s.windowKey(e)), nameOf(x.Partitions, e.Partition), text.Number(e.Value, 6)
	}
	if read.At > e.Arrival {
		shown.Queued = span.Words(span.Duration(read.At - e.Arrival))
	}
	return shown
}

// shortLabels returns the events' labels with only what tells them apart: without
// the log's name, and without the folders that they all share.
func shortLabels(log *results.Excerpt) []string {
	paths := make([][]string, len(log.Events))
	for i, e := range log.Events {
		paths[i] = []string{strings.TrimPrefix(e.Label, log.Log+" ")}
		if isPlace := strings.TrimRight(e.Label, "0123456789") != e.Label; isPlace { // such as "a/b.csv line 17"
			paths[i] = strings.Split(filepath.ToSlash(paths[i][0]), "/")
		}
	}
	var shared []bool // by depth
	for depth, folder := range paths[0][:len(paths[0])-1] {
		shared = append(shared, !slices.ContainsFunc(paths, func(p []string) bool { return depth >= len(p)-1 || p[depth] != folder }))
	}
	labels := make([]string, len(paths))
	for i, path := range paths {
		var kept []string
		for depth, name := range path {
			if depth >= len(shared) || !shared[depth] {
				kept = append(kept, clip(name))
			} else if len(kept) > 0 && kept[len(kept)-1] != "…" {
				kept = append(kept, "…")
			}
		}
		labels[i] = strings.Join(kept, "/")
	}
	return labels
}

// nameOf spells a key or a partition. A job with none has no names.
func nameOf(names []string, number int32) string {
	if int(number) >= len(names) {
		return ""
	}
	return clip(names[number])
}

// clip makes a user's text fit to show: on one line, and not endless.
func clip(s string) string {
	const most = 200
	if runes := []rune(s); len(runes) > most {
		s = string(runes[:most]) + "…"
	}
	return text.Plain(s)
}

func (s *scenario) position(t int64) float64 { return (float64(t) - float64(s.Origin)*1e6) / 1e6 }

// spell writes an instant in UTC, exactly, and with its date only if that tells events apart.
func (s *scenario) spell(t int64) string {
	switch t {
	case span.Always:
		return "none yet"
	case span.Never:
		return "the end"
	}
	date, clock, _ := strings.Cut(strings.TrimSuffix(span.Stamp(t), "Z"), "T")
	switch day := (span.Grid{Size: span.Day}); {
	case !s.dated && day.Index(t) == day.Index(s.Origin*1e6):
		return clock
	case clock == "00:00:00":
		return date
	}
	return date + " " + clock
}
