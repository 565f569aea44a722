package feed_test

import (
	"strings"
	"testing"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

func TestWordsAreToldFromNumbers(t *testing.T) {
	const csv = "town,zip,amount,day,empty\nOslo,0123,1,2026-03-01,\nRome,0456,oops,2026-03-02,\n7,0789,3,2026-03-03,\n"
	log, err := eventlog.Open(t.Context(), []string{"-"}, eventlog.Options{Stdin: strings.NewReader(csv)})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close() //nolint:errcheck // only read
	for name, want := range map[string]bool{"town": true, "day": true, "zip": false, "amount": false, "empty": false} {
		if got, err := feed.NewColumns(log, nil).HoldsWords(t.Context(), name); got != want || err != nil {
			t.Errorf("%s holds words: %t, %v", name, got, err)
		}
	}
}
