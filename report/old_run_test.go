package report_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

func TestAnOldRunShowsTheCostOfNotWaiting(t *testing.T) {
	run, err := results.Read("../results/testdata/format1-sources")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := report.Write(dir, run); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	if err != nil {
		t.Fatal(err)
	}
	// Each of the two pipelines gets no row wrong if it waits, and all if it cannot.
	table := regexp.MustCompile(`(?s)If the answer cannot wait.*?</table>`).FindString(string(page))
	if strings.Count(table, ">100%<") != 2 {
		t.Errorf("the table is %q", table)
	}
}
