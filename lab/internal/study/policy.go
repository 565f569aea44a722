package study

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/policies"
)

// A Policy says what a pipeline does with late events.
type Policy struct {
	Kind string `key:"kind,short,required" doc:"kept, dropped, corrected, or an engine such as flink."`
	Name string `key:"name" doc:"Its name in the results. Default: its kind."`
	// Stated spells the job's settings by their names. Each has a key: see [settingFields].
	Stated     setting.Values
	GroupByKey bool `key:"group_by_key" doc:"For kafka: the job groups by the topic's own key, and so does not repartition."`

	// Job holds those settings once the study is resolved. A fixed wait has no engine.
	policies.Job
}

// settingFields returns the keys that a policy takes from the table of a job's settings.
func settingFields() (fields []field) {
	stated, _ := reflect.TypeFor[Policy]().FieldByName("Stated")
	types := map[setting.Kind]reflect.Type{
		setting.TextKind: reflect.TypeFor[string](), setting.ColumnsKind: reflect.TypeFor[string](), setting.DurationKind: reflect.TypeFor[Duration](),
		setting.CountKind: reflect.TypeFor[int](), setting.SwitchKind: reflect.TypeFor[bool](),
	}
	for _, s := range new(policies.Job).StudySettings(nil) {
		doc := strings.ReplaceAll(s.Help, "`", "")
		if s.Name == "trigger" {
			doc, _, _ = strings.Cut(doc, "(default")
			doc += "(default: " + span.Compact(defaultTrigger) + ")"
		}
		doc = strings.ToUpper(doc[:1]) + doc[1:] + "."
		fields = append(fields, field{key: s.StudyKey, doc: doc, index: stated.Index, typ: types[s.Kind], enum: s.Choices, setting: s.Name})
	}
	return fields
}

// A fixedWait is a policy that waits by the clock.
type fixedWait struct {
	kind     string
	settings []string // that it takes
	build    func(policies.Job) policies.Policy
}

var fixedWaits = []fixedWait{
	{"kept", nil, func(policies.Job) policies.Policy { return policies.Kept{} }},
	{"dropped", []string{"backfill"}, func(j policies.Job) policies.Policy { return policies.Dropped{Backfill: j.Backfill} }},
	{"corrected", []string{"lateness", "backfill"}, func(j policies.Job) policies.Policy {
		return policies.Corrected{Lateness: j.Lateness, Backfill: j.Backfill}
	}},
}

func (p Policy) fixedWait() fixedWait {
	if i := slices.IndexFunc(fixedWaits, func(w fixedWait) bool { return w.kind == p.Kind }); i >= 0 {
		return fixedWaits[i]
	}
	return fixedWait{}
}

// Engine reports whether p takes its watermark from the events, as a stream engine does.
func (p Policy) Engine() bool { return policies.TraitsOf(p.Kind).Real }

// FixedWait reports whether p is built in, and waits by the clock.
func (p Policy) FixedWait() bool { return p.fixedWait().build != nil }

// Builtin reports whether p is one of latelab's own policies.
func (p Policy) Builtin() bool { return p.FixedWait() || p.Engine() }

// Build returns the policy of a fixed wait.
func (p Policy) Build() policies.Policy { return p.fixedWait().build(p.Job) }

// builtinKinds lists latelab's own policies.
func builtinKinds() (kinds []string) {
	for _, w := range fixedWaits {
		kinds = append(kinds, w.kind)
	}
	return append(kinds, slices.DeleteFunc(policies.Engines(), func(name string) bool { return !Policy{Kind: name}.Engine() })...)
}

// defaultTrigger is the period of micro-batches in a study that states none.
const defaultTrigger = 10 * time.Second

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
		return s.Errorf(key, "%q is not a policy: %s", p.Kind, text.Suggest(p.Kind, append(builtinKinds(), custom...)))
	}
	table := p.StudySettings(eventlog.Options{TimeZone: s.zone}.ParseTime)
	if err := table.Set(p.Stated); err != nil {
		return s.PolicyError(key, err)
	}
	for _, set := range table {
		if set.Get() != "" && !p.Engine() && !slices.Contains(p.fixedWait().settings, set.Name) {
			return s.Errorf(child(key, set.StudyKey), "it means nothing for %s: take it out", p.Kind)
		}
	}
	if p.Name == "" {
		if p.Name = p.Kind; p.Backfill > 0 {
			p.Name += "+backfill"
		}
	}
	switch {
	case p.Kind == "corrected" && p.Lateness == 0:
		return s.Errorf(key, "corrected needs lateness, the time for which a result is revised, as in {kind: corrected, lateness: 1h}")
	case p.GroupByKey && !policies.TraitsOf(p.Kind).Tasks():
		return s.Errorf(child(key, "group_by_key"), "it means nothing for %s: take it out", p.Kind)
	case p.GroupByKey && p.Tasks > 0:
		return s.Errorf(child(key, "tasks"), "it is for a groupBy, and with group_by_key there is one task for each partition: take one of them out")
	case p.Engine():
		if p.Job.Engine = p.Kind; p.Traits().Batched {
			p.Trigger = cmp.Or(p.Trigger, defaultTrigger)
		}
		p.Job = p.WithDefaults()
		if _, err := p.InStudy(time.Second, 0); err != nil {
			return s.PolicyError(key, err)
		}
	}
	p.Stated = table.Values() // with the defaults, so that a run is checked by those that it had
	return nil
}

// PolicyError words an error of the policy at a key, with its settings spelled as a study's keys.
func (s *Study) PolicyError(key string, err error) error {
	fault, ok := errors.AsType[*setting.Error](err)
	if !ok {
		return s.Errorf(key, "%w", err)
	}
	keys := map[string]string{"engine": "kind", "watermark": "watermarks", "window": "window"}
	for _, f := range settingFields() {
		keys[f.setting] = f.key
	}
	return s.errorAt(child(key, keys[fault.Setting]), key, errors.New(fault.Spell(func(name string) string { return keys[name] })))
}

// PoliciesOf returns the policies that run on a schedule, in the study's order.
func (s *Study) PoliciesOf(schedule Schedule) []Policy {
	return slices.DeleteFunc(slices.Clone(s.Policies), func(p Policy) bool {
		return schedule.Policies != nil && !slices.Contains(schedule.Policies, p.Name)
	})
}

// PolicyKey returns the place in the file of the source's k-th policy.
func (e EventSource) PolicyKey(k int) string {
	if e.policy != nil {
		return e.Key + ".policy"
	}
	return item("policies", k)
}

// MayRegroup reports whether a policy's job on the source would repartition it, if its key called for that.
func (e EventSource) MayRegroup(p Policy) bool {
	return p.Engine() && p.Traits().Tasks() && !p.GroupByKey && (p.Tasks > 0 || e.PartitionOf(p) != "")
}
