package memory

import "testing"

func TestParse(t *testing.T) {
	for size, want := range map[string]uint64{"512MiB": 512 << 20, "2G": 2 << 30, "1.5 gi": 3 << 29, "2GB": 2e9, "4096": 4096, "much": 0, "-1G": 0} {
		if got, err := Parse(size); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s is %d, %v", size, got, err)
		}
	}
}
