package policies

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// maxOverlap is the most windows that one event may fall in.
const maxOverlap = 10_000

// A Window says how events are grouped in time. Size alone gives tumbling
// windows, Size and Slide sliding ones, and Gap alone sessions.
type Window struct {
	Size, Slide, Gap time.Duration
	// Offset is how long after the epoch's the fixed windows start. It is less than
	// the time from one start to the next.
	Offset time.Duration
}

// ParseWindow reads tumbling:1m, sliding:5m/1m or session:30m. An offset may follow
// a fixed window, as in tumbling:7d+4d.
func ParseWindow(spec string) (Window, error) {
	w, err := parseWindow(spec)
	if err == nil {
		err = w.validate()
	}
	if err != nil {
		return Window{}, fmt.Errorf("window %q: %w", spec, err)
	}
	return w, nil
}

func parseWindow(spec string) (w Window, err error) {
	kind, rest, _ := strings.Cut(spec, ":")
	var fields []*time.Duration
	switch strings.ToLower(strings.TrimSpace(kind)) {
	case "tumbling":
		fields = []*time.Duration{&w.Size}
	case "sliding", "hopping":
		fields = []*time.Duration{&w.Size, &w.Slide}
	case "session":
		fields = []*time.Duration{&w.Gap}
	}
	parts := strings.Split(rest, "/")
	if rest == "" || len(parts) != len(fields) {
		return w, errors.New("write tumbling:SIZE, sliding:SIZE/SLIDE or session:GAP, such as tumbling:1m, sliding:5m/1m or session:30m")
	}
	for i, field := range fields {
		grid, err := span.ParseGrid(parts[i])
		if err != nil {
			return w, err
		}
		if w.Offset > 0 {
			return w, errors.New("the offset comes last, as in sliding:5m/1m+30s")
		}
		*field, w.Offset = grid.Size, grid.Offset
	}
	return w, nil
}

func (w Window) validate() error {
	switch {
	case w.Size < 0 || w.Slide < 0 || w.Gap < 0 || max(w.Size, w.Gap) < time.Microsecond:
		return errors.New("a window needs a size or a gap of at least 1us")
	case w.Gap > 0 && (w.Size > 0 || w.Slide > 0 || w.Offset != 0):
		return errors.New("a session has a gap, and no size, slide or offset")
	case w.Gap == 0 && (w.Offset < 0 || w.Offset >= w.starts().Size):
		return fmt.Errorf("windows start every %s, so their offset is from 0 to less than that, not %s", span.Compact(w.starts().Size), span.Compact(w.Offset))
	case w.Slide > w.Size:
		return fmt.Errorf("a slide of %s would leave events between windows of %s: the size comes first, as in sliding:5m/1m",
			span.Compact(w.Slide), span.Compact(w.Size))
	case w.Slide > 0 && w.Overlap() > maxOverlap:
		return fmt.Errorf("it would put one event in %s windows, and the limit is %s: use a longer slide",
			text.Count(w.Overlap()), text.Count(maxOverlap))
	}
	return nil
}

// String spells w as [ParseWindow] reads it.
func (w Window) String() string {
	switch {
	case w.Gap > 0:
		return "session:" + span.Compact(w.Gap)
	case w.Slide > 0:
		return "sliding:" + span.Compact(w.Size) + "/" + w.starts().String()
	}
	return "tumbling:" + w.starts().String()
}

// starts returns the grid on which fixed windows start, in UTC.
func (w Window) starts() span.Grid { return span.Grid{Size: cmp.Or(w.Slide, w.Size), Offset: w.Offset} }

// A layout numbers fixed windows by their starts.
type layout struct {
	starts   span.Grid
	days     span.Grid // measures a window's length, if it follows the calendar
	size     int64
	calendar bool
}

func newLayout(w Window, zone *time.Location) layout {
	l := layout{starts: w.starts(), days: span.Grid{Size: span.Day, Zone: zone, Offset: w.Offset % span.Day}, size: w.Size.Microseconds()}
	if w.Size%span.Day == 0 {
		l.starts.Zone = zone
	}
	l.calendar = l.starts.Calendar()
	return l
}

// bounds returns the start and the end of window i.
func (l *layout) bounds(i int64) (start, end int64) {
	start = l.starts.Start(i)
	if !l.calendar {
		return start, span.Add(start, l.size)
	}
	firstDay := i*int64(l.starts.Size/span.Day) + int64(l.starts.Offset/span.Day)
	return start, l.days.Start(firstDay + l.size/span.Day.Microseconds())
}

// firstEnd returns the end of the earliest window that holds t, and that of the window before it.
func (l *layout) firstEnd(t int64) (before, end int64) {
	i := l.starts.Index(span.Add(t, -l.size)) // the one before, but for a change of the clocks
	if l.calendar {
		i--
	}
	_, end = l.bounds(i)
	for before = end; end <= t; {
		i++
		before = end
		_, end = l.bounds(i)
	}
	return before, end
}

// WindowOf returns the earliest of the job's windows that holds a time, which is the
// first to refuse it. For sessions it is the time's own span.
func (j Job) WindowOf(t int64) (start, end int64) {
	if j.Window.Gap > 0 {
		return t, span.Add(t, j.Window.Gap.Microseconds())
	}
	l := newLayout(j.Window, j.Zone)
	i := l.starts.Index(t)
	for start, end = l.bounds(i); ; {
		i--
		earlier, earlierEnd := l.bounds(i)
		if earlierEnd <= t || earlier == start {
			return start, end
		}
		start, end = earlier, earlierEnd
	}
}

// Overlap returns how many windows one event can fall in.
func (w Window) Overlap() int64 {
	if w.Slide <= 0 || w.Size <= 0 {
		return 1
	}
	return int64((w.Size-1)/w.Slide) + 1
}
