package lab_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/table"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/results"
)

// recordedStudy is of ten minutes of a topic's first two partitions, of which the recording states some facts.
func recordedStudy(t *testing.T, dir, facts, more string) *lab.Study {
	var file bytes.Buffer
	w := must(table.NewWriter(&file, "parquet", []table.Column{
		{Name: "timestamp", Kind: table.Time}, {Name: "timestamp_type"}, {Name: "topic"}, {Name: "partition", Kind: table.Int},
		{Name: "offset", Kind: table.Int}, {Name: "key"}, {Name: "at", Kind: table.Time},
	}))(t)
	w.SetMetadata(eventlog.TopicKey, `{"name":"t",`+facts+`}`)
	for i := range int64(600) {
		w.Time((1_772_000_000 + i) * 1e6)
		w.Text("LogAppendTime")
		w.Text("t")
		w.Int(i % 2)
		w.Int(i / 2)
		w.Text(fmt.Sprint(i % 2))
		w.Time((1_772_000_000 + i - i%7*i%5*6) * 1e6)
		must(0, w.EndRow())(t)
	}
	must(0, w.Close())(t)
	return write(t, dir, `
log: {path: t.parquet, entity: key, event_time: at, arrival_time: timestamp}
features: {events: {agg: count}}
schedules: {s: {test: {from: 2026-02-25T06:20:00Z, to: 2026-02-25T06:20:00Z}, answer: wait}}
policies: [flink]
window: 10s
watermarks: [2s]
`+more, "t.parquet", file.String())
}

func TestAnEmptyPartitionStallsAStudyAsItDoesAReplay(t *testing.T) {
	for partitions, stalls := range map[int]bool{2: false, 3: true} {
		dir := t.TempDir()
		s := recordedStudy(t, dir, fmt.Sprint(`"partitions":`, partitions), "")
		log := must(eventlog.Open(t.Context(), []string{filepath.Join(dir, "t.parquet")}, eventlog.Options{}))(t)
		o := must(stream.Configure("", map[string]string{"engine": "flink", "key": "key", "window": "tumbling:10s", "watermark": "2s"}))(t).Options
		replayed := must(stream.Replay(t.Context(), log, o))(t).Jobs[0].Windows.Stall.Stalled
		if studied := verified(t, s, lab.Options{}).Summary[0].Stalled; studied > 0 != stalls || replayed > 0 != stalls {
			t.Errorf("with %d partitions, %v of a study's results stall, and %d of a replay's", partitions, studied, replayed)
		}
		sameOnCluster(t, s, lab.Options{}, newMockCluster(1))
	}
}

func TestAStudyDoesNotTakeTheArrivalsOfAnIncompleteCopy(t *testing.T) {
	for facts, words := range map[string]string{`"compacted":true`: "the topic is compacted", `"incomplete":["the copy was cut short"]`: "the copy was cut short"} {
		_, err := recordedStudy(t, t.TempDir(), `"partitions":2,`+facts, "").Run(t.Context(), lab.Options{})
		refused(t, err, words)
		run := must(recordedStudy(t, t.TempDir(), `"partitions":2,`+facts, "delays: {d: {exponential: {mean: 1s}}}\nseeds: 1").Run(t.Context(), lab.Options{}))(t)
		if !doubted(run.Doubts, results.WarnIncompleteCopy.Code) {
			t.Errorf("with simulated delays, the warnings are %v", run.Doubts)
		}
	}
}
