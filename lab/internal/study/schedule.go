package study

import (
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

const maxCutoffs = 5_000_000 // of a schedule with a step

// AtEvents reports whether the schedule scores each event, whose time is then its row's cutoff.
func (sc Schedule) AtEvents() bool { return sc.Test.At != "" }

// AtArrivals reports whether the schedule scores each event only once it has arrived.
func (sc Schedule) AtArrivals() bool { return sc.Test.At == "arrivals" }

// OnTime reports whether the model must answer at the cutoff.
func (sc Schedule) OnTime() bool { return sc.Answer == "on_time" }

func (s *Study) resolveSchedules() error {
	if s.Schedules == nil && s.Rows != nil {
		s.Schedules = Ordered[Schedule]{{Name: "rows"}}
	}
	if s.Schedules == nil {
		return s.Errorf("", "the key schedules is missing: say when rows are made, as in schedules: {daily: {test: {from: 2025-03-01, to: 2025-03-31, every: 1d}}}")
	}
	for i := range s.Schedules {
		key, sc := "schedules."+s.Schedules[i].Name, &s.Schedules[i].Value
		if sc.Answer == "" {
			sc.Answer = "wait"
			if sc.AtEvents() || sc.Refresh > 0 || s.Rows != nil {
				sc.Answer = "on_time"
			}

		}
		if sc.Train != nil && sc.Train.At == "" && sc.Train.Every == (Step{}) {
			sc.Train.At = sc.Test.At
		}
		if err := s.checkSchedule(key, sc); err != nil {
			return err
		}
	}
	return nil
}

func (s *Study) checkSchedule(key string, sc *Schedule) error {
	var names []string
	for _, p := range s.Policies {
		names = append(names, p.Name)
	}
	for _, name := range sc.Policies {
		if !slices.Contains(names, name) {
			return s.Errorf(key+".policies", "%q is not among the study's policies: %s", name, text.Suggest(name, names))
		}
	}
	ofEvent := s.Inputs != nil || s.Labelled() && (s.LabelKind() == FromEvent || s.Label.ID != "" && s.Rows == nil)
	switch {
	case s.Trains() && sc.Train == nil:
		return s.Errorf(key, "a boosted model needs cutoffs to learn from: add train, before test, or use a formula")
	case !s.Trains() && sc.TrainOn == "served":
		return s.Errorf(key+".train_on", "only a boosted model is trained here: use that, or take this out")
	case ofEvent && !sc.AtEvents():
		return s.Errorf(key+".test", "inputs, label.column and label.id belong to the scored event: use {at: events, from: …, to: …}")
	case sc.AtEvents() && sc.Shift != 0:
		return s.Errorf(key+".shift", "events are scored when they happen, so their cutoffs cannot move: take it out")
	case sc.AtArrivals() && sc.Refresh > 0:
		return s.Errorf(key+".refresh", "a job that refreshes cannot leave out the events that happened after the scored one: take this out, or use at: events")
	case sc.AtArrivals() && sc.Pool != nil && !*sc.Pool:
		return s.Errorf(key+".pool", "events that happen together arrive apart, so they cannot be judged cutoff by cutoff: take this out")
	case sc.Train != nil && sc.Train.At != sc.Test.At:
		return s.Errorf(key+".train", "train and test must both be at events, both at arrivals, or neither")
	case sc.Train != nil:
		if err := s.checkCutoffs(key+".train", *sc.Train); err != nil {
			return err
		}
	}
	return s.checkCutoffs(key+".test", sc.Test)
}

// Trains reports whether the study's model learns from training cutoffs.
func (s *Study) Trains() bool { return s.Model != nil && s.Model.Kind == "boosted" }

func (s *Study) checkCutoffs(key string, c Cutoffs) error {
	from, to := c.From.Or(span.Always, s.Zone()), c.To.Or(span.Never, s.Zone())
	switch {
	case c.At != "" && (c.Stepped() || s.Rows != nil):
		return s.Errorf(key, "at: %s cannot go with every or with a rows table: keep one of them", c.At)
	case c.Stepped() && (c.From.IsZero() || c.To.IsZero()):
		return s.Errorf(key, "every needs from and to: give the first and the last cutoff")
	case !c.Stepped() && c.At == "" && s.Rows == nil && (c.From.IsZero() || from != to):
		return s.Errorf(key, "give from, to and every, the step between cutoffs; or at: events, to score each event")
	case from > to:
		return s.Errorf(key, "from, %s, is after to, %s, so there are no cutoffs: swap them", c.From, c.To)
	case c.Every.length > 0 && (to-from)/c.Every.length.Microseconds() >= maxCutoffs:
		return s.Errorf(key+".every", "a cutoff every %s makes more than the limit of %s: take a longer step or a shorter span", c.Every, text.Count(maxCutoffs))
	}
	return nil
}

// Stepped reports whether the cutoffs come at a regular step.
func (c Cutoffs) Stepped() bool { return c.Every != Step{} }

// Span returns the first and the last moment that a cutoff may have.
func (s *Study) Span(sc Schedule, c Cutoffs) (from, to int64) {
	from, to = span.Always, span.Never
	if !c.From.IsZero() {
		from = sc.shifted(c.From.In(s.Zone()), s.Zone())
	}
	if !c.To.IsZero() {
		to = sc.shifted(c.To.In(s.Zone()), s.Zone())
	}
	return from, to
}

// Moments returns the rising cutoffs from c.From to c.To, shifted.
func (s *Study) Moments(sc Schedule, c Cutoffs) (cutoffs []int64) {
	zone := s.Zone()
	from, to := c.From.In(zone), c.To.In(zone)
	for n := 0; n == 0 || c.Stepped(); n++ {
		t := c.Every.after(from, n, zone)
		if t > to {
			break
		}
		cutoffs = append(cutoffs, sc.shifted(t, zone))
	}
	return slices.Compact(cutoffs)
}

func (sc Schedule) shifted(t int64, zone *time.Location) int64 {
	if sc.Shift == 0 {
		return t
	}
	return Step{length: sc.Shift.D()}.after(t, 1, zone)
}
