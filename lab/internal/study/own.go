package study

import (
	"fmt"
	"slices"

	"github.com/latelab/latelab/internal/text"
)

// UseOwnFeatures has the user's code build the rows, in place of the file's features.
func (s *Study) UseOwnFeatures() { s.ownFeatures, s.Features = true, nil }

// OwnFeatures reports whether the user's code builds the rows. Until it has first answered, the study has no features.
func (s *Study) OwnFeatures() bool {
	return s.ownFeatures || slices.ContainsFunc(s.Features, func(f Named[Feature]) bool { return f.Value.Own })
}

// NameOwnFeatures notes the features that the user's code gives.
func (s *Study) NameOwnFeatures(names []string) error {
	if len(names) > maxFeatures {
		return fmt.Errorf("your feature code gives %s, past the limit of %s", text.Plural(len(names), "feature"), text.Count(maxFeatures))
	}
	s.Features = nil
	for _, name := range names {
		s.Features = append(s.Features, Named[Feature]{name, Feature{Own: true}})
	}
	return nil
}

// ownLookups returns one for each source, in which missing events are counted: by
// the rows' entity if the source shares that, and otherwise of all its events.
func (s *Study) ownLookups() (all []Lookup) {
	for place, log := range s.Logs() {
		l := Lookup{Source: place, Own: true}
		if s.SharesEntity(place) {
			l.Ours, l.Theirs = s.RowEntity(), log.Value.EntityColumns
		}
		all = append(all, l)
	}
	return all
}

// checkOwnFeatures refuses what one known_at for each event cannot tell the user's code.
func (s *Study) checkOwnFeatures() error {
	if !s.ownFeatures {
		return s.Errorf("features", "they come from your own code, which a study file never runs: name it with --features 'COMMAND', or as features= in Python")
	}
	for _, log := range s.Logs() {
		switch {
		case log.Value.Changes != nil:
			return s.Errorf(log.Name+".changes", "this does not work with your own features: take it out, and have your code pick each event's newest version with known_at <= cutoff")
		case log.Value.Sampled():
			return s.Errorf(log.Name+".sample", "a sample does not work with your own features, which may take the events of any entity: use a shorter log")
		}
	}
	for _, sc := range s.Schedules {
		if sc.Value.AtArrivals() {
			return s.Errorf("schedules."+sc.Name+".test", "at: arrivals does not work with your own features, as an event then has no one first cutoff that counts it: use at: events")
		}
	}
	return nil
}
