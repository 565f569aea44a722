package synth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"
	"pgregory.net/rapid"
)

// A collector keeps a source's events in place of writing them.
type collector struct {
	source
	rowWriter
	events []event
}

func (c *collector) write(_ rowWriter, e *event) { c.events = append(c.events, *e) }
func (c *collector) EndRow() error               { return nil }

func eventsOf(t rapid.TB, kind string, o Options) []event {
	s, err := open(kind, o)
	if err != nil {
		t.Fatal(err)
	}
	c := &collector{source: s}
	if err := stream(context.Background(), c, c, nil); err != nil {
		t.Fatal(err)
	}
	return c.events
}

func byArrival(a, b event) int { return cmp.Compare(a.arrival, b.arrival) }

// withoutArrivals returns what happened, in an order that no arrival decides.
func withoutArrivals(events []event) []event {
	events = slices.Clone(events)
	for i := range events {
		events[i].arrival = 0
	}
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(cmp.Compare(a.entity, b.entity), cmp.Compare(a.number, b.number))
	})
	return events
}

func TestAnySizeGivesThatManyRowsInArrivalOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom(Kinds()).Draw(t, "kind")
		o := Options{Events: rapid.IntRange(1, 3*slotEvents).Draw(t, "events"), Seed: rapid.IntRange(0, 99).Draw(t, "seed")}
		o.Entities = rapid.IntRange(0, o.Events).Draw(t, "entities")
		events := eventsOf(t, kind, o)
		if len(events) != o.Events || !slices.IsSortedFunc(events, byArrival) {
			t.Fatalf("%d rows, sorted: %v", len(events), slices.IsSortedFunc(events, byArrival))
		}
		for _, e := range events {
			if e.arrival < e.time && (kind != "fleet" || e.arrival < e.time-clockError) {
				t.Fatalf("%+v arrives before it happens", e)
			}
		}
		o.Upload = 1
		if again := eventsOf(t, kind, o); !slices.Equal(withoutArrivals(events), withoutArrivals(again)) {
			t.Fatal("another upload holds other events")
		}
	})
}

func TestTheSeedAndTheUploadDecideTheBytes(t *testing.T) {
	for _, kind := range Kinds() {
		write := func(seed, upload int) []byte {
			var b bytes.Buffer
			if err := Write(t.Context(), &b, "parquet", kind, Options{Events: 9000, Seed: seed, Upload: upload}); err != nil {
				t.Fatal(err)
			}
			return b.Bytes()
		}
		if first := write(1, 0); !bytes.Equal(first, write(1, 0)) || bytes.Equal(first, write(2, 0)) || bytes.Equal(first, write(1, 1)) {
			t.Errorf("%s: the bytes must follow from the seed and the upload, and change with each", kind)
		}
	}
}

func TestRecordsHoldTheSameRows(t *testing.T) {
	o := Options{Events: (1 << 16) + 1}
	records, err := Records("shop", o)
	if err != nil {
		t.Fatal(err)
	}
	var got, want []int64
	for _, r := range records {
		for _, at := range r.Column(r.Schema().FieldIndices("arrival_time")[0]).(*array.Timestamp).TimestampValues() {
			got = append(got, int64(at))
		}
	}
	for _, e := range eventsOf(t, "shop", o) {
		want = append(want, e.arrival)
	}
	if len(records) != 2 || !slices.Equal(got, want) {
		t.Errorf("%d records of %d rows differ from the %d events", len(records), len(got), len(want))
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAHugeLogStopsAtOnce(t *testing.T) {
	for _, kind := range Kinds() {
		huge := Options{Events: maxEvents, Entities: 100}
		if err := Write(t.Context(), fullDisk{}, "csv", kind, huge); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s on a full disk: %v", kind, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		huge.Progress = func(int64, int64) { cancel() }
		if err := Write(ctx, io.Discard, "csv", kind, huge); !errors.Is(err, context.Canceled) {
			t.Errorf("%s, cancelled: %v", kind, err)
		}
	}
}

// discard is the rowWriter that leaves only the cost of making events.
type discard struct{}

func (discard) Text(string)    {}
func (discard) Int(int64)      {}
func (discard) Number(float64) {}
func (discard) Time(int64)     {}
func (discard) Bool(bool)      {}
func (discard) EndRow() error  { return nil }

func BenchmarkMillionEvents(b *testing.B) {
	o := Options{Events: 1_000_000}
	for _, kind := range Kinds() {
		b.Run(kind+"/unwritten", func(b *testing.B) {
			for b.Loop() {
				s, _ := open(kind, o)
				if err := stream(b.Context(), s, discard{}, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(kind+"/parquet", func(b *testing.B) {
			for b.Loop() {
				if err := Write(b.Context(), io.Discard, "parquet", kind, o); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
