package feed_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/results"
)

const second = 1_000_000

func open(t *testing.T, csv string) *eventlog.Log {
	t.Helper()
	log, err := eventlog.Open(t.Context(), []string{"-"}, eventlog.Options{Stdin: strings.NewReader(csv), EpochUnit: "s"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func source(t *testing.T, csv string, spec feed.Spec) *feed.Source {
	t.Helper()
	spec.TempDir = t.TempDir()
	s, err := feed.New(open(t, csv), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// An event is what a job was given of a row, in seconds.
type event struct {
	row, time, arrival int64
	text               string
}

type collector struct {
	column int
	events []event
}

func (c *collector) Close() error { return nil }

func (c *collector) Take(rows *feed.Rows) error {
	for i, t := range rows.Times {
		e := event{row: rows.Row(i), time: t / second}
		if rows.Arrivals != nil {
			e.arrival = rows.Arrivals[i] / second
		}
		if c.column != feed.None {
			e.text = rows.Columns[c.column].Cell(i).Text
		}
		c.events = append(c.events, e)
	}
	return nil
}

// run returns the events in order of arrival, each with its value in a column of text.
func run(t *testing.T, s *feed.Source, column int) ([]event, feed.Account) {
	t.Helper()
	c, account, err := feed.Run(t.Context(), s, func() (*collector, error) { return &collector{column: column}, nil })
	if err != nil {
		t.Fatal(err)
	}
	return c.events, account
}

func codes(doubts results.Doubts) string {
	var all []string
	for _, d := range doubts {
		all = append(all, d.Code)
	}
	return strings.Join(all, " ")
}

// A plainRow has -1 for a missing time.
type plainRow struct {
	event
	id, amount int
}

// plainly filters, drops repeats and sorts in memory.
func plainly(rows []plainRow, from, to int64) (events []event) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r plainRow) bool {
		return r.amount <= 1 || r.text == "" || r.time < 0 || r.arrival < from || r.arrival >= to
	})
	slices.SortStableFunc(rows, func(a, b plainRow) int { return cmp.Compare(a.arrival, b.arrival) })
	seen := map[int]bool{}
	for _, r := range rows {
		if !seen[r.id] {
			seen[r.id], events = true, append(events, r.event)
		}
	}
	return events
}

func TestFeedEqualsThePlainWay(t *testing.T) {
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows, csv := make([]plainRow, []int{3, 200, 20_000}[seed%3]), []byte("t,a,user,id,amount\n")
		cell := func(n int64) string { return strings.TrimPrefix(fmt.Sprint(n), "-1") }
		for i := range rows {
			row := plainRow{event{int64(i), r.Int64N(50) - 1, r.Int64N(500) - 1, []string{"", "ann", "bo", "cy"}[r.IntN(4)]}, r.IntN(2 * len(rows)), r.IntN(9)}
			if seed%2 == 0 { // in order of arrival, so that it is streamed
				row.arrival = int64(i * 500 / len(rows))
			}
			rows[i] = row
			csv = fmt.Appendf(csv, "%s,%s,%s,e%d,%d\n", cell(row.time), cell(row.arrival), row.text, row.id, row.amount)
		}
		s := source(t, string(csv), feed.Spec{
			EventTime: "t", ArrivalTime: "a", Entity: []string{"user"}, ID: "id", Memory: 300 << 10, Derive: []feed.Derived{{Name: "twice", Source: "2 * amount"}},
			Selection: eventlog.Selection{Where: "twice > 2", From: time.Unix(20, 0), To: time.Unix(480, 0)},
		})
		want := plainly(rows, 20, 480)
		for range 2 {
			got, account := run(t, s, s.Entity)
			accounted := account.Events
			for _, o := range account.LeftOut {
				accounted += o.Rows
			}
			if !slices.Equal(got, want) || accounted != int64(len(rows)) {
				t.Fatalf("seed %d: %d events, want %d; %d of %d rows are accounted for", seed, len(got), len(want), accounted, len(rows))
			}
		}
		scanned := &collector{column: s.Entity}
		slices.SortFunc(want, func(a, b event) int { return cmp.Compare(a.row, b.row) })
		if _, err := s.Scan(t.Context(), scanned.Take); err != nil || !slices.Equal(scanned.events, want) {
			t.Fatalf("seed %d: a scan gives %d events, want %d: %v", seed, len(scanned.events), len(want), err)
		}
	}
}

func TestKeysOfSeveralColumns(t *testing.T) {
	const csv = "t,a,b,\"a,b\"\n1,x,\"y,z\",one\n2,\"x,y\",z,two\n3,x,,\n4,,,\n"
	for list, want := range map[string][]string{
		"a,b":    {"one", "two", "", ""},
		"b, A":   {`"y,z",x`, `z,"x,y"`, ",x", ""},
		"a,b,a,": {"one,x", `two,"x,y"`, ",x", ""},
	} {
		s := source(t, csv, feed.Spec{EventTime: "t"})
		events, _ := run(t, s, s.Key("--key", list))
		for i, e := range events {
			if e.text != want[i] {
				t.Errorf("--key %q: row %d has the key %q, want %q", list, i, e.text, want[i])
			}
		}
	}
	if events, account := run(t, source(t, csv, feed.Spec{EventTime: "t", Entity: []string{"a", "b"}}), feed.None); len(events) != 2 || account.LeftOut[feed.NoEntity].Rows != 2 {
		t.Errorf("an entity needs all its columns, but %d rows have one", len(events))
	}
}

func TestATimeMayFallBackOnAnotherColumn(t *testing.T) {
	s := source(t, "after.t,before.t\n10,\n,20\n,\n", feed.Spec{EventTime: "t", Derive: []feed.Derived{{Name: "t", Source: `$env["after.t"] ?? $env["before.t"]`}}})
	if events, _ := run(t, s, feed.None); len(events) != 2 || events[0].time != 10 || events[1].time != 20 {
		t.Errorf("got %v", events)
	}
}

func TestRepeatsThatDiffer(t *testing.T) {
	for rows, want := range map[string]string{
		"1,5,e1,100,first try\n1,2,e1,100,second try\n": "",
		"1,5,e1,100,\n1,2,e1,40,\n":                     "repeats_differ",
		"1,5,e1,100,\n2,2,e1,100,\n":                    "repeats_differ",
	} {
		s := source(t, "t,a,id,amount,unused\n"+rows, feed.Spec{EventTime: "t", ArrivalTime: "a", ID: "id", Section: "log"})
		s.Named("features", "amount", eventlog.Number)
		if events, account := run(t, s, feed.None); len(events) != 1 || events[0].row != 1 || codes(account.Doubts) != want {
			t.Errorf("%q: got %v with %v", rows, events, account.Doubts)
		}
	}
}

func TestALongSnapshotDoesNotHideTheUnit(t *testing.T) {
	csv := "t,a\n" + strings.Repeat("0,1780000000000\n", 3000) + "1780000001000,1780000003000\n"
	log, err := eventlog.Open(t.Context(), []string{"-"}, eventlog.Options{Stdin: strings.NewReader(csv)})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close() //nolint:errcheck // only read
	s, err := feed.New(log, feed.Spec{EventTime: "t", ArrivalTime: "a", SkipPlaceholders: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if events, _ := run(t, s, feed.None); len(events) != 1 || events[0].time != 1_780_000_001 {
		t.Errorf("got %v", events)
	}
}

func TestPlaceholders(t *testing.T) {
	const now, end = 1_780_000_000, 253_402_214_400
	for name, c := range map[string]struct {
		rows   [][2]int64
		events int
		span   [2]int64 // of the arrivals
		doubts string
	}{
		"an arrival in 9999":      {[][2]int64{{now, now + 1}, {now, end}, {now + 5, now + 9}}, 2, [2]int64{now + 1, now + 9}, "placeholder_times"},
		"a snapshot of most rows": {[][2]int64{{0, now}, {0, now}, {0, now}, {0, now}, {now, now + 2}}, 1, [2]int64{now, now + 2}, "placeholder_times"},
		"wholly near 1970":        {[][2]int64{{0, 0}, {0, 60}, {-5, 300}}, 3, [2]int64{0, 300}, ""},
		"9999 beside 1970":        {[][2]int64{{0, 1}, {end, 60}, {7, 300}}, 2, [2]int64{1, 300}, "placeholder_times"},
		"ten years late":          {[][2]int64{{now - 10*365*86400, now}, {now, now + 1}}, 2, [2]int64{now, now + 1}, ""},
		"a log of forty years":    {[][2]int64{{0, 5e8}, {5e8, 1e9}, {1e9, 13e8}}, 3, [2]int64{5e8, 13e8}, ""},
	} {
		csv := "t,a\n"
		for _, row := range c.rows {
			csv += fmt.Sprint(row[0], ",", row[1], "\n")
		}
		events, account := run(t, source(t, csv, feed.Spec{EventTime: "t", ArrivalTime: "a", SkipPlaceholders: true}), feed.None)
		arrivals := [2]int64{account.Arrivals.First / second, account.Arrivals.Last / second}
		if len(events) != c.events || arrivals != c.span || codes(account.Doubts[len(account.Tally.Doubts):]) != c.doubts {
			t.Errorf("%s: %d events, arriving in %v, with %v", name, len(events), arrivals, account.Doubts)
		}
		if fed, _ := run(t, source(t, csv, feed.Spec{EventTime: "t", ArrivalTime: "a"}), feed.None); len(fed) != len(c.rows) {
			t.Errorf("%s: a job that takes placeholders gets %d rows", name, len(fed))
		}
	}
}
