package spill

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

type pair struct{ key, value []byte }

func randomPairs(r *rand.Rand) []pair {
	pairs := make([]pair, r.IntN(4000))
	shared := bytes.Repeat([]byte("customer"), []int{0, 1, 3, 80}[r.IntN(4)])
	for i := range pairs {
		key := slices.Clone(shared)
		for range r.IntN(12) {
			key = append(key, []byte{0, 0, 1, 0xff}[r.IntN(4)])
		}
		pairs[i] = pair{key, fmt.Append(nil, i)}
		if r.IntN(1000) == 0 {
			pairs[i].value = append(pairs[i].value, make([]byte, 3*blockSize)...)
		}
	}
	return pairs
}

func TestSorterEqualsAStableSort(t *testing.T) {
	spilled := 0
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		pairs, s := randomPairs(r), NewSorter([]int64{80 << 10, 300 << 10, 1 << 30}[seed%3], t.TempDir())
		for _, p := range pairs {
			if err := s.Add(p.key, p.value); err != nil {
				t.Fatal(err)
			}
		}
		slices.SortStableFunc(pairs, func(a, b pair) int { return bytes.Compare(a.key, b.key) })
		for range 2 {
			reader, err := s.Read()
			if err != nil {
				t.Fatal(err)
			}
			for i, want := range pairs {
				if !reader.Next() || !bytes.Equal(reader.Key(), want.key) || !bytes.Equal(reader.Value(), want.value) {
					t.Fatalf("seed %d: record %d has the key %q, want %q (%v)", seed, i, reader.Key(), want.key, reader.Err())
				}
			}
			if reader.Next() || reader.Err() != nil {
				t.Fatalf("seed %d: too many records, or %v", seed, reader.Err())
			}
		}
		if s.runs != nil {
			spilled++
		}
		s.Close()
	}
	if spilled < 10 || spilled > 30 {
		t.Errorf("%d of 40 sorts spilled: both kinds should be tried", spilled)
	}
}

func TestIntsSortAsBytes(t *testing.T) {
	var last []byte
	for _, n := range []int64{math.MinInt64, -256, -1, 0, 1, 255, math.MaxInt64} {
		b := AppendInt(nil, n)
		if Int(b) != n || bytes.Compare(last, b) >= 0 {
			t.Errorf("%d is %x, after %x", n, b, last)
		}
		last = b
	}
}

func BenchmarkSort(b *testing.B) {
	const records = 1 << 20
	for name, memory := range map[string]int64{"memory": 1 << 30, "disk": 8 << 20} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s, r := NewSorter(memory, b.TempDir()), rand.New(rand.NewPCG(1, 1))
				var key, value [16]byte
				for i := range int64(records) {
					if err := s.Add(AppendInt(AppendInt(key[:0], r.Int64N(1<<44)), i), value[:]); err != nil {
						b.Fatal(err)
					}
				}
				reader, err := s.Read()
				if err != nil {
					b.Fatal(err)
				}
				for reader.Next() {
				}
				s.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/records, "ns/record")
		})
	}
}
