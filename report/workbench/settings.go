package workbench

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

// A control is one of a job's settings, as the page's form has it.
type control struct {
	Name    string       `json:"name"`
	Label   string       `json:"label"`
	Help    string       `json:"help"`
	Kind    setting.Kind `json:"kind"`
	Choices []string     `json:"choices"`
}

// adjustable returns the settings that the page can change, but for the engine and the window,
// which have controls of their own. The others say how the log is read, which is done once.
func adjustable(job *policies.Job) setting.Table {
	return slices.DeleteFunc(job.Settings(nil), func(s setting.Setting) bool {
		namesColumn := s.Kind == setting.ColumnsKind || s.Kind == setting.TextKind && s.Choices == nil && s.Name != "down" && s.Name != "between"
		return namesColumn || s.Name == "engine" || s.Name == "fix-clocks"
	})
}

var helpMarks = regexp.MustCompile("`| \\(default: .*\\)$")

func controls() (all []control) {
	for _, s := range adjustable(new(policies.Job)) {
		all = append(all, control{s.Name, label(s.Name), helpMarks.ReplaceAllString(s.Help, ""), s.Kind, s.Choices})
	}
	return all
}

// label spells a setting as the page does.
func label(name string) string {
	return strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "-", " ")
}

// settingsOf returns a job as the page's form holds it.
func settingsOf(job policies.Job) setting.Values {
	values := windowSettings(job.Window)
	values["engine"] = job.Traits().Name
	for _, s := range adjustable(&job) {
		values[s.Name] = s.Get()
	}
	return values
}

// A form is the page's settings, as they have been read.
type form struct {
	job    policies.Job // as it was asked for; its engine may have to bend it
	hidden []string     // the controls that mean nothing for it, and were ignored
}

// read returns the scenario's job as the controls have changed it. A control that is left
// out keeps its first setting, and an empty one has its default.
func (s *scenario) read(ctx context.Context, query url.Values) (f form, err error) {
	values := maps.Clone(s.Settings)
	for name := range values {
		if query.Has(name) {
			values[name] = strings.TrimSpace(query.Get(name))
		}
	}
	f.job = s.bare
	if err := f.job.Settings(nil).Set(setting.Values{"engine": values["engine"]}); err != nil {
		return f, err
	}
	window, err := s.readWindow(values)
	if err == nil {
		f.job.Window = window
	}
	base, backlogged := f.job, values["down"] != "" || values["cold-start"] == "true" || values["max-offsets"] != "" && f.job.Traits().Batched
	for _, set := range adjustable(&f.job) {
		switch value := values[set.Name]; {
		case !s.applies(ctx, base, set) || !backlogged && (set.Name == "record-bytes" || set.Name == "read-rate"):
			f.hidden = append(f.hidden, set.Name)
		case value != "" && value != "false":
			err = cmp.Or(err, setting.Table{set}.Set(setting.Values{set.Name: value}))
		}
	}
	f.job = uncapped(f.job)
	return f, err
}

// bareOf returns a job without the settings that the page can change.
func bareOf(job policies.Job) policies.Job {
	bare, values := policies.Job{Zone: job.Zone}, job.Settings(nil).Values()
	for _, s := range adjustable(&job) {
		if s.Name != "between" { // which makes it a join
			delete(values, s.Name)
		}
	}
	_ = bare.Settings(nil).Set(values) // as the job itself spelled them
	return bare
}

// uncapped lifts the default limit on sessions, if their gap alone would reach it.
func uncapped(job policies.Job) policies.Job {
	if limit := job.WithDefaults().MaxSession; job.MaxSession == 0 && limit > 0 && limit <= job.Window.Gap {
		job.MaxSession = policies.Zero
	}
	return job
}

