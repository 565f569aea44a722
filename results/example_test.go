package results_test

import (
	"fmt"
	"log"

	"github.com/latelab/latelab/results"
)

func Example() {
	run, err := results.Read("testdata/format1") // a folder that latelab run wrote
	if err != nil {
		log.Fatal(err)
	}
	decision, err := run.Choose(results.Budget{MaxDiffer: new(0.1)}, "")
	if err != nil {
		log.Fatal(err)
	}
	for _, choice := range decision.Choices {
		for _, segment := range choice.Segments[:3] {
			fmt.Println(choice.Policy, segment.Segment, segment.Qualifies, segment.Watermark)
		}
	}
	// Output:
	// kept east true 0s
	// kept islands false 0s
	// kept north true 0s
	// dropped east true 0s
	// dropped islands false 24h0m0s
	// dropped north true 0s
}
