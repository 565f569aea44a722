package results

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/policies"
)

// A Policy is one of a study's policies. In JSON each setting of its job has its key in
// a study, and a duration is in seconds, as in lateness_s.
type Policy struct {
	Name string
	Kind string // kept, dropped, corrected, an engine or custom
	// GroupByKey says that Kafka Streams was not to repartition.
	GroupByKey bool
	// Job has no engine if the policy is none. Its window and its watermark are each pipeline's.
	Job policies.Job
}

// Engine returns the traits of the policy's engine, which is not Real if there is none.
func (p Policy) Engine() policies.Traits { return policies.TraitsOf(p.Kind) }

// Settings spells those that the policy has, as a study file does.
func (p Policy) Settings() (entries []string) {
	for _, s := range p.Job.StudySettings(nil) {
		if value := s.Get(); value != "" {
			entries = append(entries, s.StudyKey+": "+value)
		}
	}
	return entries
}

// entry spells a policy that is no engine's as a study file lists it.
func (p Policy) entry() string {
	if p.Kind == "custom" || p.Name == p.Kind && p.Settings() == nil {
		return p.Name
	}
	return "{" + strings.Join(append([]string{fmt.Sprintf("kind: %s, name: %q", p.Kind, p.Name)}, p.Settings()...), ", ") + "}"
}

// MarshalJSON writes the settings that do not have their defaults.
func (p Policy) MarshalJSON() ([]byte, error) {
	f := Fields{field("name", p.Name), field("kind", p.Kind)}
	for _, s := range p.Job.StudySettings(nil) {
		if s.Get() != "" {
			f = append(f, settingField(s.StudyKey, s))
		}
	}
	if p.GroupByKey {
		f = append(f, field("group_by_key", true))
	}
	return json.Marshal(f)
}

// UnmarshalJSON reads what [Policy.MarshalJSON] writes.
func (p *Policy) UnmarshalJSON(data []byte) error {
	var stored map[string]json.RawMessage
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	spell := func(key string) (value string) {
		if json.Unmarshal(stored[key], &value) != nil {
			return string(stored[key])
		}
		return value
	}
	*p = Policy{Name: spell("name"), Kind: spell("kind"), GroupByKey: spell("group_by_key") == "true"}
	if p.Engine().Real {
		p.Job.Engine = p.Kind
	}
	for _, s := range p.Job.StudySettings(nil) {
		value := spell(settingKey(s.StudyKey, s))
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && s.Kind == setting.DurationKind {
			value = span.Compact(span.FromSeconds(seconds))
		}
		if value == "" {
			continue
		}
		if err := s.Set(value); err != nil {
			return fmt.Errorf("%s of the policy %s: %w", settingKey(s.StudyKey, s), p.Name, err)
		}
	}
	return nil
}
