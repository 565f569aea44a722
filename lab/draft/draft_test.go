package draft_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/draft"
	"github.com/latelab/latelab/lab/eventlog"
)

func Example() {
	csv := "meter,sent,received,power\n"
	for i := range 1000 {
		sent := 1_800_000_000 + 20*i
		csv += fmt.Sprintf("m%d,%d,%d,%d.5\n", i%3, sent, sent+1+i%7*i%11, i%9)
	}
	ctx := context.Background()
	log, err := eventlog.Open(ctx, []string{"-"}, eventlog.Options{Stdin: strings.NewReader(csv)})
	if err == nil {
		defer func() { _ = log.Close() }()
		_, err = draft.Write(ctx, os.Stdout, log, draft.Options{Paths: []string{"meters.csv"}, Entity: "meter"})
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// # A first study of 1,000 events over 5.55 h, drafted by latelab init.
	// # It runs as it is. Check each guess, and put in your pipeline's own features and window.
	// name: meters
	// log:
	//   path: meters.csv
	//   entity: meter                # 3 entities
	//   event_time: sent             # guess
	//   arrival_time: received       # guess: median lag 5 s, 99th percentile 11 s, longest 11 s
	// features:                      # guess: the shorter a feature's reach, the more a late event hurts
	//   events_5m: {agg: count, over: 5m}
	//   events_30m: {agg: count, over: 30m}
	//   mean_power_30m: {agg: mean, of: power, over: 30m}
	//   silence: {agg: since_last, in: 1m, age_at: request}
	// schedules:                     # guess: 298 cutoffs, clear of both edges of the log
	//   regular:
	//     test: {from: 2027-01-15T08:31:00Z, to: 2027-01-15T13:28:00Z, every: 1m}
	//     answer: on_time            # an answer cannot wait for late events; say wait if yours can
	// policies: [kept, dropped]      # for an engine's own settings, add one, such as {kind: flink}
	// window: 1m                     # guess: an event is dropped once its window of this length has closed
	// watermarks: [0, 5s, 10s, 30s]  # guess: from no wait to one that nearly every event meets
}

type study struct {
	Log struct {
		Entity, Unit, Separator, Offset, Partition string
		EventTime                                  string `yaml:"event_time"`
		ArrivalTime                                string `yaml:"arrival_time"`
		FixClocks                                  string `yaml:"fix_clocks"`
		MissingArrival                             string `yaml:"missing_arrival"`
	}
	Features  map[string]struct{ Of, Over string }
	Schedules map[string]struct {
		Test struct{ From, To time.Time }
	}
	Delays     map[string]yaml.Node
	Watermarks []string
}

const start = 1_800_000_000

// drafted writes 600 rows, one every 10 s, and reads back their study. A row
// gets its number, its time and its arrival.
func drafted(t *testing.T, header string, row func(i, t, a int) string, o draft.Options) (s study, err error) {
	r := rand.New(rand.NewPCG(1, 2))
	csv := header + "\n"
	for i := range 600 {
		csv += row(i, start+10*i-int(20*r.ExpFloat64()), start+10*i) + "\n"
	}
	o.Reading.Stdin = strings.NewReader(csv)
	log, err := eventlog.Open(t.Context(), []string{"-"}, o.Reading)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	var text strings.Builder
	if _, err := draft.Write(t.Context(), &text, log, o); err != nil {
		return s, err
	}
	return s, yaml.Unmarshal([]byte(text.String()), &s)
}

func stamp(seconds int) string { return span.Stamp(int64(seconds) * 1e6) }

func TestGuesses(t *testing.T) {
	plain := func(i, t, a int) string { return fmt.Sprint("k", i%5, ",", t, ",", a) }
	for _, c := range []struct {
		header string
		row    func(i, t, a int) string
		want   string // entity, event time, arrival time, and whatever else is set
		draft.Options
	}{
		{header: "wer,eins,zwei", row: plain, want: "wer eins zwei"},
		{header: "wer,zwei,eins", row: func(i, t, a int) string { return plain(i, a, t) }, want: "wer eins zwei"},
		{header: "wer,eins,zwei", row: plain, want: "zwei simulated", Options: draft.Options{Entity: draft.None, EventTime: "ZWEI", ArrivalTime: draft.None}},
		{header: "gender,onset,report", row: plain, want: "onset report"},
		{header: "vendor,pickup,dropoff", row: plain, want: "vendor pickup simulated"},
		{header: `"a: #b",null,"{c}"`, row: plain, want: "a: #b null {c}"},
		{header: "k;t;a", row: func(i, t, a int) string { return strings.ReplaceAll(plain(i, t, a), ",", ";") }, want: "k t a ;",
			Options: draft.Options{ArrivalTime: "a", Reading: eventlog.Options{Separator: ";"}}},
		{header: "event_id,status,userId,signup_date,dt,eventTime,ingestedAt", want: "userId eventTime ingestedAt", row: func(i, t, a int) string {
			return fmt.Sprint(i, ",s", i%4, ",", 100+i%30, ",2020-01-1", i%9, ",", stamp(t)[:10], ",", stamp(t), ",", stamp(a))
		}},
		{header: "customer,invoice,day,ts", want: "customer ts invoice simulated", row: func(i, t, _ int) string {
			return fmt.Sprint("c", i/3%20, ",", i/3, ",", stamp(t)[:10], ",", stamp(t))
		}},
		{header: "device,device_t,cloud_t", want: "device device_t cloud_t", row: func(i, t, a int) string {
			return plain(i, t-map[int]int{0: 3600}[i%5], a)
		}},
		{header: "user,Date,Time", want: "user Date+Time simulated", row: func(i, t, _ int) string {
			return fmt.Sprint("u", i%5, ",", stamp(t)[:10], ",", stamp(t)[11:19])
		}},
		{header: "user,received_date,sent_date,received_time,sent_time", want: "user sent_date+sent_time received_date+received_time", row: func(i, t, a int) string {
			return fmt.Sprint("u", i%5, ",", stamp(a)[:10], ",", stamp(t)[:10], ",", stamp(a)[11:19], ",", stamp(t)[11:19])
		}},
		// A producer's stamp may repeat the event time, or come before a fast clock's.
		{header: "partition,offset,timestamp,user,t", want: "user t timestamp offset partition", row: func(i, t, _ int) string {
			return fmt.Sprint(i%3, ",", i/3, ",", t, ",u", i%5, ",", t)
		}},
		{header: "partition,offset,timestamp,user,value.at", want: "user value.at timestamp offset partition", row: func(i, t, _ int) string {
			return fmt.Sprint(i%3, ",", i/3, ",", t, ",u", i%5, ",", t+5)
		}},
		{header: "partition,offset,timestamp,key,value.expires_at", want: "key timestamp offset partition", row: func(i, t, _ int) string {
			return fmt.Sprint(i%3, ",", i/3, ",", t, ",u", i%5, ",", t+9000)
		}},
		{header: "partition,offset,timestamp,received,key,value.at", want: "key value.at received offset partition", row: func(i, t, a int) string {
			return fmt.Sprint(i%3, ",", i/3, ",", t, ",", a, ",u", i%5, ",", t)
		}},
		{header: "user,offset,sent,received", want: "user sent received", row: func(i, t, a int) string { // hours from UTC
			return fmt.Sprint("u", i%5, ",", i%5, ",", t, ",", a)
		}},
		{header: "device,sent,received", want: "device sent received skip", row: func(i, t, a int) string {
			return strings.TrimSuffix(plain(i, t, a), fmt.Sprint(start+100))
		}},
	} {
		s, err := drafted(t, c.header, c.row, c.Options)
		got := []string{s.Log.Entity, s.Log.EventTime, s.Log.ArrivalTime, s.Log.Unit, s.Log.FixClocks, s.Log.MissingArrival, s.Log.Separator, s.Log.Offset, s.Log.Partition}
		if s.Delays != nil {
			got = append(got, "simulated")
		}
		if got := strings.Join(slices.DeleteFunc(got, func(s string) bool { return s == "" }), " "); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.header, got, err, c.want)
		}
	}
}

