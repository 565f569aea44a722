package lake

import "testing"

func TestEqualityDeletesApplyToOlderFilesOfTheirPartition(t *testing.T) {
	m := icebergManifests{data: []manifestEntry{{sequence: 5, partition: "north"}, {sequence: 2, partition: "south"}}}
	for _, c := range []struct {
		sequence  int64
		partition string
		applies   bool
	}{{5, "north", false}, {6, "north", true}, {6, "east", false}, {2, "", false}, {3, "", true}} {
		if got := m.mayDeleteRows(manifestEntry{sequence: c.sequence, partition: c.partition}); got != c.applies {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
