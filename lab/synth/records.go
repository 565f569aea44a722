package synth

import (
	"cmp"
	"context"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/lab/internal/table"
)

// Records returns a log of the named kind as Arrow records, all in memory.
func Records(kind string, o Options) (records []arrow.Record, err error) {
	s, err := open(kind, o)
	if err != nil {
		return nil, err
	}
	w := table.NewRecords(&records, s.columns())
	err = cmp.Or(stream(context.Background(), s, w, o.Progress), w.Close())
	return records, err
}