// applies reports whether some value of a setting would change a job, and could be run on the log.
func (s *scenario) applies(ctx context.Context, base policies.Job, set setting.Setting) bool {
	sample := map[setting.Kind]string{setting.DurationKind: "36500d", setting.CountKind: "7", setting.SwitchKind: "true"}[set.Kind]
	switch {
	case set.Choices != nil:
		sample = set.Choices[len(set.Choices)-1]
	case set.Name == "down":
		sample = span.Stamp(s.excerpt.Events[0].Arrival) + "/1s"
	case set.Name == "between":
		return base.Joins()
	}
	base = uncapped(base)
	changed := base
	_ = changed.Settings(nil).Set(setting.Values{set.Name: sample}) // a sample that is refused changes nothing
	if changed.Joins() != base.Joins() {
		return false
	}
	before, baseErr := s.log.Fit(ctx, base.On(base.Engine))
	after, err := s.log.Fit(ctx, changed.On(base.Engine))
	return after != before && (err == nil || baseErr != nil)
}

// inEffect spells what each control comes to in a job as it ran, for those that are left empty.
func inEffect(job policies.Job) setting.Values {
	job.Emit, job.WatermarkAt, job.Parallelism = job.Emits(), cmp.Or(job.WatermarkAt, policies.AtSource), max(job.Parallelism, 1)
	job.Tasks, job.ReadRate, job.RecordBytes = job.TaskCount(), job.Backlog().Rate, job.Backlog().RecordBytes
	job.Join.RightWatermark = job.RightDelay()
	values := settingsOf(job)
	for name, value := range values {
		values[name] = cmp.Or(value, "none")
	}
	values["offset"] = span.Compact(job.Window.Offset)
	return values
}

// problem words an error for the page, and names the control that is to blame, if one is.
func problem(err error) (words, field string) {
	fault, ok := errors.AsType[*setting.Error](err)
	if !ok {
		return err.Error(), ""
	}
	words = fault.Spell(func(name string) string { return "“" + label(name) + "”" })
	return strings.TrimPrefix(words, "“"+label(fault.Setting)+"”: "), fault.Setting
}

// command spells the replay of a job on the whole log.
func (s *scenario) command(job policies.Job) string {
	words, values := []string{"latelab", "replay"}, job.Settings(nil).Values()
	if s.paths == nil {
		words = append(words, "LOG")
		maps.DeleteFunc(values, func(name, _ string) bool {
			return slices.Contains([]string{"event-time", "arrival-time", "partition"}, name)
		})
	}
	word := func(s string) string { return text.ShellWord(text.Plain(text.WithoutSecrets(s))) }
	for _, path := range s.paths {
		words = append(words, word(path))
	}
	if maps.Copy(values, s.flags); values["order"] != "" { // which says the same
		delete(values, "arrival-time")
		delete(values, "offset")
	}
	for _, name := range append(job.Settings(nil).Names(), slices.Sorted(maps.Keys(s.flags))...) {
		switch value, given := values[name]; {
		case !given:
		case value == "true" || value == "false" || strings.HasPrefix(value, "-"):
			words = append(words, strings.TrimSuffix("--"+name+"="+word(value), s.switchSuffix(name)))
		default:
			words = append(words, "--"+name, word(value))
		}
		delete(values, name)
	}
	return strings.Join(words, " ")
}

// switchSuffix returns what a flag may leave out: a switch that is on needs no value.
func (s *scenario) switchSuffix(name string) string {
	if set, _ := s.bare.Settings(nil).Find(name); set.Kind == setting.SwitchKind {
		return "=true"
	}
	return ""
}

// adaptations says how a job had to change for its engine, and what no control shows.
func (s *scenario) adaptations(asked, job policies.Job) string {
	notes := job.Changes(asked)
	if job.Traits().Timed && !s.excerpt.Timed {
		notes = append(notes, "With no arrival times there is no timer: the watermark moves after every event, so a real job loses at most this many.")
	}
	if job.Repartitions && job.Partitions > 1 {
		notes = append(notes, "The key is not the topic's own, so a groupBy repartitions the events.")
	}
	if zone := cmp.Or(job.Zone, time.UTC).String(); zone != "UTC" && job.Window.Size > 0 && job.Window.Size%span.Day == 0 {
		notes = append(notes, "Days are those of "+zone+".")
	}
	return strings.Join(notes, " ")
}
