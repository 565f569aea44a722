package settings

import (
	"cmp"
	"fmt"
	"time"

	"github.com/latelab/latelab/internal/span"
)

func (j job) step() time.Duration { return cmp.Or(j.Window.Slide, j.Window.Size) }

func (j job) hops() bool { return j.step() < j.Window.Size }

// epochOffset returns how long after the epoch's the windows start. There is no
// one such length for days in a zone whose clocks still change.
func (j job) epochOffset() (offset time.Duration, fixed bool) {
	if j.step() == 0 {
		return 0, true
	}
	offset = j.Window.Offset
	if j.Zone != nil && j.Window.Size%span.Day == 0 && j.step()%span.Day == 0 {
		// The year is fixed, so that a run's report is the same whenever it is drawn.
		start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).In(j.Zone)
		_, east := start.Zone()
		for week := range 52 {
			if _, later := start.AddDate(0, 0, 7*week).Zone(); later != east {
				return 0, false
			}
		}
		offset -= time.Duration(east) * time.Second
	}
	return (offset%j.step() + j.step()) % j.step(), true
}

// lacksZones is what an API lacks whose windows have only an offset.
func lacksZones(j job) string {
	if _, fixed := j.epochOffset(); fixed {
		return ""
	}
	return fmt.Sprintf("windows of days in %s, whose clocks change. Simulate days in UTC, or use flink-sql.", j.Zone)
}

// wholeUnits gives d in the longest unit that divides it, named as Java does.
func wholeUnits(d time.Duration) (int64, string) {
	for _, u := range []struct {
		length time.Duration
		name   string
	}{{span.Day, "Days"}, {time.Hour, "Hours"}, {time.Minute, "Minutes"}, {time.Second, "Seconds"}} {
		if d != 0 && d%u.length == 0 {
			return int64(d / u.length), u.name
		}
	}
	return d.Milliseconds(), "Millis"
}
