package study

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

const maxSources = 100

// An EventSource is one log of a resolved study, with all that applies to it.
type EventSource struct {
	*Log
	Name string // "log" for the short form
	Key  string // its place in the file, for [Study.Errorf]
	// Delays holds the source's model under each of the study's delays.
	Delays Ordered[Delay]
	Window Window
	// Watermark is nil if the source takes each pipeline's.
	Watermark *Duration
	// Policies holds the source's policy under each of the study's.
	Policies []Policy

	policy *Policy // nil if the source takes each pipeline's
	place  int
	own    OwnDelays
}

// EventSources lists the logs of a resolved study, in the file's order.
func (s *Study) EventSources() []EventSource {
	if s.Sources == nil {
		return []EventSource{{Log: &s.Log, Name: "log", Key: "log", Delays: s.Delays, Window: *s.Window, Policies: s.Policies}}
	}
	all := make([]EventSource, len(s.Sources))
	for i := range s.Sources {
		name, entry := s.Sources[i].Name, &s.Sources[i].Value
		delays := slices.Clone(s.Delays)
		for _, own := range entry.Delays {
			delays[slices.Index(delays.Names(), own.Name)] = own
		}
		all[i] = EventSource{
			Log: &entry.Log, Name: name, Key: "sources." + name, Delays: delays,
			Window: *cmp.Or(entry.Window, s.Window), Watermark: entry.Watermark, place: i, own: entry.Delays, policy: entry.Policy,
		}
		for _, p := range s.Policies {
			all[i].Policies = append(all[i].Policies, all[i].Under(p))
		}
	}
	return all
}

// Swept reports whether the source takes each pipeline's watermark.
func (e EventSource) Swept() bool { return e.Watermark == nil }

// Wait returns the source's watermark in a pipeline that has this one.
func (e EventSource) Wait(watermark Duration) Duration { return *cmp.Or(e.Watermark, &watermark) }

// Under returns the source's policy in a pipeline that has this one.
func (e EventSource) Under(p Policy) Policy { return *cmp.Or(e.policy, &p) }

// OwnPolicy returns the policy that the source has in every pipeline, or nil.
func (e EventSource) OwnPolicy() *Policy { return e.policy }

// HasEngine reports whether any pipeline takes the source's watermark from its events.
func (e EventSource) HasEngine() bool { return slices.ContainsFunc(e.Policies, Policy.Engine) }

// HasEngine reports whether any source has an engine's policy.
func (s *Study) HasEngine() bool { return slices.ContainsFunc(s.EventSources(), EventSource.HasEngine) }

// Revises reports whether the k-th policy may revise the results of any source.
func (s *Study) Revises(k int) bool {
	return slices.ContainsFunc(s.EventSources(), func(e EventSource) bool { return e.Policies[k].Lateness > 0 })
}

// resolveOwnPolicies checks the policies that sources keep in every pipeline.
func (s *Study) resolveOwnPolicies() error {
	tried := s.Sources == nil
	for _, source := range s.Sources {
		p, key := source.Value.Policy, "sources."+source.Name+".policy"
		if p == nil {
			tried = true
		} else if err := s.resolvePolicy(key, p, nil); err != nil {
			return err
		}
	}
	switch {
	case tried:
	case s.Policies == nil:
		s.Policies = []Policy{*s.Sources[0].Value.Policy}
	case len(s.Policies) > 1:
		return s.Errorf("policies", "every source states its own policy, so these would all give one result: take policy out of the source that is to be tried")
	}
	return nil
}

// PartitionOf returns the column of the source's partitions under a policy, if there is one.
func (e EventSource) PartitionOf(p Policy) string {
	if p = e.Under(p); !p.Engine() || p.Partition == setting.None {
		return ""
	}
	return cmp.Or(p.Partition, e.Partition)
}

