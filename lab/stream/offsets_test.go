package stream_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/policies"
)

// createTimeDump returns a topic of 12 partitions, dumped one after the other. Its
// producers stamp each record when it happens, and one in twenty is then held up. The
// record at fast, if there is one, is stamped 10 minutes ahead.
func createTimeDump(seed uint64, fast int) []string {
	type record struct{ time, arrival, partition int64 }
	r := rand.New(rand.NewPCG(seed, 15))
	records := make([]record, 30_000)
	for i := range records {
		t, lag := 1_750_000_000_000+60*int64(i), 50*math.Exp(r.NormFloat64()/2)
		if r.IntN(20) == 0 {
			lag += 30_000 * r.ExpFloat64()
		}
		records[i] = record{t, t + int64(lag), r.Int64N(12)}
		if i == fast {
			records[i].time += 600_000
		}
	}
	slices.SortStableFunc(records, func(a, b record) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.arrival, b.arrival))
	})
	lines := []string{"partition,offset,ts,happened,truly_arrived"}
	var offsets [12]int
	for _, e := range records {
		lines = append(lines, fmt.Sprintf("%d,%d,%d,%d,%d", e.partition, offsets[e.partition], e.time+20, e.time, e.arrival))
		offsets[e.partition]++
	}
	return lines
}

func TestOffsetsGiveTheDropsOfTheTrueArrivals(t *testing.T) {
	job := policies.Job{Engine: "flink", Window: policies.Window{Size: time.Minute}, Watermark: 5 * time.Second, Interval: policies.DefaultInterval}
	for seed, fast := range []int{-1, -1, 9000} {
		log := openLines(t, eventlog.Options{}, createTimeDump(uint64(seed), fast))
		dropped := func(arrival, offset string) float64 {
			job.Columns = policies.Columns{EventTime: "happened", ArrivalTime: arrival, Offset: offset, Partition: "partition"}
			out, err := stream.Replay(t.Context(), log, stream.Options{Job: job})
			must(t, err)
			return float64(out.Jobs[0].Lost)
		}
		want, byStamps, byOffsets := dropped("truly_arrived", policies.None), dropped("ts", policies.None), dropped("ts", "offset")
		t.Logf("seed %d: %v dropped by true arrivals, %v by offsets, %v by stamps alone", seed, want, byOffsets, byStamps)
		if want < 300 || byStamps > 0 || math.Abs(byOffsets/want-1) > 0.05 {
			t.Errorf("seed %d: that is not within 5%%", seed)
		}
	}
}
