package profile

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/clocks"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// farClocks returns those of some clocks, worst first, that are off by over a second.
func farClocks(all []results.KeyClock) []results.KeyClock {
	n := 0
	for n < len(all) && math.Abs(all[n].Offset)*1e6 > clocks.Tolerance {
		n++
	}
	return all[:n]
}

// clocksExplain reports whether wrong clocks are enough to explain lags of this size.
func (f *logFacts) clocksExplain(lag float64) bool {
	return slices.ContainsFunc(farClocks(f.clocks), func(c results.KeyClock) bool { return c.Offset > lag/2 })
}

func (f *logFacts) clockWarnings(events int64) results.Doubts {
	far := farClocks(f.clocks)
	if len(far) == 0 {
		return nil
	}
	var all, hours []string
	var affected int64
	for _, c := range far {
		line := fmt.Sprintf("%q is %s %s", c.Key, span.SecondsWords(math.Abs(c.Offset)), aheadOrBehind(c.Offset))
		if all, affected = append(all, line), affected+c.Events; nearWholeHours(c.Offset) != 0 {
			hours = append(hours, line)
		}
	}
	meaning := "No event arrives before it happens, so that is a clock. Set it, or take the offsets out with --fix-clocks."
	if slices.ContainsFunc(far, func(c results.KeyClock) bool { return c.Offset > 0 }) {
		meaning = "A steady lag may be either a clock that is behind or real lateness, as when a long flight is reported on landing: the log cannot tell which. If these are clocks, set them, or take the offsets out with --fix-clocks."
	}
	warnings := doubt(results.WarnWrongClocks, "wrong clocks: %s with %s of the events %s off by a steady amount: %s. %s",
		text.Plural(len(far), "key"), text.Percent(float64(affected)/float64(events)), isOrAre(len(far)), text.List(text.Few(all, 10), "and"), meaning)
	if len(hours) > 0 {
		warnings = append(warnings, doubt(results.WarnWholeHourOffset, "whole-hour offset: %s, as if stamped in another time zone.", text.List(hours, "and"))...)
	}
	return warnings
}

func aheadOrBehind(offset float64) string {
	if offset < 0 {
		return "ahead"
	}
	return "behind"
}

func isOrAre(n int) string {
	if n == 1 {
		return "is"
	}
	return "are"
}

// nearWholeHours returns the time zone offset, in hours, that seconds is close
// to, or 0. Of the zones off the whole hour it knows India's and central Australia's.
func nearWholeHours(seconds float64) float64 {
	hours := math.Round(seconds/1800) / 2
	size := math.Abs(hours)
	if size > 14 || size != math.Floor(size) && size != 5.5 && size != 9.5 || math.Abs(seconds-hours*3600) > 60+size*3600*0.005 {
		return 0
	}
	return hours
}

// hourWarning looks for lags that start sharply at a whole hour, above or below zero.
func (t *lagTally) hourWarning(stated *time.Location) results.Doubts {
	if t.events < clocks.LeastLags || stated == time.UTC {
		return nil
	}
	signed := func(share float64) float64 {
		rank := int64(share * float64(t.events-1))
		if rank < t.early.count {
			return -rankLags(&t.early, nil).at(t.early.count-1-rank) / 1e6
		}
		return rankLags(&t.lag.total, nil).at(rank-t.early.count) / 1e6
	}
	hours := nearWholeHours(signed(0.002))
	if hours == 0 || nearWholeHours(signed(0.01)) != hours {
		return nil
	}
	// Times kept to the hour always start at a whole one: then the lags must stay there.
	if t.grain >= 1800e6 && nearWholeHours(signed(0.9)) != hours {
		return nil
	}
	example := ""
	if zone := zoneAt(-hours, time.UnixMicro(t.first)); zone != "" && stated == nil {
		example = ", such as " + zone
	}
	return doubt(results.WarnWholeHourOffset, "whole-hour offset: lags start at %g h, not near zero, as if the event times were a local wall clock. Name their zone with --event-time-zone%s. If the lag is real, give --event-time-zone UTC.", hours, example)
}

// zoneAt returns a populous zone that is so many hours ahead of UTC at a moment, or "".
func zoneAt(hours float64, at time.Time) string {
	for _, name := range []string{"America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Sao_Paulo",
		"Europe/Berlin", "Europe/London", "Europe/Athens", "Europe/Istanbul", "Asia/Dubai", "Asia/Kolkata", "Asia/Jakarta", "Asia/Shanghai", "Asia/Tokyo", "Australia/Sydney"} {
		if zone, err := time.LoadLocation(name); err == nil {
			if _, offset := at.In(zone).Zone(); float64(offset) == hours*3600 {
				return name
			}
		}
	}
	return ""
}