// DelayKey returns the place in the file of the source's k-th delay model.
func (e EventSource) DelayKey(k int) string {
	name := e.Delays[k].Name
	if slices.Contains(Ordered[Delay](e.own).Names(), name) {
		return ownDelayKey(e.Name, name)
	}
	return "delays." + name
}

func ownDelayKey(source, name string) string {
	if name == "" {
		return "sources." + source + ".delays"
	}
	return "sources." + source + ".delays." + name
}

// Seed returns the random stream from which the source's k-th delay model draws
// for a seed. The n-th simulated model of the i-th source, both from 0, has
// 1,000,000·i + 1000·n + seed.
func (e EventSource) Seed(k, seed int) uint64 {
	stream := e.place*MaxSeeds*MaxSeeds + seed
	for _, earlier := range e.Delays[:k] {
		if earlier.Value.Simulated() {
			stream += MaxSeeds
		}
	}
	return uint64(stream)
}

// SimulatedAt reports whether the k-th delays touch any source's logged arrivals.
func (s *Study) SimulatedAt(k int) bool {
	return slices.ContainsFunc(s.EventSources(), func(e EventSource) bool { return e.Delays[k].Value.Simulated() })
}

// InventedAt reports whether figures under the k-th delays rest on invented
// ones: simulated, or those of a synthetic log.
func (s *Study) InventedAt(k int) bool {
	return s.SimulatedAt(k) || slices.ContainsFunc(s.EventSources(), EventSource.Synthetic)
}

// FixedAt reports whether the k-th delays give the same arrivals for every seed.
func (s *Study) FixedAt(k int) bool {
	return !slices.ContainsFunc(s.EventSources(), func(e EventSource) bool { return !e.Delays[k].Value.Fixed() })
}

// Logs lists the study's logs by their place in the file. It needs no [Study.Resolve].
func (s *Study) Logs() Ordered[*Log] {
	if s.Sources == nil {
		return Ordered[*Log]{{"log", &s.Log}}
	}
	logs := make(Ordered[*Log], len(s.Sources))
	for i := range s.Sources {
		logs[i] = Named[*Log]{"sources." + s.Sources[i].Name, &s.Sources[i].Value.Log}
	}
	return logs
}

// Primary returns the study's only log, or nil if it has several.
func (s *Study) Primary() *Log {
	if logs := s.Logs(); len(logs) == 1 {
		return logs[0].Value
	}
	return nil
}

// ScoredSource returns the place of the source whose events are scored at
// events, and whose entities get rows at cutoffs.
func (s *Study) ScoredSource() int { return max(0, slices.Index(s.Sources.Names(), s.Scored)) }

// EventID returns the column that identifies an event, if there is one.
func (l Log) EventID() string {
	if l.Changes != nil {
		return l.Changes.ID
	}
	return l.ID
}

func (s *Study) checkLogOrSources() error {
	switch hasLog := !reflect.ValueOf(s.Log).IsZero(); {
	case hasLog && s.Sources != nil:
		return s.Errorf("sources", "there is a log as well: move it here under a name of its own, or take sources out")
	case !hasLog && s.Sources == nil:
		return s.Errorf("", "the key log is missing. Name the event log and what its columns mean, or several logs under sources")
	case len(s.Sources) > maxSources:
		return s.Errorf("sources", "%s are more than the limit of %d: ask for fewer", text.Plural(len(s.Sources), "source"), maxSources)
	}
	return nil
}

func (s *Study) resolveSources() error {
	if err := cmp.Or(s.checkLogOrSources(), s.checkSourceName("scored", s.Scored)); err != nil {
		return err
	}
	piped := 0
	for _, log := range s.Logs() {
		if err := s.checkLog(log.Name, log.Value); err != nil {
			return err
		}
		if slices.Contains(log.Value.Path, "-") {
			piped++
		}
		if piped > 1 {
			return s.Errorf(log.Name+".path", "another source reads standard input already: name a file")
		}
	}
	if s.Rows != nil {
		return s.checkColumns("rows.entity", s.Rows.EntityColumns)
	}
	return nil
}

