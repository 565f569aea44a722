package stream

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

// expand returns a job for each mix of the values in the lists. One engine must have all
// the settings. Among several, each takes what it can (see [policies.Job.On]), and the notes
// say where that changes a figure. A setting that is given and that none of them has is still refused.
func (c *Config) expand(adapt bool, given map[string]string) (jobs []policies.Job, err error) {
	mixes := []policies.Job{c.Job}
	for _, s := range c.Job.Settings(nil) {
		if list, named := c.Values[s.Name]; named && s.Listed {
			if mixes, err = mix(mixes, s.Name, strings.Split(list, ",")); err != nil {
				return nil, err
			}
		}
	}
	adapt = adapt || slices.ContainsFunc(mixes, func(j policies.Job) bool { return j.Engine != mixes[0].Engine })
	for _, s := range c.Job.Settings(nil) {
		if _, named := given[s.Name]; named && !slices.ContainsFunc(mixes, func(j policies.Job) bool { return j.Traits().Has(s.Name) }) {
			adapt = false // so that it is refused
		}
	}
	for _, asked := range mixes {
		job := asked
		if adapt {
			job = asked.On(asked.Engine)
		}
		for _, note := range job.Changes(asked) {
			if !slices.Contains(c.Notes, note) {
				c.Notes = append(c.Notes, note)
			}
		}
		if !slices.Contains(jobs, job) {
			jobs = append(jobs, job)
		}
	}
	return jobs, nil
}

// mix returns each job with each of a setting's values.
func mix(jobs []policies.Job, name string, values []string) (mixed []policies.Job, err error) {
	if n := len(jobs) * len(values); n > maxJobs {
		return nil, tooManyJobs(n)
	}
	for _, job := range jobs {
		for _, value := range values {
			if strings.TrimSpace(value) == "" {
				return nil, setting.Errorf(name, "{"+name+"} needs a value")
			}
			if err := job.Settings(nil).Set(setting.Values{name: value}); err != nil {
				return nil, err
			}
			mixed = append(mixed, job)
		}
	}
	return mixed, nil
}

func tooManyJobs(n int) error {
	return fmt.Errorf("a replay compares from 1 to %d jobs, not %d: change the lists of engines and watermarks", maxJobs, n)
}

// folderNames names each of several jobs by its engine and how long it waits, as in
// flink-1m and flink-1m+5m, and by its idle timeout or trigger where those vary.
func folderNames(jobs []policies.Job) (names []string) {
	if len(jobs) == 1 {
		return []string{""}
	}
	for _, j := range jobs {
		base := j.WithDefaults().Engine + "-" + span.Compact(j.Delay())
		if j.Lateness > 0 && !j.Traits().Grace {
			base += "+" + span.Compact(j.Lateness)
		}
		if slices.ContainsFunc(jobs, func(k policies.Job) bool { return k.Engine == j.Engine && k.Idle != j.Idle }) {
			base += "-idle-" + span.Compact(j.Idle)
		}
		if slices.ContainsFunc(jobs, func(k policies.Job) bool { return k.Engine == j.Engine && k.Trigger != j.Trigger }) {
			base += "-trigger-" + span.Compact(j.Trigger)
		}
		name := base
		for n := 2; slices.Contains(names, name); n++ {
			name = base + "-" + strconv.Itoa(n)
		}
		names = append(names, name)
	}
	return names
}
