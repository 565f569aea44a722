package span

import (
	"fmt"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // zones work on machines that have no database of their own
)

const dayMicros = int64(Day / time.Microsecond)

// A Grid cuts time into half-open cells of one size, counted from the Unix
// epoch. Cells of whole days begin at midnight in Zone, so they last an hour
// more or less when the clocks change.
type Grid struct {
	Size time.Duration  // at least a microsecond
	Zone *time.Location // nil means UTC
	// Offset makes every cell begin this much later: by the clocks of Zone, if
	// cells are whole days. It is at least 0, and less than Size.
	Offset time.Duration
}

// ParseGrid reads a size that an offset may follow: 1h, 7d+4d or 1d-8h. It
// gives the least offset that makes the same cells.
func ParseGrid(s string) (g Grid, err error) {
	size, offset := strings.TrimSpace(s), "0"
	if i := strings.LastIndexAny(size, "+-"); i > 0 {
		size, offset = size[:i], strings.ReplaceAll(strings.TrimPrefix(size[i:], "+"), "- ", "-")
	}
	if g.Size, err = Parse(size); err != nil {
		return Grid{}, err
	}
	if g.Size <= 0 {
		return Grid{}, fmt.Errorf("its length must be above 0, not %s", Compact(g.Size))
	}
	if g.Offset, err = Parse(offset); err != nil {
		return Grid{}, fmt.Errorf("its offset %w", err)
	}
	if g.Offset %= g.Size; g.Offset < 0 {
		g.Offset += g.Size
	}
	return g, nil
}

// String spells the size and the offset as [ParseGrid] reads them.
func (g Grid) String() string {
	if g.Offset == 0 {
		return Compact(g.Size)
	}
	return Compact(g.Size) + "+" + Compact(g.Offset)
}

// Calendar reports whether cells can differ in length.
func (g Grid) Calendar() bool { return g.Zone != nil && g.Zone != time.UTC && g.Size%Day == 0 }

// Index returns the number of the cell that holds t.
func (g Grid) Index(t int64) int64 {
	if !g.Calendar() {
		return FloorDiv(Add(t, -g.Offset.Microseconds()), g.Size.Microseconds())
	}
	_, ahead := time.UnixMicro(t).In(g.Zone).Zone()
	i := FloorDiv(Add(t, int64(ahead)*1e6-g.Offset.Microseconds()), g.Size.Microseconds())
	if g.Start(i+1) <= t { // the clocks went back across the cell's end
		i++
	}
	return i
}

// Start returns the first instant of cell i.
func (g Grid) Start(i int64) int64 {
	size := g.Size.Microseconds()
	far := math.Abs(float64(i)*float64(size)) > 1<<61 // which spares the others two divisions
	switch {
	case far && i >= Never/size:
		return Never
	case far && i <= Always/size:
		return Always
	case !g.Calendar():
		return i*size + g.Offset.Microseconds()
	}
	return Local(i*size+g.Offset.Microseconds(), g.Zone)
}

// Cell returns the start and the end of the cell that holds t.
func (g Grid) Cell(t int64) (start, end int64) {
	i := g.Index(t)
	if size := g.Size.Microseconds(); !g.Calendar() && -1<<62 < t && t < 1<<62 { // too small to overflow
		start = i*size + g.Offset.Microseconds()
		return start, start + size
	}
	return g.Start(i), g.Start(i + 1)
}

// Local returns the first instant at which clocks in zone show wall or later,
// where wall is a clock reading written as if it were UTC.
func Local(wall int64, zone *time.Location) int64 {
	for t := time.UnixMicro(wall - dayMicros).In(zone); ; {
		_, offset := t.Zone()
		_, end := t.ZoneBounds()
		at := max(wall-int64(offset)*1e6, t.UnixMicro())
		if !end.After(t) || at < end.UnixMicro() {
			return at
		}
		t = end
	}
}

// Zone finds a time zone by its IANA name. The empty name means UTC.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("%q is not a time zone: use a name such as UTC or Europe/London", name)
	}
	return zone, nil
}
