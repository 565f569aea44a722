package events

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/policies"
)

func TestATapePlaysWhatItTook(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	tape := &Tape{dir: t.TempDir(), origins: true}
	var want Chunk
	for range 150 {
		// Each frame has its own sizes of number, from none to the largest.
		size := func(most int) func() int64 {
			shift := 64 - r.IntN(most+1)
			return func() int64 { return int64(r.Uint64() >> shift) }
		}
		arrival, lag, key, partition, batch, row := size(64), size(64), size(31), size(31), size(64), size(63)
		var c Chunk
		for range r.IntN(5000) {
			e := policies.Event{Arrival: arrival(), Key: int32(key()), Partition: int32(partition()), Batch: batch(), NullKey: r.IntN(9) == 0}
			from := Origin{Row: row(), Side: policies.Side(r.IntN(2))}
			if e.Time = e.Arrival - lag(); r.IntN(50) == 0 {
				e.Time = eventlog.NoTime
			} else {
				want.add(e, from)
			}
			c.add(e, from)
		}
		if err := tape.Take(nil, &c); err != nil {
			t.Fatal(err)
		}
	}
	if tape.shelf == nil || tape.Len() != int64(len(want.Events)) {
		t.Fatalf("the tape has %d of %d events, and its file is %v", tape.Len(), len(want.Events), tape.shelf)
	}
	played := 0
	err := tape.Play(t.Context(), func(c *Chunk) error {
		for i, e := range c.Events {
			hasValue := !math.IsNaN(e.Value)
			if e.Value = 0; hasValue || e != want.Events[played] || c.Origins[i] != want.Origins[played] {
				t.Fatalf("event %d is %+v from %+v, want %+v from %+v", played, e, c.Origins[i], want.Events[played], want.Origins[played])
			}
			played++
		}
		return nil
	})
	if err != nil || played != len(want.Events) || tape.Close() != nil {
		t.Errorf("played %d of %d events: %v", played, len(want.Events), err)
	}
}

func BenchmarkTape(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	var c Chunk
	for i := range int64(chunkSize) {
		c.add(policies.Event{Arrival: 50_000 * i, Time: 50_000*i - r.Int64N(60e6), Key: r.Int32N(200)}, Origin{})
	}
	tape := &Tape{}
	b.Run("take", func(b *testing.B) {
		for b.Loop() {
			tape.tail = tape.tail[:0]
			if err := tape.Take(nil, &c); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("play", func(b *testing.B) {
		p := tape.player()
		for b.Loop() {
			p.from = bytes.NewReader(tape.tail)
			if _, err := p.next(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