func TestCutoffsKeepClearOfTheEdges(t *testing.T) {
	for _, stray := range []int{-1, 300} { // the row whose clock was reset
		s, err := drafted(t, "device,sent,received", func(i, t, a int) string {
			if i == stray {
				t = 946_684_800
			}
			return fmt.Sprint("d", i%5, ",", t, ",", a)
		}, draft.Options{})
		if err != nil {
			t.Fatal(err)
		}
		test := s.Schedules["regular"].Test
		for name, f := range s.Features {
			if over, _ := span.Parse(f.Over); test.From.Add(-over).Unix() < start {
				t.Errorf("%s is not full at %v", name, test.From)
			}
		}
		longest, _ := span.Parse(s.Watermarks[len(s.Watermarks)-1])
		if s.Watermarks[0] != "0" || longest < 2*time.Minute || test.To.Add(longest).Unix() > start+5990 || test.To.Sub(test.From) < 45*time.Minute {
			t.Errorf("cutoffs %v with watermarks %v", test, s.Watermarks)
		}
	}
}

func TestASteadyLagIsTakenAsItIsLogged(t *testing.T) {
	s, err := drafted(t, "plane,sent,received", func(i, t, a int) string { return fmt.Sprint("p", i%5, ",", t-map[int]int{0: 900}[i%5], ",", a) }, draft.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if longest, _ := span.Parse(s.Watermarks[len(s.Watermarks)-1]); longest < 10*time.Minute || s.Log.FixClocks != "" { // other lags average 20 s
		t.Errorf("got %v, and fix_clocks: %q", s.Watermarks, s.Log.FixClocks)
	}
}

func TestPlaceholdersChangeNoSpan(t *testing.T) {
	draftWith := func(placeholders bool) study {
		s, err := drafted(t, "device,sent,received", func(i, t, a int) string {
			row := fmt.Sprint("d", i%5, ",", t, ",", a)
			switch {
			case placeholders && i == 400:
				return fmt.Sprint(row, "\nd1,", t, ",253402214400")
			case placeholders && i < 300:
				return fmt.Sprint(row, "\nd1,0,", a)
			}
			return row
		}, draft.Options{Reading: eventlog.Options{EpochUnit: "s"}})
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	if diff := cmp.Diff(draftWith(false), draftWith(true)); diff != "" {
		t.Error(diff)
	}
}

func TestASnapshotLongerThanTheSample(t *testing.T) {
	s, err := drafted(t, "user,event_ts_ms,received", func(i, t, a int) string {
		row := fmt.Sprint("u", i%5, ",", t, ",", a)
		if i == 0 {
			return strings.Repeat(fmt.Sprint("u1,0,", a, "\n"), 150_000) + row
		}
		return row
	}, draft.Options{Reading: eventlog.Options{EpochUnit: "s"}})
	if err != nil || s.Log.EventTime != "event_ts_ms" || s.Log.ArrivalTime != "received" {
		t.Errorf("got %+v, %v", s.Log, err)
	}
}

func TestWeeklyDataIsCutOnItsOwnWeekday(t *testing.T) {
	const monday, week = 1_767_571_200, 7 * 86_400
	s, err := drafted(t, "onset,report", func(i, _, _ int) string { return stamp(monday+i/3*week) + "," + stamp(monday+(i/3+i%3)*week) }, draft.Options{})
	if from := s.Schedules["regular"].Test.From; err != nil || from.Weekday() != time.Monday || s.Watermarks[len(s.Watermarks)-1] != "14d" {
		t.Errorf("from %v with %v, %v", from, s.Watermarks, err)
	}
}

func TestWhatCannotBeGuessedIsAsked(t *testing.T) {
	for want, row := range map[string]string{"name one with --event-time": "a,b", "--date-order": "a,01/02/2026"} {
		if _, err := drafted(t, "x,y", func(_, _, _ int) string { return row }, draft.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
