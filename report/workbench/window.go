package workbench

import (
	"cmp"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

// The page takes a job's window apart into four controls: kind, size, slide and offset.

// maxOverlap is the most sliding windows that an event may fall in: each needs a lane.
const maxOverlap = 12

func windowSettings(w policies.Window) setting.Values {
	values := setting.Values{"kind": "tumbling", "size": span.Compact(max(w.Size, w.Gap)), "slide": "", "offset": ""}
	switch {
	case w == policies.Window{}:
		values["kind"], values["size"] = "none", ""
	case w.Gap > 0:
		values["kind"] = "session"
	case w.Slide > 0:
		values["kind"], values["slide"] = "sliding", span.Compact(w.Slide)
	}
	if w.Offset != 0 {
		values["offset"] = span.Compact(w.Offset)
	}
	return values
}

// readWindow adds one part at a time, so that an error is of that part's control. An empty slide is half the size.
func (s *scenario) readWindow(values setting.Values) (w policies.Window, err error) {
	kind := values["kind"]
	if s.Rows {
		return w, nil
	}
	try := func(name, spec string) {
		if err != nil {
			return
		}
		if w, err = policies.ParseWindow(spec); err != nil {
			err = setting.Errorf(name, "%s", err)
		}
	}
	size := cmp.Or(values["size"], span.Compact(s.size))
	if _, err := span.Parse(size); err != nil {
		return w, setting.Errorf("size", "%s", err)
	}
	spec := kind + ":" + size
	if try("size", strings.Replace(spec, "sliding:", "tumbling:", 1)); kind == "sliding" {
		half := max((w.Size / 2).Truncate(time.Millisecond), time.Millisecond)
		spec += "/" + cmp.Or(values["slide"], span.Compact(min(half, w.Size)))
		try("slide", spec)
	}
	if offset := strings.TrimPrefix(values["offset"], "+"); kind != "session" && offset != "" && offset != "0" {
		try("offset", strings.Replace(spec+"+"+offset, "+-", "-", 1))
	}
	if err == nil && w.Slide > 0 && (w.Size-1)/w.Slide >= maxOverlap {
		err = setting.Errorf("slide", "each event would fall in over %d windows, which is too many to draw: use a longer slide", maxOverlap)
	}
	return w, err
}