func (s *Study) checkLog(key string, log *Log) error {
	sampled := log.Sampled()
	switch {
	case log.Builtin != "" && log.Path != nil:
		return s.Errorf(key, "it has both path and builtin: keep one")
	case log.ArrivalTime == "" && (log.MissingArrival != "" || log.FixClocks != ""):
		return s.Errorf(key, "missing_arrival and fix_clocks need arrival_time: name that column, or take them out")
	case sampled && log.EntityColumns == nil:
		return s.Errorf(key, "a sample keeps whole entities, but the log has no entity: name that column, or take a shorter log")
	case sampled && s.Primary() == nil:
		return s.Errorf(key+".sample", "a sample of one source would leave the others' keys with part of their events: take it out, and limit the memory with --memory")
	case log.Complete.From.Or(span.Always, s.Zone()) > log.Complete.To.Or(span.Never, s.Zone()):
		return s.Errorf(key+".complete", "from is after to: swap them")
	case log.ID != "" && log.Changes != nil:
		return s.Errorf(key+".id", "id keeps the first of an event's rows, and changes the last: keep one of them")
	}
	return s.checkColumns(key+".entity", log.EntityColumns)
}

func (s *Study) checkColumns(key string, columns []string) error {
	for i, name := range columns {
		if slices.Contains(columns[:i], name) {
			return s.Errorf(key, "%q is listed twice: keep one", name)
		}
	}
	return nil
}

func (s *Study) checkSourceName(key, name string) error {
	switch {
	case name == "" || slices.Contains(s.Sources.Names(), name) || s.Sources == nil && name == "log":
		return nil
	case s.Sources == nil:
		return s.Errorf(key, "the study has one log and no sources: take this out, or name the logs under sources")
	}
	return s.Errorf(key, "%q is not a source: %s", name, text.Suggest(name, s.Sources.Names()))
}

// resolveDelays makes the study's delays name every model that a source names.
// Where neither gives a source a model, it has its logged arrivals.
func (s *Study) resolveDelays() error {
	stated, fallback := s.Delays.Names(), "logged"
	for _, source := range s.Sources {
		for _, own := range source.Value.Delays {
			if own.Name == "" && own.Value.Simulated() {
				fallback = "simulated"
			}
			if own.Name != "" && !slices.Contains(s.Delays.Names(), own.Name) {
				s.Delays = append(s.Delays, Named[Delay]{own.Name, Delay{Use: "logged"}})
			}
		}
	}
	if s.Delays == nil {
		s.Delays = Ordered[Delay]{{fallback, Delay{Use: "logged"}}}
	}
	for i, log := range s.Logs() {
		var own []string
		if s.Sources != nil {
			own = s.Sources[i].Value.spreadDelays(s.Delays.Names())
		}
		for _, name := range s.Delays.Names() {
			if !log.Value.HasArrivals() && !slices.Contains(stated, name) && !slices.Contains(own, name) {
				return s.noArrivals(log.Name, name, len(stated)+len(own) > 0)
			}
		}
	}
	return nil
}

func (s *Study) noArrivals(key, delays string, hasOthers bool) error {
	if hasOthers {
		return s.Errorf(key, "nothing says when events arrive under the delays %q: name the column in %s.arrival_time, or give this source a model of that name", delays, key)
	}
	return s.Errorf(key, "nothing says when events arrive: name the column in %s.arrival_time, or add a model, as in delays: {guess: {exponential: {mean: 2m}}}", key)
}

// spreadDelays gives a single model each of the names, and returns the names that the source has.
func (l *SourceLog) spreadDelays(names []string) []string {
	if len(l.Delays) == 1 && l.Delays[0].Name == "" {
		single := l.Delays[0].Value
		l.Delays = nil
		for _, name := range names {
			l.Delays = append(l.Delays, Named[Delay]{name, single})
		}
	}
	return Ordered[Delay](l.Delays).Names()
}
