package feed

import (
	"fmt"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// A Watch looks for two things that make a run mislead: an event from the
// future, and a file whose order cannot be that of arrival.
type Watch struct {
	source               *Source
	timed                bool // the log has arrival times
	wait, ahead, rewound int64

	newest         int64
	sound          int64 // what newest would be without the suspect
	suspect, worst finding
	blamed         int64 // on all suspects
	future         int64 // events from the future that raised newest

	oldest, newestReal int64   // event times that are no placeholders
	candidate          finding // the worst rewind, if the current run proves long enough
	rewind             finding
	behind             int64 // how many events in a row have been far behind
	disordered         bool  // some event was behind
	stayed             bool  // there was a long run of those
}

// A finding is an event, and how far its time is from what it should be.
type finding struct {
	place         string
	time, by, hit int64
}

// NewWatch watches a job that takes an event as late when it is more than wait
// behind the newest. A rewind of no more than slack is ordinary disorder.
func NewWatch(s *Source, wait, slack time.Duration) *Watch {
	w := &Watch{
		source: s, timed: s.Timed(), wait: wait.Microseconds(), rewound: slack.Microseconds(),
		oldest: span.Never, newestReal: span.Always, newest: span.Always, sound: span.Always,
	}
	// Clocks are often a few seconds out. Without arrival times, a jump may be a mere pause.
	w.ahead = max(wait, time.Minute).Microseconds()
	if w.timed {
		w.ahead = max(wait, 5*time.Second).Microseconds()
	}
	return w
}

// See takes row i, whose event the job found late or did not.
func (w *Watch) See(rows *Rows, i int, t, arrival int64, late bool) {
	if !w.timed {
		arrival = w.newest
		w.seeOrder(rows, i, t)
	}
	switch ahead := arrival != span.Always && t-arrival > w.ahead; {
	case t > w.newest && ahead:
		if w.sound == w.newest || !w.timed {
			w.sound, w.suspect = w.newest, finding{place: rows.Place(i), time: t, by: t - arrival}
		}
		w.newest = t
		w.future++
	case t > w.newest:
		w.sound, w.newest = t, t
	case w.sound != w.newest && !ahead:
		if late && t >= span.Add(w.sound, -w.wait) {
			w.blamed++
			if w.suspect.hit++; w.suspect.hit > w.worst.hit {
				w.worst = w.suspect
			}
		}
		w.sound = max(w.sound, t)
	}
}

func (w *Watch) seeOrder(rows *Rows, i int, t int64) {
	// One or two events that are far behind are only late. A file that starts again has a run of them.
	const shortRun, longRun = 3, 1000
	if w.source.Placeholder(t) {
		return
	}
	w.newestReal = max(w.newestReal, t)
	w.oldest = min(w.oldest, t)
	by := w.newestReal - t
	w.disordered = w.disordered || by > 0
	if by <= w.rewound {
		w.behind = 0
		return
	}
	if w.behind++; w.behind == 1 {
		w.candidate = w.rewind
	}
	if by > w.candidate.by {
		w.candidate = finding{place: rows.Place(i), time: t, by: by}
	}
	if w.behind >= shortRun {
		w.rewind = w.candidate
	}
	w.stayed = w.stayed || w.behind >= longRun && by >= time.Hour.Microseconds()
}

// Doubts returns what the watch has found.
func (w *Watch) Doubts() (doubts results.Doubts) {
	switch f := w.worst; {
	case w.timed && f.hit > 0 && w.future > 1:
		doubts = append(doubts, results.WarnFutureEvents.Doubt("%s from the future moved the watermark, and together made %s late. One is in %s: its time, %s, is %s ahead of its arrival. Set such events aside with --max-ahead; if a key's clock is wrong, 'latelab profile --key' names it.",
			text.Plural(w.future, "event"), text.Plural(w.blamed, "event"), f.place, span.Stamp(f.time), span.Words(span.Duration(f.by))))
	case w.timed && f.hit > 0:
		doubts = append(doubts, results.WarnFutureEvents.Doubt("the event in %s is from the future: its time, %s, is %s ahead of its arrival. It made %s late. Set such events aside with --max-ahead.",
			f.place, span.Stamp(f.time), span.Words(span.Duration(f.by)), text.Plural(f.hit, "event")))
	case f.hit > 1:
		doubts = append(doubts, results.WarnFutureEvents.Doubt("the event in %s may be from the future: its time, %s, is %s ahead of all before it. It made %s late. With --arrival-time, --max-ahead sets such events aside.",
			f.place, span.Stamp(f.time), span.Words(span.Duration(f.by)), text.Plural(f.hit, "event")))
	}
	return doubts
}

// Blind says why the file's own order cannot be taken for that of arrival, or returns "".
func (w *Watch) Blind() string {
	switch f := w.rewind; {
	case f.by > 0 && (w.stayed || f.by >= (w.newestReal-w.oldest)/2):
		return fmt.Sprintf("the event times rewind by %s at %s, so the file may not be in order of arrival. Name its arrival times with --arrival-time, or its offsets with --offset",
			span.Words(span.Duration(f.by)), f.place)
	case !w.timed && w.worst.hit > 1 && w.worst.by >= (w.newestReal-w.oldest)/2:
		return fmt.Sprintf("the event in %s may be from the future, as it is %s ahead of all before it. Name the arrival times with --arrival-time, or leave it out with --where",
			w.worst.place, span.Words(span.Duration(w.worst.by)))
	case !w.timed && !w.disordered && w.newestReal > w.oldest:
		return "the file is sorted by event time, which hides any late event. Name its arrival times with --arrival-time, or its offsets with --offset"
	}
	return ""
}
