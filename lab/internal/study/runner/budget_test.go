package runner

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/lab/internal/study/dataset/datasettest"
)

// A key that cannot fit is refused with a size in which it does, on as many cores as that allows.
func TestALongKeyIsRefusedWithTheMemoryThatItNeeds(t *testing.T) {
	var log strings.Builder
	log.WriteString("who,t,a\n")
	for i := range 3000 {
		fmt.Fprintf(&log, "big,%d,%d\n", i, i+i%90)
		if i%10 == 0 {
			fmt.Fprintf(&log, "k%d,%d,%d\n", i%70, i, i)
		}
	}
	const rest = "\nwindow: 1m\nwatermarks: [0]\ndraws: 0\nschedules: {s: {test: {from: 1970-01-01T00:30, to: 1970-01-01T00:30}}}"
	refusal := regexp.MustCompile(`^"big" alone has 3,000 events, which cannot be split. They need about (.+) of memory, and there is 200 KiB`)
	var less uint64
	for _, features := range []string{"n: {agg: count}", "n: {agg: count, over: 1h}", "n: {agg: count}, m: {agg: mode, of: a}"} {
		o := Options{Options: datasettest.Options(t, "features: {"+features+"}"+rest, log.String(), 0)}
		o.Memory = memory.ForData(200 << 10)
		_, err := Load(t.Context(), o)
		advice := refusal.FindStringSubmatch(fmt.Sprint(err))
		if advice == nil {
			t.Fatalf("%s: got %v", features, err)
		}
		needed, err := memory.Parse(advice[1])
		if err != nil || needed <= less {
			t.Fatalf("%s needs %s, after %d for less work: %v", features, advice[1], less, err)
		}
		less = needed
		for times, cores := range map[float64]int{1: 1, 3: 2} {
			o.Memory = memory.ForData(times * float64(needed))
			r, err := Load(t.Context(), o)
			if err != nil {
				t.Fatalf("%s in %v × %s: %v", features, times, advice[1], err)
			}
			if r.Close(); r.Pool.Size() != cores {
				t.Errorf("%s in %v × %s takes %d cores", features, times, advice[1], r.Pool.Size())
			}
		}
	}
}
