package report

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/report/internal/chart"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
)

func fullRun() madeUp {
	return madeUp{watermarks: []time.Duration{0, 100 * time.Minute, 6 * time.Hour}, policies: []string{"kept", "dropped", "corrected", "flink"}, budget: results.Budget{MaxLoss: new(0.002)}}
}

func TestRunPageHasItsSectionsInOrder(t *testing.T) {
	var titles []string
	for _, s := range newRunView(fullRun().run(), onPage).page().Sections {
		titles = append(titles, s.Title)
	}
	want := []string{"", "Settings", "Remedies", "Cost against watermark", "Who pays, and when", "Spread over seeds", "What goes wrong", "The delays", "Wait against cost", "Every pipeline", "Method"}
	if !slices.Equal(titles, want) {
		t.Errorf("got %q", titles)
	}
}

func TestRunTextSaysWhatTheRunHolds(t *testing.T) {
	lonely := madeUp{watermarks: []time.Duration{0}, policies: []string{"kept"}, unlabelled: true}
	for _, c := range []struct {
		run                madeUp
		terminal, markdown []string
	}{
		{fullRun(),
			[]string{"heavy (simulated): 2,000 test rows, average precision 0.54 on true features", "dropped 0 7.2% 288 14.4% -0.00288 -0.00413 to -0.00163",
				"kept 1 h 40 min 0.25% 10 0.5% -0.00010 ~ -0.00024 to +0.00004", "Use kept or corrected at watermark 0", "ofHours(6)", "islands 0 6 h 0 6 h"},
			[]string{"> **Use kept or corrected", "| heavy (simulated) | kept → dropped | 0 | **-0.00268** |", "| logged arrivals | corrected | 0 | 0.6% | 0.15% |",
				"| logged arrivals | flink | 0 | 10 min | 1.94 h | 2.5 h | 412 |", "| spend | 9.6% | 0.64% | -7.68 | 8.45 | -0.00128 |", "| median true orders | 7 | 2 | 3 |",
				"| heavy (simulated) | flink | 0 | 19.2% | 19.2% | 32% | 2025-10-01 |", "- The log has 3 arrivals before their events.", "latelab run study.yaml"}},
		{lonely, []string{"policy watermark missing, last 24 h rows differ share 95% interval kept 0 0.1% 4 0.2% 0.18% to 0.22%"}, []string{"missing, ever"}},
	} {
		var terminal, markdown strings.Builder
		if err := errors.Join(Terminal{W: &terminal}.Run(c.run.run()), Markdown(&markdown, c.run.run())); err != nil {
			t.Fatal(err)
		}
		for got, wants := range map[string][]string{terminal.String(): c.terminal, markdown.String(): c.markdown} {
			for _, want := range wants {
				if !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
					t.Errorf("no %q in\n%s", want, got)
				}
			}
			if strings.Contains(got, "NaN") {
				t.Errorf("NaN in\n%s", got)
			}
		}
	}
}

func TestEveryRunPlotSaysWhatItRestsOn(t *testing.T) {
	for _, budget := range []results.Budget{{}, {MaxLoss: new(1.0), MaxDiffer: new(1.0), MaxWaitS: new(1.0)}} {
		m := fullRun()
		m.budget = budget
		names := map[string]bool{}
		for _, c := range newRunView(m.run(), onPage).page().Charts() {
			if svg := string(c.SVG(chart.Wide, true)); !strings.Contains(svg, "simulated") || names[c.Name] {
				t.Errorf("%s does not say simulated, or is drawn twice", c.Name)
			}
			names[c.Name] = true
		}
	}
}

func TestRunPlotsHoldTheRunsFigures(t *testing.T) {
	v := newRunView(fullRun().run(), onPage)
	for _, c := range []struct {
		figure        page.Block
		panel, series int
		want          string
	}{
		{v.metricChart(), 1, 1, "dropped [0 1 2] [-0.00288 -0.00144 -0.000576] [-0.004132 -0.002116 -0.0009064]"},
		{v.differChart(), 0, 0, "kept [0 1 2] [0.002 0.001 0.0004] [0.0018 0.0009 0.00036]"},
		{v.missingCharts()[0], 0, 0, "kept [0 1 2] [0.001 0.0005 0.0002] [NaN NaN NaN]"},
		{v.waitChart(), 0, 3, "flink [600 6600 2.22e+04] [-0.00192 -0.00096 -0.000384] [-0.002788 -0.001444 -0.0006376]"},
		{v.budgetCharts(v.verdict.Decision)[0], 0, 5, "chosen [2] [0.001444] [NaN]"},
		{v.remedyChart(*v.verdict.Subject), 0, 0, " [0.00384] [0] [0.002204]"},
	} {
		s := c.figure.(page.Figure).Panels[c.panel].Series[c.series]
		if got := fmt.Sprintf("%s %.4g %.4g %.4g", s.Name, s.X, s.Y, s.Low); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestRunPageNamesTheCostliestSource(t *testing.T) {
	m := fullRun()
	m.sources = []string{"orders", "clicks"}
	v := newRunView(m.run(), onPage)
	if got := strings.Join(v.verdict.Reasons, " "); !strings.Contains(got, "the lateness of clicks costs most") {
		t.Errorf("the verdict says %s", got)
	}
	if got := v.sourceSection()[0].(page.Figure).Y.Categories; !slices.Equal(got, []string{"as served", "orders put right", "clicks put right"}) {
		t.Errorf("the bars are %q", got)
	}
}

func TestDelayShapes(t *testing.T) {
	inf, run := math.Inf(1), fullRun().run()
	run.Delays = nil
	for _, b := range [][3]float64{{-inf, 0, 0.01}, {0, 1e-6, 0.04}, {1, 2, 0.5}, {4, 8, 0.25}, {inf, inf, 0.2}} {
		run.Delays = append(run.Delays, results.DelayBin{Delays: "d", FromS: b[0], ToS: b[1], Share: b[2]})
	}
	s := newRunView(run, onPage).delayShapes()[0]
	got := fmt.Sprint(s.negative, s.zero, s.lost, " ") + fmt.Sprint(s.histogram()) + fmt.Sprint(s.tail())
	if want := "0.01 0.04 0.2 [1 2 4 8] [0.5 0 0.25][8 4 2 1] [0.2 0.45 0.45 0.95]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// BenchmarkWrite draws the page and the plots of a run a little larger than the retail study.
func BenchmarkWrite(b *testing.B) {
	m := fullRun()
	m.watermarks = thirtyWatermarks()[:6]
	run, dir := m.run(), b.TempDir()
	for b.Loop() {
		if err := Write(dir, run); err != nil {
			b.Fatal(err)
		}
	}
}
