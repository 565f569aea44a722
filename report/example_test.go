package report_test

import (
	"log"
	"os"

	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

func Example() {
	run, err := results.Read("../results/testdata/format1") // a folder that latelab run wrote
	if err != nil {
		log.Fatal(err)
	}
	differences, err := run.CompareNamed("kept@0", "dropped")
	if err != nil {
		log.Fatal(err)
	}
	if err := (report.Terminal{W: os.Stdout}).Comparison(&results.Comparison{From: run, To: run, Differences: differences}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// delays           policy          watermark    metric     95% interval  rows that differ (points)    95% interval
	// logged arrivals  kept → dropped          0  -0.00245  ~ -0.00673 to 0                      +2.95  +1.56 to +5.54
	//
	// The second pipeline minus the first, in average precision and in percentage points of the rows. Intervals are paired. ~ marks a change that cannot be told from zero.
}
