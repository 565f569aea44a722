package lake

import (
	"fmt"
	"os"
	"slices"
	"testing"
)

// vector.bin is CRoaring's bitmap of these rows, which needs each kind of container.
func vectorRows() Positions {
	rows := Positions{{3, 5}, {7, 8}}
	for row := int64(65_536); row < 131_072; row += 3 {
		rows = append(rows, Run{row, row + 1})
	}
	return append(rows, Run{200_000, 270_000}, Run{5<<32 + 1, 5<<32 + 2})
}

func TestVector(t *testing.T) {
	data, err := os.ReadFile("testdata/vector.bin")
	if err != nil {
		t.Fatal(err)
	}
	want := vectorRows()
	if got, err := parseVector(data, want.Count()); err != nil || !slices.Equal(runs(got), want) {
		t.Errorf("got other rows, or %v", err)
	}
	for size := 0; size < len(data); size += 97 {
		if _, err := parseVector(data[:size], want.Count()); err == nil {
			t.Errorf("its first %d bytes pass for all of it", size)
		}
	}
}

func TestZ85(t *testing.T) {
	// The example in ZeroMQ's RFC 32.
	if data, ok := decodeZ85("HelloWorld"); !ok || fmt.Sprintf("%x", data) != "864fd26fb559f75b" {
		t.Errorf("got %x", data)
	}
	for _, text := range []string{"Hell", "Hell~", "#####"} {
		if _, ok := decodeZ85(text); ok {
			t.Errorf("%q was decoded", text)
		}
	}
}
