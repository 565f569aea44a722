package draft_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab/draft"
	"github.com/latelab/latelab/lab/eventlog"
)

func TestTheEventTimeIsTheEarliestThatCanBeIts(t *testing.T) {
	// In each row, 1 is the event, 2 its sending, 3 its arrival, 4 the start of its session, 5 a year before it and 6 its second.
	const kcat = `{"topic":"a","partition":0,"offset":%[7]d,"tstype":"logappend","ts":%[3]d,`
	for row, want := range map[string]string{
		`{"receivedAt":%[3]d,"sentAt":%[2]d,"timestamp":%[1]d}`:                       "timestamp",
		`{"receivedAt":%[3]d,"sentAt":%[2]d,"session_start":%[4]d,"created":%[5]d}`:   "sentAt",
		`{"received":%[3]d,"sent":%[1]d,"time":%[6]d}`:                                "sent",
		kcat + `"headers":["ce_time","%[1]d"],"payload":"{\"n\":1}"}`:                 "headers.ce_time",
		kcat + `"headers":["sent","%[2]d"],"payload":"{\"at\":%[1]d}"}`:               "payload.at",
		kcat + `"headers":["received","%[3]d"],"payload":"{\"n\":1}"}`:                "ts",
		`{"messageId":"m%[7]d","publishTime":%[3]d,"attributes":{"ce-time":"%[1]d"}}`: "attributes.ce-time",
		`{"received":%[3]d,"at":{"seconds":%[8]d,"nanos":5000000},"user":"u%[7]d"}`:   "at",
	} {
		var lines strings.Builder
		for i := range 200 {
			at := 1_800_000_000_123 + 10_007*i
			sent := at + 50 + i%9*i%5*4000
			fmt.Fprintf(&lines, row+"\n", at, sent, sent+80+i%3, at-i%20*10_007-500, at-31_536_000_000, at/1000*1000, i, at/1000)
		}
		log, err := eventlog.Open(t.Context(), []string{"-"}, eventlog.Options{Stdin: strings.NewReader(lines.String())})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := draft.EventTime(t.Context(), log); got != want || log.Close() != nil {
			t.Errorf("%s: got %q, %v", row, got, err)
		}
	}
}
