package plain

import (
	"time"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/study"
)

// A grid cuts time into periods, which follow the clocks of a zone if they are whole days.
type grid struct {
	size, offset int64
	zone         *time.Location
}

// cell returns the start and the end of the period that holds t.
func (g grid) cell(t int64) (start, end int64) {
	const day = 24 * 3600 * 1_000_000
	floor := func(t int64) int64 { return t - ((t-g.offset)%g.size+g.size)%g.size }
	if g.size%day != 0 || g.zone == nil || g.zone == time.UTC {
		return floor(t), span.Add(floor(t), g.size)
	}
	_, ahead := time.UnixMicro(t).In(g.zone).Zone()
	wall := floor(t + int64(ahead)*1e6)
	if span.Local(wall+g.size, g.zone) <= t { // the clocks have gone back across the period's end
		wall += g.size
	}
	return span.Local(wall, g.zone), span.Local(wall+g.size, g.zone)
}

// next returns the first boundary that is after t.
func (g grid) next(t int64) int64 {
	if t > span.Never/2 {
		return span.Never
	}
	_, end := g.cell(t)
	return end
}

// A rule is a policy at one watermark on one source, as the manual defines it.
type rule struct {
	*source
	drawn              delays.Arrivals
	policy             study.Policy
	watermark          int64
	windows, backfills grid

	// taken and wait are those of a [view].
	taken func(number int32, stamp, arrival int64) int64
	wait  int64
	// sent returns when the result for a cutoff is sent, and newest the latest cutoff that has been by a moment.
	sent, newest func(int64) int64
}

func (s *source) newRule(p study.Policy, watermark study.Duration, drawn delays.Arrivals, zone *time.Location) *rule {
	p = s.Under(p)
	r := &rule{
		source: s, drawn: drawn, policy: p, watermark: s.Wait(watermark).Micros(),
		windows: grid{s.Window.Size.Micros(), s.Window.Offset.Micros(), zone}, backfills: grid{p.Backfill.Microseconds(), 0, zone},
	}
	if p.Engine() {
		r.followEngine()
		return r
	}
	r.taken, r.wait = r.takenAfterFixedWait, r.watermark
	r.sent = func(cutoff int64) int64 { return cutoff + r.watermark }
	r.newest = func(moment int64) int64 { return moment - r.watermark }
	return r
}

// takenAfterFixedWait returns when an event reaches the results: as it arrives, with a backfill, or never.
func (r *rule) takenAfterFixedWait(_ int32, stamp, arrival int64) int64 {
	switch {
	case r.policy.Kind == "kept" || arrival <= span.Add(r.windows.next(stamp), r.watermark+r.policy.Lateness.Microseconds()):
		return arrival
	case r.policy.Backfill > 0:
		return r.backfills.next(arrival - 1)
	}
	return span.Never
}

// refreshed returns the newest cutoff at or before a time for which a schedule's job makes a result.
func (r *rule) refreshed(sc study.Schedule, time int64) int64 {
	if sc.Refresh == 0 || time == span.Always {
		return time
	}
	start, _ := grid{sc.Refresh.Micros(), r.windows.offset % sc.Refresh.Micros(), r.windows.zone}.cell(time)
	return start
}

// An answer says which result a row is given.
type answer int

const (
	waiting   answer = iota // its own, as first sent
	onTime                  // the newest that has been sent by its time
	final                   // its own, after the last correction
	firstSent               // like waiting, but however late its event is scored
)

func (r *rule) view(sc study.Schedule, a answer) *view {
	v := &view{source: r.source, drawn: r.drawn, taken: r.taken, wait: r.wait}
	if a == final {
		v.wait += r.policy.Lateness.Microseconds()
	}
	v.cutoffFor = func(time int64) int64 {
		if a == onTime {
			time = min(time, r.newest(time))
		}
		return r.refreshed(sc, time)
	}
	if !sc.AtArrivals() || a == final || a == firstSent {
		return v
	}
	v.onArrival = func(stamp, arrival int64) (cutoff, limit int64) {
		newest := r.newest(arrival)
		if a == waiting && newest < stamp {
			return stamp, stamp + v.wait
		}
		cutoff = newest
		if stamp > arrival {
			cutoff = span.Add(cutoff, stamp-arrival)
		}
		return min(cutoff, stamp), span.Add(newest, v.wait)
	}
	return v
}
