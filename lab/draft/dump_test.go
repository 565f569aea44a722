package draft_test

import (
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/latelab/latelab/lab/draft"
	"github.com/latelab/latelab/lab/eventlog"
)

func TestEachKindOfDump(t *testing.T) {
	const kcatColumns, spark = "column_5.device column_5.sent column_1 column_3 column_2", "value.device value.sent timestamp offset partition"
	for file, want := range map[string]string{
		"console.txt": spark, "spark.json": spark, "spark.parquet": spark,
		"kcat_commas.txt": kcatColumns, "kcat_spaces.txt": kcatColumns, "kcat_tabs.txt": kcatColumns,
		"kcat.jsonl":       "payload.device payload.sent ts offset partition",
		"kcat_headers.txt": "column_3.device column_3.sent column_1",
		"kinesis.json":     "Data.device Data.sent ApproximateArrivalTimestamp",
	} {
		log, err := eventlog.Open(t.Context(), []string{filepath.Join("..", "eventlog", "testdata", "dumps", file)}, eventlog.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		var s study
		if _, err := draft.Write(t.Context(), &text, log, draft.Options{}); err != nil || yaml.Unmarshal([]byte(text.String()), &s) != nil {
			t.Fatalf("%s: %v in\n%s", file, err, &text)
		}
		got := strings.TrimSpace(strings.Join([]string{s.Log.Entity, s.Log.EventTime, s.Log.ArrivalTime, s.Log.Offset, s.Log.Partition}, " "))
		if got != want || !strings.Contains(text.String(), "\n  - {kind: flink") {
			t.Errorf("%s: got %q, want %q and a Flink job, in\n%s", file, got, want, &text)
		}
		_ = log.Close()
	}
}
