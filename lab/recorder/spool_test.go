package recorder

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/lab/eventlog"
)

// TestTimestampTypes makes its own records, as neither test broker can set their times.
func TestTimestampTypes(t *testing.T) {
	rows, err := newSpool("", false)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.close()
	for _, r := range []*kgo.Record{
		{Timestamp: time.UnixMilli(5)},
		{Timestamp: time.UnixMilli(6), Attrs: kgo.NewRecordAttrs(kgo.RecordAttrsOpts{TimestampType: 1})},
		{Timestamp: time.UnixMilli(-1)},
	} {
		if err := rows.end(r, time.Time{}); err != nil {
			t.Fatal(err)
		}
	}
	var file bytes.Buffer
	if err := rows.writeParquet(&file, eventlog.Topic{}); err != nil {
		t.Fatal(err)
	}
	type stamp struct {
		Micros int64  `parquet:"timestamp,optional,timestamp(microsecond)"`
		Type   string `parquet:"timestamp_type,optional"`
	}
	got, err := parquet.Read[stamp](bytes.NewReader(file.Bytes()), int64(file.Len()))
	if want := []stamp{{5000, "CreateTime"}, {6000, "LogAppendTime"}, {}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
