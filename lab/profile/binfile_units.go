package profile

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/span"
)

// unitsPerSecond returns how many of a unit make a second, or 0 if it is no unit.
func unitsPerSecond(unit string) float64 {
	switch unit {
	case "s", "sec", "secs", "seconds":
		return 1
	case "ms", "millis", "milliseconds":
		return 1e3
	case "us", "micros", "microseconds":
		return 1e6
	case "ns", "nanos", "nanoseconds":
		return 1e9
	case "min", "minutes":
		return 1.0 / 60
	case "h", "hours":
		return 1.0 / 3600
	case "d", "days":
		return 1.0 / 86400
	}
	return 0
}

// cutUnit takes a unit off the end of a name, as in lag_ms, and returns how
// many of it make a second, or 0 if the name has none.
func cutUnit(name string) (rest string, perSecond float64) {
	i := strings.LastIndexAny(name, "_.")
	unit := name[i+1:]
	if unit == "min" || unitsPerSecond(unit) == 0 { // lag_min is the least lag
		return name, 0
	}
	return name[:max(i, 0)], unitsPerSecond(unit)
}

// An edgeReader reads a histogram's edges as seconds.
type edgeReader struct {
	stated  float64 // units in a second, as the user gave it, or 0
	assumed bool    // some edge had no unit, and was taken to be in seconds
}

// parse reads a number, a duration such as 250ms, or +Inf. named is the unit in
// the name of the edge's metric or column, or 0.
func (r *edgeReader) parse(s string, named float64) (float64, error) {
	if x, err := strconv.ParseFloat(s, 64); err == nil && !math.IsNaN(x) {
		if named != 0 && r.stated != 0 && named != r.stated {
			return 0, fmt.Errorf("the file names another unit for the edge %s than --unit does: leave out --unit", s)
		}
		if named == 0 && r.stated == 0 && x != 0 && !math.IsInf(x, 0) {
			r.assumed = true
		}
		return x / cmp.Or(named, r.stated, 1), nil
	}
	if d, err := span.Parse(strings.ReplaceAll(s, " ", "")); err == nil {
		return d.Seconds(), nil
	}
	return 0, fmt.Errorf("the edge %.40q is not a number, a duration such as 250ms, or +Inf", s)
}
