package eventlog

import (
	"bytes"
	"errors"
	"math"

	"github.com/latelab/latelab/lab/eventlog/internal/cell"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// spelledTimes is eachCell for times in text, with a short cut for the usual ones.
func (c *converter) spelledTimes(out []int64, v *source.Vector) []int64 {
	for i := range out {
		if v.Mark(i) == source.Null {
			out[i] = NoTime
			continue
		}
		if stamp, ok := c.iso.Read(v.Bytes(i)); ok && (stamp.Zoned && !c.wall || c.zone == nil) {
			out[i] = stamp.Micros
			continue
		}
		var err error
		if out[i], err = c.parseTime(cell.Trim(v.Bytes(i)), v.Mark(i)); err != nil {
			c.fault(v, i, err)
		}
	}
	return out
}

// time reads a value that is not text as a time.
func (c *converter) time(v *source.Vector, i int) (t int64, err error) {
	switch v.Form {
	case source.Float, source.Float32:
		if math.IsNaN(v.Floats[i]) {
			return NoTime, nil
		}
		return c.epoch(c.unit.FromFloat(v.Floats[i]))
	case source.Int, source.Uint:
		switch n := v.Ints[i]; {
		case n < 0 && v.Form == source.Uint:
			return NoTime, cell.ErrEpochRange
		case n == NoTime: // NumPy's NaT, cast to a number
			return NoTime, nil
		default:
			return c.epoch(c.unit.FromInt(n))
		}
	case source.Bool:
		return NoTime, cell.ErrTime
	}
	return c.instant(v.Ints[i])
}

func (c *converter) parseTime(b []byte, mark source.Mark) (int64, error) {
	numeric := mark == source.Digits || c.unit != cell.AnyUnit && (len(b) < 5 || b[4] != '-')
	if numeric {
		if t, err := c.unit.FromText(b, c.decimal(b, mark)); !errors.Is(err, cell.ErrNumber) {
			return c.epoch(t, err)
		}
	}
	stamp, err := cell.Time(b, c.order)
	switch {
	case err == nil && stamp.Unsure:
		return stamp.Micros, errDoubtClock
	case err == nil && stamp.Zoned && (stamp.Offset || !c.wall):
		return stamp.Micros, nil
	case err == nil:
		return c.instant(stamp.Micros)
	case cell.Null(b) || bytes.HasPrefix(b, []byte("0000-00-00")): // MySQL's
		return NoTime, nil
	}
	// A lone number among dates is a time only if it is large enough to be a recent one.
	if t, numberErr := c.unit.FromText(b, '.'); !numeric && numberErr == nil && t > 10*year {
		return c.epoch(t, nil)
	}
	return NoTime, err
}

const year = 365 * 86_400 * 1_000_000

// isRecent reports whether a number is from 2008 to 2039 in some unit.
func isRecent(x float64) bool {
	for x > 1e11 {
		x /= 1000
	}
	return x > 1.2e9 && x < 2.2e9
}

// epoch finishes a time that was given as a number.
func (c *converter) epoch(t int64, err error) (int64, error) {
	switch {
	case err != nil:
		return NoTime, err
	case c.unit >= cell.SheetDays:
		return c.instant(t)
	case t < year && !c.relative && (isRecent(float64(t)) || c.unit == cell.Nanos && isRecent(1000*float64(t))): // any other time in 1970 is a placeholder, or a clock that was never set
		return NoTime, errOtherUnit
	case c.wall:
		return c.instant(t)
	}
	return t, nil
}

// instant places a wall-clock reading in the log's zone.
func (c *converter) instant(wall int64) (int64, error) {
	if c.zone == nil || c.wall && wall == 0 { // a placeholder
		return wall, nil
	}
	c.clock.Zone = c.zone
	t, sure := c.clock.Instant(wall)
	if !sure {
		return t, errDoubtClock
	}
	return t, nil
}
