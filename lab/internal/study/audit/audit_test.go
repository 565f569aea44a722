package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study/dataset/datasettest"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/results"
)

const (
	entities = 12
	keys     = "features: {n: {agg: count}}\nwindow: 1m\npolicies: [dropped]\nwatermarks: [0, 2m]\nschedules: {s: {test: {from: 1970-01-01T00:03, to: 1970-01-01T00:03, every: 1m}}}"
)

// audited has entity k send k + 1 events in time, and one more that only the longer watermark waits for.
// Production logs the rows of the first so many entities.
func audited(t *testing.T, rows int, logged func(inTime int) int) *results.Audit {
	t.Helper()
	log, table := "who,t,a\nlast,900,900\n", "who,cutoff,n\n"
	for k := range entities {
		log += strings.Repeat(fmt.Sprintf("e%d,10,11\n", k), k+1) + fmt.Sprintf("e%d,70,200\n", k)
		if k < rows {
			table += fmt.Sprintf("e%d,1970-01-01T00:03:00Z,%d\n", k, logged(k+1))
		}
	}
	r, err := runner.Load(t.Context(), runner.Options{Options: datasettest.Options(t, keys, log, 0)})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	served, err := eventlog.Open(t.Context(), []string{"-"}, eventlog.Options{Stdin: strings.NewReader(table)})
	if err != nil {
		t.Fatal(err)
	}
	defer served.Close() //nolint:errcheck // only read
	a, err := Run(t.Context(), r, nil, served, Options{Tolerance: 1e-6, MinMatch: 0.99})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestTheNearestPipelineIsFound(t *testing.T) {
	for late, watermark := range []float64{0, 120} {
		if a := audited(t, entities, func(n int) int { return n + late }); !a.Matches || a.Nearest.WatermarkS != watermark {
			t.Errorf("with %d late events, the verdict is %s, and the nearest %+v", late, a.Verdict, a.Nearest)
		}
	}
}

func TestAFaultIsNamed(t *testing.T) {
	a := audited(t, entities, func(n int) int { return 100 * n })
	if p := a.Features[0].Pattern; a.Verdict != results.AuditDiffers || p == nil || p.Kind != "factor" || p.Value != 100 {
		t.Errorf("the verdict is %s, with the pattern %+v", a.Verdict, p)
	}
}

func TestTooFewRowsCannotVouch(t *testing.T) {
	if a := audited(t, entities/2-1, func(n int) int { return n }); a.Matches || a.Verdict != results.AuditCannotTell {
		t.Errorf("the verdict is %s", a.Verdict)
	}
}
