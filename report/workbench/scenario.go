package workbench

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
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
	Events    []shownEvent      `json:"events"`
	Warnings  []string          `json:"warnings"`
	// Replay is what comes before the job's flags in a replay of the whole log.
	Replay string `json:"replay"`
	// These say which controls apply.
	Timed       bool `json:"timed"`       // the log has arrival times or offsets
	Clocked     bool `json:"clocked"`     // it has arrival times
	Partitioned bool `json:"partitioned"` // it has a column of partitions
	Numbered    bool `json:"numbered"`    // it has one of Spark's batch numbers
	// Partitions counts them, and Stops are the durations that sliders rest at.
	Partitions int               `json:"partitions"`
	Stops      []stop            `json:"stops"`
	Settings   map[string]string `json:"settings"`

	events           []policies.Event
	keys, partitions []string
	first            policies.Job
	batch            string // the column of Spark's batch numbers
	dated            bool   // the events lie on more than one day
	after1970        bool   // so Spark's first watermark, which is 1970, is as good as none
}

type shownEvent struct {
	Time        float64 `json:"time"`
	Arrival     float64 `json:"arrival"`
	TimeText    string  `json:"timeText"`
	ArrivalText string  `json:"arrivalText"`
	Lag         string  `json:"lag"`
	Label       string  `json:"label"`
	Key         string  `json:"key"`
	Partition   string  `json:"partition"`
	Value       string  `json:"value"`
}

type stop struct {
	Text    string  `json:"text"`
	Seconds float64 `json:"seconds"`
}

// scenarioOf checks a user's log, and its first settings.
func scenarioOf(log *Log) (*scenario, error) {
	switch {
	case len(log.Events) == 0 || len(log.Events) > MaxEvents:
		return nil, fmt.Errorf("the workbench shows from 1 to %s events, not %s", text.Count(MaxEvents), text.Count(len(log.Events)))
	case !slices.IsSortedFunc(log.Events, func(a, b Event) int { return cmp.Compare(a.Arrival, b.Arrival) }):
		return nil, fmt.Errorf("the events of %s are not in order of arrival", log.Name)
	case !slices.IsSortedFunc(log.Events, func(a, b Event) int { return cmp.Compare(a.Batch, b.Batch) }):
		return nil, fmt.Errorf("the batch numbers of %s do not follow the order of arrival: use --trigger instead of --batch", log.Name)
	}
	s := newScenario(log)
	s.ID, s.Clocked = "log", log.Job.ArrivalTime != ""
	s.Simulated, s.Timed = !s.Clocked, s.Clocked || log.Job.Offset != ""
	s.About = fmt.Sprintf("%s of the %s in %s, arriving from %s on.", text.Count(len(log.Events)), text.Plural(log.Rows, "row"), s.Title, span.Stamp(log.Events[0].Arrival))
	if _, file := filepath.Split(strings.TrimRight(log.Name, `/\`)); file != "" {
		s.Title = clip(file)
	}
	if log.Job.Offset != "" {
		s.About += " Each partition runs in the order of its offsets, so no event arrives before the one ahead of it."
	} else if s.Simulated {
		s.About += " It has no arrival times, so each event arrives at the newest event time so far."
	}
	if !s.Partitioned {
		s.About += " It runs as one partition, as no --partition was given."
	}
	if int64(len(log.Events)) < log.Rows {
		s.Hint = "--from and --events choose another slice. The engine starts empty, as if the log began here."
	}
	job, err := s.job(nil)
	if err == nil {
		_, err = s.trace(job)
	}
	return s, err
}

func newScenario(log *Log) *scenario {
	first, last := log.Events[0].Arrival, log.Events[len(log.Events)-1].Arrival
	s := &scenario{Title: clip(log.Name), Origin: span.FloorDiv(first, 1e6), Columns: map[string]string{
		"timeText": clip(log.Job.EventTime), "arrivalText": clip(log.Job.ArrivalTime), "key": clip(log.Job.Key), "partition": clip(log.Job.Partition), "value": clip(log.Job.Value)}}
	day := span.Grid{Size: span.Day}
	s.dated = slices.ContainsFunc(log.Events, func(e Event) bool {
		return day.Index(e.Time) != day.Index(first) || day.Index(e.Arrival) != day.Index(first)
	})
	s.after1970 = !slices.ContainsFunc(log.Events, func(e Event) bool { return e.Time <= 0 })
	lags, labels := make([]int64, len(log.Events)), shortLabels(log)
	for i, e := range log.Events {
		lags[i] = span.Add(e.Arrival, -e.Time)
		s.events = append(s.events, policies.Event{
			Time: e.Time, Arrival: e.Arrival, Value: e.Value, Batch: e.Batch,
			Key: number(&s.keys, e.Key), NullKey: log.Job.Key != "" && e.Key == "", Partition: number(&s.partitions, e.Partition),
		})
		s.Events = append(s.Events, shownEvent{s.position(e.Time), s.position(e.Arrival), s.spell(e.Time), s.spell(e.Arrival),
			span.Words(span.Duration(lags[i])), labels[i], clip(e.Key), clip(e.Partition), text.Number(e.Value, 6)})
	}
	s.Partitions, s.Partitioned = len(s.partitions), log.Job.Partition != "" || len(s.partitions) > 1
	s.Replay, s.Numbered, s.batch = cmp.Or(shellWords(log.Replay...), "LOG …"), log.Job.Batch != "", cmp.Or(log.Job.Batch, "COLUMN")
	s.Warnings = []string{}
	for _, warning := range log.Warnings {
		s.Warnings = append(s.Warnings, text.Plain(warning))
	}
	s.start(log.Job, span.Duration(span.Add(last, -first)), span.Duration(slices.Max(lags)))
	return s
}

// start fills in the first job, and chooses the sliders' stops, to suit events that arrive over some length of time.
func (s *scenario) start(job policies.Job, length, longestLag time.Duration) {
	job.Partitions = s.Partitions
	if job.Batch == "" {
		job.Trigger = cmp.Or(job.Trigger, firstTrigger)
	}
	ladder := span.LadderUpTo(365 * span.Day)
	if job.Window == (policies.Window{}) {
		// A window with some eight events of each key is wide enough to see into.
		i, _ := slices.BinarySearch(ladder, length/time.Duration(max(len(s.events)/8/len(s.keys), 2)))
		job.Window.Size = ladder[min(max(i, 1), len(ladder)-1)]
	}
	size := max(job.Window.Size, job.Window.Gap)
	most := max(size, job.Watermark, job.Lateness, longestLag)
	for _, d := range ladder {
		if d == 0 || d >= size/60 && d/4 <= most {
			s.Stops = append(s.Stops, stop{span.Compact(d), d.Seconds()})
		}
	}
	s.first, s.Settings = job, settingsOf(job)
}

// shortLabels returns the events' labels with only what tells them apart: without
// the log's name, and without the folders that they all share.
func shortLabels(log *Log) []string {
	paths := make([][]string, len(log.Events))
	for i, e := range log.Events {
		paths[i] = []string{strings.TrimPrefix(e.Label, log.Name+" ")}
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

// number returns the place of name in names, adding it if need be.
func number(names *[]string, name string) int32 {
	if !slices.Contains(*names, name) {
		*names = append(*names, name)
	}
	return int32(slices.Index(*names, name))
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
