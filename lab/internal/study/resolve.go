package study

import (
	"cmp"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// Limits on a study's size, far above real use.
const (
	MaxSeeds      = 1000 // delay models draw from seeds that are 1000 apart
	MaxDraws      = 100_000
	maxFeatures   = 2000
	maxWatermarks = 1000
	maxPipelines  = 20_000
)

// Resolve checks the study as a whole and fills in its defaults. custom names
// the policies that a Go program supplies.
func (s *Study) Resolve(custom []string) error {
	for _, check := range []func() error{
		s.resolveFiles, s.resolveSources, s.resolveFeatures, s.resolveLabel, s.checkKeys, s.resolveModel, s.resolveMetric, s.resolveDelays,
		s.resolveOwnPolicies, func() error { return s.resolvePolicies(custom) }, s.resolveSchedules, s.checkRemedies, s.resolveWindow, s.resolveGrid,
	} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// Zone returns the study's time zone.
func (s *Study) Zone() *time.Location { return s.zone }

func (s *Study) resolveFiles() (err error) {
	s.TimeZone = cmp.Or(s.TimeZone, "UTC")
	if s.zone, err = span.Zone(s.TimeZone); err != nil {
		return s.Errorf("time_zone", "%w", err)
	}
	for i, file := range s.files() {
		file.Value.TimeZone = cmp.Or(file.Value.TimeZone, s.TimeZone)
		if key, err := file.Value.resolve(); err != nil {
			return s.Errorf(file.Name+"."+key, "%w", err)
		}
		if isLog := i < len(s.Logs()); !isLog && file.Value.Path == nil {
			return s.Errorf(file.Name, "the key path is missing: name the file")
		}
	}
	return nil
}

func (s *Study) resolveWindow() error {
	if s.Window != nil {
		return nil
	}
	s.Window = &Window{Size: Duration(span.Day)}
	sources := s.EventSources()
	for _, f := range s.Features {
		over, place := f.Value.Over, s.sourceOf(f.Value.Scope)
		policies := sources[place].Policies
		drops := slices.IndexFunc(policies, func(p Policy) bool { return p.Kind != "kept" && p.Builtin() })
		if drops < 0 || over == 0 || over >= s.Window.Size {
			continue
		}
		if s.Sources == nil || s.Sources[place].Value.Window == nil {
			return s.Errorf("features."+f.Name+".over", "%s is shorter than the default window of 1d, by which %s judges lateness: state the pipeline's window, as in window: %s",
				over, policies[drops].Name, over)
		}
	}
	return nil
}

func (s *Study) resolveGrid() error {

	s.Seeds, s.Draws = cmp.Or(s.Seeds, new(20)), cmp.Or(s.Draws, new(1000))
	slices.Sort(s.Watermarks)
	pipelines := 0
	for _, schedule := range s.Schedules {
		pipelines += len(s.Delays) * len(s.PoliciesOf(schedule.Value)) * len(s.Watermarks)
	}
	for _, limit := range []struct {
		key, what string
		n, most   int
	}{
		{"seeds", "seed", *s.Seeds, MaxSeeds}, {"draws", "draw", *s.Draws, MaxDraws}, {"features", "feature", len(s.Features), maxFeatures},
		{"watermarks", "watermark", len(s.Watermarks), maxWatermarks}, {"watermarks", "pipeline", pipelines, maxPipelines},
	} {
		if limit.n > limit.most {
			return s.Errorf(limit.key, "%s are more than the limit of %s: ask for fewer", text.Plural(limit.n, limit.what), text.Count(limit.most))
		}
	}
	for i := 1; i < len(s.Watermarks); i++ {
		if s.Watermarks[i] == s.Watermarks[i-1] {
			return s.Errorf("watermarks", "%s is listed twice: keep one", s.Watermarks[i])
		}
	}
	if s.Sources != nil && len(s.Watermarks) > 1 && !slices.ContainsFunc(s.EventSources(), EventSource.Swept) {
		return s.Errorf("watermarks", "every source states its own watermark, so these would all give one result: take watermark out of the source that is to be tried")
	}
	_, err := s.DeployedPipeline()
	return cmp.Or(err, s.checkBudget())
}

// DeployedPipeline returns the policy and the watermark that the study calls deployed, or nil.
func (s *Study) DeployedPipeline() (*results.Deployed, error) {
	if s.Deployed == "" {
		return nil, nil
	}
	var all []results.Pipeline
	for _, policy := range s.Policies {
		for _, watermark := range s.Watermarks {
			all = append(all, results.Pipeline{Policy: policy.Name, Watermark: watermark.D()})
		}
	}
	p, err := results.Named(all, s.Deployed)
	if err != nil {
		return nil, s.Errorf("deployed", "%w", err)
	}
	return &results.Deployed{Policy: p.Policy, WatermarkS: p.Watermark.Seconds()}, nil
}

// RedrawStated reports whether the file says what is redrawn.
func (s *Study) RedrawStated() bool { return s.Redraw != "" }

// Redrawn returns what is redrawn first of all: entity, day or a column.
func (s *Study) Redrawn() string { return cmp.Or(s.Redraw, "entity") }

// Reach returns how far before a cutoff any feature looks, or 0 if one looks at all history.
func (s *Study) Reach() (reach Duration) {
	for _, f := range s.Features {
		if f.Value.Expr == "" && f.Value.Over == 0 {
			return 0
		}
	}
	return s.LongestOver()
}

// LongestOver returns how far before a cutoff the earliest window starts, or 0 if no feature has one.
func (s *Study) LongestOver() (longest Duration) {
	for _, f := range s.Features {
		if f.Value.Over > 0 {
			longest = max(longest, f.Value.Over+f.Value.Ago)
		}
	}
	return longest
}

// RecentSpan returns the span before each cutoff that missing_recent covers, or 0.
func (s *Study) RecentSpan() Duration { return cmp.Or(s.Recent, s.LongestOver()) }

// Categories lists the columns by which test rows are split or redrawn, with their keys.
func (s *Study) Categories() (columns Ordered[string]) {
	for _, column := range s.Segment {
		columns = append(columns, Named[string]{column, "segment"})
	}
	if s.Redrawn() != "entity" && s.Redraw != "day" {
		columns = append(columns, Named[string]{s.Redraw, "redraw"})
	}
	return columns
}

// Pipeline names the pipeline whose parts are at these places in the study.
func (s *Study) Pipeline(schedule, delays, policy, watermark int) results.Pipeline {
	return results.Pipeline{Schedule: s.Schedules[schedule].Name, Delays: s.Delays[delays].Name, Policy: s.Policies[policy].Name, Watermark: s.Watermarks[watermark].D()}
}
