package report

import (
	"strings"
	"testing"

	"github.com/latelab/latelab/internal/testenv/browser"
	"github.com/latelab/latelab/results"
)

func TestAuditedValuesSortAsNumbers(t *testing.T) {
	f := results.AuditedFeature{Examples: []results.AuditedExample{{Production: "10012", Nearest: "9.5", Truth: "DE"}}}
	row := auditView{&results.Audit{}}.exampleTable(f).Rows[0]
	if row[3].Value != 10012 || !row[4].Numeric || row[5].Numeric {
		t.Errorf("the cells are %+v", row)
	}
}

func TestAuditPageInABrowser(t *testing.T) {
	ctx := browser.Tab(t)
	const name = `"'><script>console.error(1)</script>`
	nearest := results.AuditedPipeline{Policy: "dropped", WatermarkS: 3600, MatchShare: 0.6, Shares: []float64{1, 1, 0.2}}
	audit := &results.Audit{
		Name: name, Rows: 500, Verdict: results.AuditDiffers, Nearest: nearest,
		Pipelines: []results.AuditedPipeline{{Policy: "kept", Shares: []float64{0, 0, 0}}, nearest},
		Features: []results.AuditedFeature{
			{Feature: "a", MatchShare: 1, Verdict: "matches"}, {Feature: "b", MatchShare: 1, Verdict: "matches"},
			{Feature: name, MatchShare: 0.2, AnyShare: 0.2, Verdict: "unexplained", Examples: []results.AuditedExample{{Entity: name, Production: name}}},
		},
	}
	shown := openPage(ctx, t, func(dir, command string) error { return WriteAudit(dir, audit, command) })
	for _, want := range []string{name + " is wrong in", "nearest pipeline is dropped at 1 h", "Rows in which " + name} {
		if !strings.Contains(shown, want) {
			t.Errorf("the page does not say %q", want)
		}
	}
}
