package span

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestDurations(t *testing.T) {
	for _, c := range []struct {
		text           string
		want           time.Duration
		compact, words string
	}{
		{"0", 0, "0", "0"},
		{"250ms", 250 * time.Millisecond, "250ms", "250 ms"},
		{"0.1s", 100 * time.Millisecond, "100ms", "100 ms"},
		{"90s", 90 * time.Second, "1m30s", "90 s"},
		{"15 min", 15 * time.Minute, "15m", "15 min"},
		{"1h30m", 90 * time.Minute, "1h30m", "1.5 h"},
		{"2d", 48 * time.Hour, "48h", "48 h"},
		{"1w", 7 * Day, "7d", "7 d"},
		{"-12h", -12 * time.Hour, "-12h", "-12 h"},
	} {
		if d, err := Parse(c.text); err != nil || d != c.want || Compact(d) != c.compact || Words(d) != c.words {
			t.Errorf("%q reads as %v, %v, and is spelled %q and %q", c.text, d, err, Compact(d), Words(d))
		}
	}
	for text, want := range map[string]string{"": "not a duration", "15": "a unit", "1x": "not a duration", "1mo": "no fixed length", "0.1us": "microsecond", "999999d": "292 years"} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives the error %v, want one with %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range []string{"0", "1h30m", "-.5d", "106751d", "1 min 2 s", "99999999999999999999w"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if d, err := Parse(s); err == nil {
			if again, err := Parse(Compact(d)); err != nil || again != d || Words(d) == "" {
				t.Errorf("%q is %v, but its spelling %q is %v, %v", s, d, Compact(d), again, err)
			}
		}
	})
}

func TestAddSaturates(t *testing.T) {
	for _, c := range [][3]int64{{1, 2, 3}, {Never - 1, 2, Never}, {Always + 1, -2, Always}, {Never, -5, Never}, {Always, 5, Always}, {-5, Never, Never}} {
		if got := Add(c[0], c[1]); got != c[2] {
			t.Errorf("Add(%d, %d) = %d, want %d", c[0], c[1], got, c[2])
		}
	}
	if Round(1e30) != Never || Round(-1e30) != Always || Round(2.5) != 3 {
		t.Error("Round does not saturate or round")
	}
}

func TestDaysFollowTheCalendar(t *testing.T) {
	for _, c := range []struct{ zone, at, start, end string }{
		{"America/New_York", "2026-03-08T04:30:00Z", "2026-03-07T05:00:00Z", "2026-03-08T05:00:00Z"},
		{"America/New_York", "2026-03-08T05:00:00Z", "2026-03-08T05:00:00Z", "2026-03-09T04:00:00Z"},
		{"America/New_York", "2026-03-09T04:00:00Z", "2026-03-09T04:00:00Z", "2026-03-10T04:00:00Z"},
		{"America/Sao_Paulo", "2018-11-04T12:00:00Z", "2018-11-04T03:00:00Z", "2018-11-05T02:00:00Z"}, // no midnight
		{"America/Havana", "2025-11-02T05:30:00Z", "2025-11-02T04:00:00Z", "2025-11-03T05:00:00Z"},    // two of them
		{"Europe/Berlin", "2096-12-31T12:00:00Z", "2096-12-30T23:00:00Z", "2096-12-31T23:00:00Z"},     // past the zone's table
		{"UTC", "1969-12-31T23:59:59Z", "1969-12-31T00:00:00Z", "1970-01-01T00:00:00Z"},
	} {
		zone, _ := Zone(c.zone)
		at, _ := time.Parse(time.RFC3339, c.at)
		if start, end := (Grid{Size: Day, Zone: zone}).Cell(at.UnixMicro()); Stamp(start) != c.start || Stamp(end) != c.end {
			t.Errorf("in %s, the day of %s is %s to %s", c.zone, c.at, Stamp(start), Stamp(end))
		}
	}
}

func TestSearchEqualsBinarySearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		instants, at := rapid.SliceOf(rapid.Int64Range(0, 30)).Draw(t, "instants"), rapid.Int64Range(-1, 31).Draw(t, "at")
		slices.Sort(instants)
		if want, _ := slices.BinarySearch(instants, at); Search(instants, at) != want {
			t.Fatalf("got %d, want %d", Search(instants, at), want)
		}
	})
}
