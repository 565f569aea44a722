package feed_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/profile"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// untidyRows have wrong clocks, retries, missing times and placeholders, in order
// of arrival. No two arrive at once.
func untidyRows(r *rand.Rand) []string {
	const devices = 6
	var rows []string
	var seqs, offsets [devices]int
	for i := range 300 + r.IntN(900) {
		device, arrival := r.IntN(devices), 1.75e9+float64(i)/4
		lag := r.ExpFloat64() * []float64{0.3, 0.3, 0.3, 20}[r.IntN(4)] * float64(min(device, 1))
		t := fmt.Sprintf("%.3f", arrival-lag-[devices]float64{0: 1800, 1: -90}[device])
		switch r.IntN(100) {
		case 0:
			t = "0"
		case 1:
			t = ""
		case 2:
			seqs[device]--
		}
		partition := device % 3
		seqs[device]++
		offsets[partition]++
		rows = append(rows, fmt.Sprintf("%s,%.3f,d%d,%d,%d,%d,%d", t, arrival, device, seqs[device], partition, offsets[partition], r.IntN(50)))
	}
	return rows
}

// figures are all that three commands make of a log, but for their words.
type figures struct {
	Profile *results.Profile
	Doubts  []string
	Runs    []policies.Summary
	Reorder *results.Reordering
}

func figuresOf(t *testing.T, rows []string, seed uint64) (f figures) {
	log := open(t, "t,a,device,seq,partition,offset,amount\n"+strings.Join(rows, "\n")+"\n")
	fix, offset := seed%2 == 0, []string{policies.None, policies.None, "offset"}[seed%3]
	selection := eventlog.Selection{Where: []string{"", "amount > 4"}[seed/2%2]}
	var err error
	f.Profile, _, err = profile.Run(t.Context(), log, profile.Options{Columns: policies.Columns{EventTime: "t", ArrivalTime: "a", Key: "device", Partition: "partition", Offset: offset, Where: selection.Where}, FixClocks: fix})
	if err != nil {
		t.Fatal(err)
	}
	window := policies.Window{Size: 10 * time.Second}
	columns := policies.Columns{EventTime: "t", ArrivalTime: "a", Key: "device", Partition: "partition", Offset: offset, Where: selection.Where}
	job := policies.Job{Columns: columns, Value: "amount", FixClocks: fix, Window: window, Watermark: 2 * time.Second, Idle: 3 * time.Second}
	replayed, err := stream.Replay(t.Context(), log, stream.Options{Job: job, Compare: []policies.Job{job.On("flink"), job.On("spark"), job.On("kafka")}})
	if err != nil {
		t.Fatal(err)
	}
	f.Reorder, err = stream.Reorder(t.Context(), log, stream.ReorderOptions{Columns: columns, Seq: "seq", Hold: 100 * time.Second, Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	for _, j := range replayed.Jobs {
		f.Runs = append(f.Runs, *j.Windows)
	}
	f.Doubts = []string{codes(f.Profile.Doubts), codes(replayed.Doubts), codes(f.Reorder.Doubts)}
	return f
}

func TestShufflingTheRowsChangesNoFigure(t *testing.T) {
	// Sentences name rows.
	words := cmp.Options{
		cmpopts.IgnoreFields(results.Doubt{}, "Sentence"), cmpopts.IgnoreFields(results.Reordering{}, "Log", "Notes", "Doubts"),
		cmpopts.IgnoreUnexported(policies.ErrorSize{}), cmpopts.EquateNaNs(),
	}
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 3))
		rows := untidyRows(r)
		want := figuresOf(t, rows, seed)
		if len(want.Profile.Clocks) == 0 || want.Runs[2].Lost() == 0 || want.Reorder.Rejected == 0 {
			t.Fatalf("seed %d: the log is too tidy to show anything", seed)
		}
		rows = slices.Clone(rows)
		r.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		if diff := cmp.Diff(want, figuresOf(t, rows, seed), words); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
	}
}
