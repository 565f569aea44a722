package workbench

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

const (
	// maxOverlap is the most sliding windows that an event may fall in: each needs a lane.
	maxOverlap = 12
	// firstTrigger paces Spark if the log's job does not say how.
	firstTrigger = time.Second
)

// A control is a duration of a job that the page can set.
type control struct {
	name, flag string
	value      *time.Duration
}

func controls(job *policies.Job) []control {
	return []control{
		{"watermark", "watermark", &job.Watermark}, {"lateness", "lateness", &job.Lateness}, {"idle", "idle", &job.Idle},
		{"ahead", "max-ahead", &job.MaxAhead}, {"trigger", "trigger", &job.Trigger}, {"interval", "watermark-interval", &job.Interval},
	}
}

// settingsOf returns job as the page's controls hold it. An empty slide follows the size.
func settingsOf(job policies.Job) map[string]string {
	w := job.Window
	settings := map[string]string{
		"engine": cmp.Or(job.Engine, "plain"), "kind": "tumbling", "size": span.Compact(max(w.Size, w.Gap)), "slide": "",
		"offset": span.Compact(w.Offset), "kafkaio": strconv.FormatBool(job.KafkaIO),
	}
	switch {
	case w.Gap > 0:
		settings["kind"] = "session"
	case w.Slide > 0:
		settings["kind"], settings["slide"] = "sliding", span.Compact(w.Slide)
	}
	job.Interval = cmp.Or(job.Interval, policies.DefaultInterval)
	for _, c := range controls(&job) {
		settings[c.name] = span.Compact(max(*c.value, 0))
	}
	return settings
}

// job returns the scenario's first job, as the controls have changed it. A control
// that is left out keeps its first setting.
func (s *scenario) job(query url.Values) (job policies.Job, err error) {
	setting := func(name string) string { return cmp.Or(strings.TrimSpace(query.Get(name)), s.Settings[name]) }
	job = s.first
	job.Engine, job.KafkaIO = setting("engine"), setting("kafkaio") == "true" && s.Clocked
	if job.Window, err = readWindow(setting); err != nil {
		return job, err
	}
	for _, c := range controls(&job) {
		if err := (*span.Flag)(c.value).Set(setting(c.name)); err != nil {
			return job, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	if job.Interval == 0 {
		job.Interval = policies.Zero
	}
	if job.Batch != "" {
		job.Trigger = 0
	}
	if !s.Timed {
		job.Interval, job.MaxAhead = policies.Zero, 0
	}
	if !s.Partitioned {
		job.Idle = 0
	}
	return job, nil
}

func readWindow(setting func(name string) string) (policies.Window, error) {
	kind, size := setting("kind"), setting("size")
	spec := kind + ":" + size
	if kind == "sliding" {
		length, _ := span.Parse(size) // ParseWindow reports a bad one
		half := max((length / 2).Truncate(time.Millisecond), time.Millisecond)
		spec += "/" + cmp.Or(setting("slide"), span.Compact(min(half, length)))
	}
	switch offset := setting("offset"); {
	case kind == "session" || offset == "0":
	case strings.HasPrefix(offset, "-"):
		spec += offset
	default:
		spec += "+" + strings.TrimPrefix(offset, "+")
	}
	w, err := policies.ParseWindow(spec)
	if w.Slide > 0 && (w.Size-1)/w.Slide >= maxOverlap {
		return w, fmt.Errorf("each event would fall in over %d windows, which is too many to draw: use a longer slide", maxOverlap)
	}
	return w, err
}

// runnable refuses a job that replay would refuse.
func runnable(job policies.Job) error {
	if job.Traits().Batched && job.Batch == "" && job.Trigger == 0 {
		return errors.New("trigger: what Spark drops depends on the period of its micro-batches, so give one above 0")
	}
	return job.Validate()
}

// hasTimer reports whether a job's engine can publish its watermark by a timer.
func hasTimer(job policies.Job) bool {
	return job.Traits().Timed
}

// replayFlags spells a job for latelab replay. It leaves out only what is replay's default in every case.
func (s *scenario) replayFlags(job policies.Job) string {
	flags := []string{"--engine", job.Engine, "--window", job.Window.String()}
	for _, c := range controls(&job) {
		if *c.value > 0 || c.value == &job.Interval && s.Timed && hasTimer(job) {
			flags = append(flags, "--"+c.flag, span.Compact(max(*c.value, 0)))
		}
	}
	if job.Batch != "" {
		flags = append(flags, "--batch", s.batch)
	}
	if job.KafkaIO {
		flags = append(flags, "--kafka-io")
	}
	if job.Emit != "" {
		flags = append(flags, "--emit", string(job.Emit))
	}
	if job.Traits().Has("max-session") && job.Window.Gap > 0 {
		flags = append(flags, "--max-session", span.Compact(job.MaxSession))
	}
	if job.Backfill > 0 {
		flags = append(flags, "--backfill", span.Compact(job.Backfill))
	}
	if zone := job.Zone.String(); zone != "UTC" {
		flags = append(flags, "--time-zone", zone)
	}
	return shellWords(flags...)
}

func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = text.ShellWord(text.Plain(word))
	}
	return strings.Join(quoted, " ")
}

// adaptations says how a job had to change for its engine, and what no control shows.
func (s *scenario) adaptations(asked, job policies.Job) string {
	var notes []string
	title := engineTitle(job.Engine)
	switch {
	case job.Watermark < asked.Watermark:
		notes = append(notes, fmt.Sprintf("%s has no watermark delay, so it runs with the sum as its grace: %s.", title, span.Exact(job.Lateness)))
	case job.Lateness < asked.Lateness:
		notes = append(notes, fmt.Sprintf("%s has no allowed lateness, so it runs with the sum as its watermark: %s.", title, span.Exact(job.Watermark)))
	}
	switch {
	case job.Idle < asked.Idle && job.KafkaIO:
		notes = append(notes, "KafkaIO has no idle timeout.")
	case job.Idle < asked.Idle:
		notes = append(notes, title+" has no idle timeout.")
	}
	if hasTimer(job) && !s.Timed {
		notes = append(notes, "With no arrival times there is no timer: the watermark moves after every event, so a real job loses at most this many.")
	}
	if job.MaxSession > 0 {
		notes = append(notes, fmt.Sprintf("Sessions are cut at %s (--max-session).", span.Exact(job.MaxSession)))
	}
	if zone := job.Zone.String(); zone != "UTC" && job.Window.Size > 0 && job.Window.Size%span.Day == 0 {
		notes = append(notes, "Days are those of "+zone+".")
	}
	return strings.Join(notes, " ")
}
