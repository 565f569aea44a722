package study

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

type policyKind struct {
	keys  []string // the settings that it takes
	build func(Policy) policies.Policy
}

// Engines check their own settings, and say what to use instead.
var engineKind = policyKind{[]string{"lateness", "backfill", "partition", "idle", "trigger", "interval", "kafka_io"}, func(p Policy) policies.Policy {
	return policies.Job{
		Engine: p.Kind, Lateness: p.Lateness.D(), Idle: p.Idle.D(), Trigger: p.Trigger.D(), Backfill: p.Backfill.D(),
		Interval: cmp.Or(p.Interval.D(), policies.Zero), KafkaIO: p.KafkaIO,
	}
}}

var policyKinds = map[string]policyKind{
	"kept":    {nil, func(Policy) policies.Policy { return policies.Kept{} }},
	"dropped": {[]string{"backfill"}, func(p Policy) policies.Policy { return policies.Dropped{Backfill: p.Backfill.D()} }},
	"corrected": {[]string{"lateness", "backfill"}, func(p Policy) policies.Policy {
		return policies.Corrected{Lateness: p.Lateness.D(), Backfill: p.Backfill.D()}
	}},
	"flink":     engineKind,
	"flink-sql": engineKind,
	"spark":     engineKind,
	"kafka":     engineKind,
	"beam":      engineKind,
}

// Builtin reports whether p is one of latelab's own policies.
func (p Policy) Builtin() bool { return policyKinds[p.Kind].build != nil }

// Build returns the policy that a built-in p describes.
func (p Policy) Build() policies.Policy { return policyKinds[p.Kind].build(p) }

// Engine reports whether p takes its watermark from the events, as a stream engine does.
func (p Policy) Engine() bool { return slices.Contains(policyKinds[p.Kind].keys, "partition") }

// FixedWait reports whether p is built in, and waits by the clock.
func (p Policy) FixedWait() bool { return p.Builtin() && !p.Engine() }

func (s *Study) resolvePolicies(custom []string) error {
	if s.Policies == nil {
		s.Policies = []Policy{{Kind: "kept"}, {Kind: "dropped"}}
	}
	for i := range s.Policies {
		key, p := item("policies", i), &s.Policies[i]
		if err := s.resolvePolicy(key, p, custom); err != nil {
			return err
		}
		if slices.ContainsFunc(s.Policies[:i], func(q Policy) bool { return q.Name == p.Name }) {
			return s.Errorf(key, "another policy is named %q too: give this one a name of its own, as in {kind: %s, name: second}", p.Name, p.Kind)
		}
	}
	return nil
}

func (s *Study) resolvePolicy(key string, p *Policy, custom []string) error {
	if !p.Builtin() && !slices.Contains(custom, p.Kind) {
		return s.Errorf(key, "%q is not a policy: %s", p.Kind, text.Suggest(p.Kind, slices.Concat(slices.Sorted(maps.Keys(policyKinds)), custom)))
	}
	if err := s.only(key, reflect.ValueOf(*p), p.Kind, slices.Concat(policyKinds[p.Kind].keys, []string{"kind", "name"})...); err != nil {
		return err
	}
	if p.Name == "" {
		if p.Name = p.Kind; p.Backfill > 0 {
			p.Name += "+backfill"
		}
	}
	if p.Kind == "corrected" && p.Lateness == 0 {
		return s.Errorf(key, "corrected needs lateness, the time for which a result is revised, as in {kind: corrected, lateness: 1h}")
	}
	if p.Kind == "spark" {
		p.Trigger = cmp.Or(p.Trigger, Duration(10*time.Second))
	}
	if p.Engine() {
		if _, err := p.Build().(policies.Job).InStudy(time.Second, 0); err != nil {
			return s.Errorf(key, "%w", err)
		}
	}
	return nil
}

// PoliciesOf returns the policies that run on a schedule, in the study's order.
func (s *Study) PoliciesOf(schedule Schedule) []Policy {
	return slices.DeleteFunc(slices.Clone(s.Policies), func(p Policy) bool {
		return schedule.Policies != nil && !slices.Contains(schedule.Policies, p.Name)
	})
}
