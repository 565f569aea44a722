package draft

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// studyFile is all that goes into the text of a study.
type studyFile struct {
	Options
	roles
	facts
	design design
}

func (s studyFile) text() string {
	var p page
	p.line("", fmt.Sprintf("A first study of %s over %s, drafted by latelab init.", text.Plural(s.events, "event"), spelled(s.to-s.from)))
	p.line("", "It runs as it is. Check each guess, and put in your pipeline's own features and window.")
	p.line("name: "+scalar(s.name()), "")
	p.line("log:", "")
	s.writeSource(&p)
	s.writeRoles(&p)
	s.writeFeatures(&p)
	s.writeGrid(&p)
	if s.entities >= 20 {
		p.line("", "To see what lateness costs a model too, add a label and a score, such as:")
		p.line("", fmt.Sprintf("label: {within: %s}", compact(s.design.short)))
		p.line("", fmt.Sprintf("model: {kind: formula, score: events_%s}", compact(s.design.long)))
	}
	return p.String()
}

func (s studyFile) name() string {
	if len(s.Paths) == 0 {
		return "study"
	}
	path := s.Paths[0]
	for strings.ContainsAny(path, "*?[") || len(s.Paths) > 1 && path == s.Paths[0] && filepath.Dir(path) != path {
		path = filepath.Dir(path)
	}
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return cmp.Or(strings.Trim(name, `/\`), "study")
}

func (s studyFile) writeSource(p *page) {
	switch len(s.Paths) {
	case 0:
		p.line("  # The log came through a pipe, so name it when you run this: latelab run STUDY --log FILE", "")
	case 1:
		p.line("  path: "+scalar(s.Paths[0]), "")
	default:
		p.line("  path:", "")
		for _, path := range s.Paths {
			p.line("    - "+scalar(path), "")
		}
	}
	o := s.Reading
	o.EpochUnit, o.DateOrder = strings.ToLower(o.EpochUnit), strings.ToLower(o.DateOrder)
	for _, option := range o.Settings() {
		switch key, value := strings.ReplaceAll(option.Name, "-", "_"), option.Get(); {
		case value == "" || key == "time_zone" && value == "UTC":
		case option.Kind == setting.SwitchKind:
			p.line("  "+key+": true", "")
		default:
			p.line("  "+key+": "+scalar(value), "")
		}
	}
}

// guess marks a comment as a guess, unless the user stated the column.
func guess(stated, comment string) string {
	if stated != "" {
		return comment
	}
	return strings.TrimSuffix("guess: "+comment, ": ")
}

func (s studyFile) writeRoles(p *page) {
	spec, changeID := s.spec()
	if spec.Derive != nil {
		p.line("  derive:", "a delete has only the row before it")
		for _, d := range spec.Derive {
			p.line("    "+scalar(d.Name)+": "+expression(d.Source), "")
		}
	}
	if s.entity == nil {
		p.line("  # "+guess(s.Entity, "no column is an entity, so the log is one series"), "")
	} else {
		p.line("  entity: "+scalar(spec.Entity[0]), guess(s.Entity, text.Plural(s.entities, "entity")))
	}
	others := ""
	if len(s.otherTimes) > 0 {
		others = "the log also has " + text.List(s.otherTimes[:min(3, len(s.otherTimes))], "and")
		if more := len(s.otherTimes) - 3; more > 0 {
			others += fmt.Sprintf(" (%d more)", more)
		}
	}
	p.line("  event_time: "+scalar(spec.EventTime), guess(s.EventTime, others))
	if s.unit != nil {
		p.line("  unit: "+scalar(s.unit.Name), "guess: rows that share it travel together")
	}
	if s.id != nil && s.id != s.unit {
		p.line("  # id: "+scalar(s.id.Name), fmt.Sprintf("guess: %s of the first rows repeat it; set this if your job removes retries", text.Count(s.id.filled-s.id.distinct)))
	}
	if s.timed() {
		s.writeArrivals(p, spec)
	}
	if spec.Partition != "" {
		p.line("  partition: "+scalar(spec.Partition), "")
	}
	if c := s.changes; c != nil {
		p.line("  changes:", "guess: this is a Debezium log, so rows with one id are versions of one event")
		p.line("    id: "+scalar(changeID), "")
		p.line("    deleted: "+expression(quoted(c.op.Name)+` == "d"`), "")
		if c.version != nil {
			p.line("    version: "+scalar(c.version.Name), "")
		}
		if c.made != nil {
			p.line("    # at: "+scalar(c.made.Name), "set this if the truth should count only the changes made before each cutoff")
		}
	}
}

func (s studyFile) writeArrivals(p *page, spec feed.Spec) {
	lags := fmt.Sprintf("median lag %s, 99th percentile %s, longest %s", spelled(quantile(s.lags, 0.5)), spelled(quantile(s.lags, 0.99)), spelled(s.lags[len(s.lags)-1]))
	order := "a job reads each partition in this order"
	if s.estimated {
		lags, order = "it is no time of arrival, so true lags are unknown", order+", so arrivals are estimated from it"
	}
	if s.arrival != nil {
		p.line("  arrival_time: "+scalar(spec.ArrivalTime), guess(s.ArrivalTime, lags))
	}
	if spec.Offset != "" {
		p.line("  offset: "+scalar(spec.Offset), "guess: "+order)
	}
	if least := span.Duration(quantile(s.lags, 0.01)); least.Round(time.Hour) != 0 && least.Abs() < 15*time.Hour &&
		(least-least.Round(30*time.Minute)).Abs() < time.Minute && s.Reading.EventTimeZone == nil {
		p.line("  # event_time_zone: Europe/Berlin", "lags start at "+spelled(quantile(s.lags, 0.01))+", as if the event times were a wall clock in some zone; if so, name it")
	}
	if s.clocks > 0 {
		p.line("  # fix_clocks: "+scalar(spec.Entity[0]), fmt.Sprintf("a steady offset of up to %s in %s may be a wrong clock or real lateness; set this only if your job corrects clocks",
			spelled(s.worstClock), text.Plural(s.clocks, "entity")))
	}
	if s.noArrival > 0 {
		p.line("  missing_arrival: skip", fmt.Sprintf("guess: %s with no arrival time; or say never, or on_time", text.Plural(s.noArrival, "row")))
	}
}

// writePolicies drafts a job for a topic's dump, and only suggests one for any other log.
func (s studyFile) writePolicies(p *page) {
	engine := "kind: flink"
	if s.partition != nil {
		engine += ", partition: " + scalar(s.partition.Name)
	}
	if !s.dump.Found {
		p.line("policies: [kept, dropped]", "for an engine's own settings, add one, such as {"+engine+"}")
		return
	}
	p.line("policies:", "")
	p.line("  - kept", "")
	p.line("  - dropped", "")
	idle := ""
	if s.partition != nil {
		idle = "; add idle: 1m if your job has an idle timeout"
	}
	p.line("  - {"+engine+"}", "guess: Flink with its default timer; or flink-sql, spark, kafka or beam"+idle)
}

func (s studyFile) writeFeatures(p *page) {
	short, long := compact(s.design.short), compact(s.design.long)
	p.line("features:", "guess: the shorter a feature's reach, the more a late event hurts")
	p.line(fmt.Sprintf("  events_%s: {agg: count, over: %[1]s}", short), "")
	if long != short {
		p.line(fmt.Sprintf("  events_%s: {agg: count, over: %[1]s}", long), "")
	}
	if m := s.measure; m != nil {
		agg := "mean"
		if sumWords.weight(m.words) > meanWords.weight(m.words) {
			agg = "sum"
		}
		name := strings.Join(strings.FieldsFunc(strings.Join(m.words[max(0, len(m.words)-1):], ""), func(r rune) bool { return r > 'z' }), "")
		p.line(fmt.Sprintf("  %s_%s_%s: {agg: %[1]s, of: %[4]s, over: %[3]s}", agg, cmp.Or(name, "value"), long, scalar(m.Name)), "")
	}
	unit := second
	for _, larger := range []int64{minute, hour, day} {
		if 5*larger <= s.design.short {
			unit = larger
		}
	}
	p.line(fmt.Sprintf("  silence: {agg: since_last, in: %s, age_at: request}", compact(unit)), "")
}

func (s studyFile) writeGrid(p *page) {
	d := s.design
	where := "clear of both edges of the log"
	if d.to > s.to || s.lags != nil && d.to+quantile(s.lags, 0.99) > s.to {
		where = "but the log is too short to keep clear of its edges"
	}
	p.line("schedules:", fmt.Sprintf("guess: %s, %s", text.Plural(d.cutoffs, "cutoff"), where))
	p.line("  regular:", "")
	p.line(fmt.Sprintf("    test: {from: %s, to: %s, every: %s}", instant(d.from), instant(d.to), compact(d.every)), "")
	p.line("    answer: on_time", "an answer cannot wait for late events; say wait if yours can")
	reach := "from no wait to one that nearly every event meets"
	if !s.timed() {
		p.line("delays:", "guess: the log has no arrival times, so these are simulated; put in your own")
		p.line("  assumed:", "")
		p.line("    mixture:", "")
		p.line(fmt.Sprintf("      - {share: 0.9, exponential: {mean: %s}}", compact(d.usual)), "")
		p.line(fmt.Sprintf("      - {share: 0.1, lognormal: {median: %s, sigma: 2}}", compact(d.tail)), "")
		p.line(fmt.Sprint("seeds: ", simulatedSeeds), "")
	} else if d.watermarks[len(d.watermarks)-1] < quantile(s.lags, 0.99) {
		reach = "the log is too short to try waits as long as its lags"
	}
	s.writePolicies(p)
	p.line("window: "+compact(d.window), "guess: an event is dropped once its window of this length has closed")
	marks := make([]string, len(d.watermarks))
	for i, w := range d.watermarks {
		marks[i] = compact(w)
	}
	p.line("watermarks: ["+strings.Join(marks, ", ")+"]", "guess: "+reach)
}
