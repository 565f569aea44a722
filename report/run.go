package report

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/results"
)

// Write draws a run into dir, as report.html and the files of plots/.
func Write(dir string, run *results.Run) error {
	return newRunView(withoutFolders(run), onPage).page().Write(dir)
}

// Markdown writes a run's report for a pull request: without its longest
// tables, and with links to the files that [Write] puts in plots/.
func Markdown(w io.Writer, run *results.Run) error {
	return newRunView(withoutFolders(run), inMarkdown).page().Markdown(w)
}

// A runView is a run, arranged for showing.
type runView struct {
	*results.Run
	verdict    results.Verdict
	scenarios  []scenario
	watermarks []time.Duration // of all pipelines, rising
	styles     map[string]chart.Style
	changes    changeFormat
	medium     medium
}

// A medium is where a run is shown.
type medium int

const (
	onPage medium = iota
	inMarkdown
	onTerminal
)

// A scenario is the pipelines of one schedule under one delay model: one panel of a chart.
type scenario struct {
	title     string
	pipelines []results.Summary
}

func newRunView(run *results.Run, m medium) *runView {
	v := &runView{Run: run, verdict: run.Verdict(), medium: m}
	var policies []string
	var changes []float64
	for _, s := range run.Summary {
		if !slices.Contains(policies, s.Policy) {
			policies = append(policies, s.Policy)
		}
		i := slices.IndexFunc(v.scenarios, func(g scenario) bool { return g.holds(s.Pipeline) })
		if i < 0 {
			i, v.scenarios = len(v.scenarios), append(v.scenarios, scenario{title: v.scenarioTitle(s.Pipeline)})
		}
		v.scenarios[i].pipelines = append(v.scenarios[i].pipelines, s)
		v.watermarks = append(v.watermarks, s.Watermark)
		changes = append(changes, s.MetricChange, s.Change.Low, s.Change.High)
	}
	slices.Sort(v.watermarks)
	v.watermarks, v.styles, v.changes = slices.Compact(v.watermarks), chart.Styles(policies), formatFor(changes)
	return v
}

func (g scenario) holds(p results.Pipeline) bool {
	return g.pipelines[0].Schedule == p.Schedule && g.pipelines[0].Delays == p.Delays
}

// madeUp reports whether the study read one of latelab's synthetic logs.
func (v *runView) madeUp() bool {
	type log struct{ Builtin string }
	var study struct {
		Log     log
		Sources map[string]log
	}
	_ = json.Unmarshal(v.Study, &study) // a study that cannot be read names no such log
	logs := append(slices.Collect(maps.Values(study.Sources)), study.Log)
	return slices.ContainsFunc(logs, func(l log) bool { return l.Builtin != "" && l.Builtin != "retail" })
}

func (v *runView) labelled() bool { return v.Method.Metric != "" }

func (v *runView) anyPipeline(test func(results.Summary) bool) bool {
	return slices.ContainsFunc(v.Summary, test)
}

// focus is the pipeline that closer looks are taken at: the verdict's.
func (v *runView) focus() (results.Summary, bool) {
	if v.verdict.Subject == nil {
		return results.Summary{}, false
	}
	return *v.verdict.Subject, true
}

// delaysTitle names a delay model, and says whether it is simulated.
func delaysTitle(name string, simulated bool) string {
	switch {
	case simulated:
		return name + " (simulated)"
	case name == "logged":
		return "logged arrivals"
	}
	return name + " (logged)"
}

func (v *runView) delaysTitle(name string) string {
	return delaysTitle(name, v.anyPipeline(func(s results.Summary) bool { return s.Delays == name && s.Simulated }))
}

func (v *runView) scenarioTitle(p results.Pipeline) string {
	if len(v.Method.Schedules) > 1 {
		return p.Schedule + ", " + v.delaysTitle(p.Delays)
	}
	return v.delaysTitle(p.Delays)
}

func pipelineTitle(p results.Pipeline) string {
	return fmt.Sprintf("%s at %s", p.Policy, span.Exact(p.Watermark))
}

// unit names what travels together, and so goes missing together.
func (v *runView) unit() string {
	if v.Log.Units > 0 && int64(v.Log.Units) != v.Log.Events {
		return "units"
	}
	return "events"
}

// missing returns the missing share to headline. The share of all history
// shrinks as the history grows, so that inside the features' windows comes first.
func (v *runView) missing(f results.Figures) float64 {
	if v.Method.RecentS > 0 {
		return f.MissingRecent
	}
	return f.MissingShare
}

func (v *runView) missingTitle() string {
	if v.Method.RecentS > 0 {
		return "missing, last " + exactSeconds(v.Method.RecentS)
	}
	return "missing"
}

// waitsVary reports whether any result was sent at another time than its watermark says.
func (v *runView) waitsVary() bool {
	return v.anyPipeline(func(s results.Summary) bool {
		return s.Unsent > 0 || s.WaitMaxS > 0 && math.Abs(s.WaitMaxS-s.Watermark.Seconds()) > 1e-6
	})
}

// A changeFormat spells changes in the metric with one count of decimals, so that they line up.
type changeFormat int

// formatFor gives the largest of the values three figures.
func formatFor(values []float64) changeFormat {
	largest := 0.0
	for _, x := range values {
		if size := math.Abs(x); size > largest && !math.IsInf(x, 0) {
			largest = size
		}
	}
	return changeFormat(min(max(2-math.Floor(math.Log10(largest)), 0), 9))
}

func (f changeFormat) spell(x float64) string {
	switch {
	case x == 0:
		return "0"
	case math.Abs(x) < 0.5*math.Pow10(-int(f)) && f < 12: // keep one figure, or its sign would be a riddle
		return (f + 1).spell(x)
	case x > 0:
		return "+" + text.Fixed(x, int(f))
	}
	return text.Fixed(x, int(f))
}
