package stream

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// Whatever a column is called, a job file gives the name back.
func FuzzJobFile(f *testing.F) {
	for _, seed := range []string{"device", "", "null", "~", "a: b", "# no", "007", " padded ", "[a, b]", "two\nlines", "*x", `"q"`, "key: [1,\n", "---"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		_, _ = parseJobFile([]byte(name), new(Config).Settings()) // it may refuse, but not panic
		if !utf8.ValidString(name) || len(name) > 1000 || strings.HasPrefix(name, policies.None) {
			return
		}
		path := filepath.Join(t.TempDir(), "job.yaml")
		tuning := results.Tuning{Job: policies.Job{Columns: policies.Columns{EventTime: name}}, Budget: results.StreamBudget{MaxLost: new(0.01)}}
		if err := new(Config).Save(path, &tuning); err != nil {
			t.Fatal(err)
		}
		if c, err := Configure(path, nil); err != nil || c.Job.EventTime != name {
			t.Errorf("%q came back as %+v: %v", name, c, err)
		}
	})
}
