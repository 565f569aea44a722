package study

import (
	"cmp"
	"slices"

	"github.com/latelab/latelab/internal/text"
)

// A Lookup finds the events of one source that belong to a row: those whose
// columns Theirs equal the row's columns Ours. With no columns it finds all.
type Lookup struct {
	Source       int
	Ours, Theirs Columns
	Features     []int // the places of the features that aggregate these events
	Own          bool  // the events go to the user's code, and Features is empty
}

// Lookups groups the aggregate features by their source and key.
func (s *Study) Lookups() (all []Lookup) {
	if s.OwnFeatures() {
		return s.ownLookups()
	}
	for i, f := range s.Features {
		if f.Value.Expr != "" {
			continue
		}
		l := s.lookup(f.Value.Scope)
		at := slices.IndexFunc(all, func(known Lookup) bool {
			return known.Source == l.Source && slices.Equal(known.Ours, l.Ours) && slices.Equal(known.Theirs, l.Theirs)
		})
		if at < 0 {
			at, all = len(all), append(all, l)
		}
		all[at].Features = append(all[at].Features, i)
	}
	return all
}

// LabelLookup finds the events of a label that comes from the future.
func (s *Study) LabelLookup() Lookup { return s.lookup(s.Label.Scope) }

// LookupKey returns the place in the file to blame for a lookup's columns.
func (s *Study) LookupKey(l Lookup) string {
	if l.Own {
		return s.Logs()[l.Source].Name
	}
	if l.Features == nil {
		return "label.by"
	}
	return "features." + s.Features[l.Features[0]].Name + ".by"
}

// RowEntity returns the columns of a row that make its entity.
func (s *Study) RowEntity() Columns {
	if s.Rows != nil {
		return s.Rows.EntityColumns
	}
	return s.Logs()[s.ScoredSource()].Value.EntityColumns
}

func (s *Study) rowEntityKey() string {
	if s.Rows != nil {
		return "rows.entity"
	}
	return s.Logs()[s.ScoredSource()].Name + ".entity"
}

// IsEntity reports whether a lookup goes by the row's entity.
func (s *Study) IsEntity(l Lookup) bool { return slices.Equal(l.Ours, s.RowEntity()) }

// KeyColumns lists the columns of a row that any lookup goes by.
func (s *Study) KeyColumns() (columns Columns) {
	for _, scope := range s.scopes() {
		for _, name := range s.lookup(scope.Value).Ours {
			if !slices.Contains(columns, name) {
				columns = append(columns, name)
			}
		}
	}
	return columns
}

// scopes lists whatever aggregates events, by its place in the file.
func (s *Study) scopes() (all Ordered[Scope]) {
	for _, f := range s.Features {
		if f.Value.Expr == "" && !f.Value.Own {
			all = append(all, Named[Scope]{"features." + f.Name, f.Value.Scope})
		}
	}
	if s.Labelled() && s.LabelKind() == FromFuture {
		all = append(all, Named[Scope]{"label", s.Label.Scope})
	}
	return all
}

func (s *Study) sourceOf(scope Scope) int {
	if at := slices.Index(s.Sources.Names(), scope.SourceName); at >= 0 {
		return at
	}
	return s.ScoredSource()
}

// lookup goes by the source's entity unless the scope has a key. A study's only
// log may name its entity otherwise than the rows do; one of several may not,
// or cards could be matched with merchants.
func (s *Study) lookup(scope Scope) Lookup {
	l := Lookup{Source: s.sourceOf(scope)}
	for _, pair := range scope.By {
		l.Ours, l.Theirs = append(l.Ours, pair.Name), append(l.Theirs, pair.Value)
	}
	if scope.By == nil {
		l.Theirs = s.Logs()[l.Source].Value.EntityColumns
		l.Ours = l.Theirs
		if s.Primary() != nil {
			l.Ours = s.RowEntity()
		}
	}
	return l
}

func (s *Study) checkScope(key string, scope Scope) error {
	return cmp.Or(s.checkSourceName(key+".source", scope.SourceName), s.checkColumns(key+".by", Ordered[string](scope.By).Names()))
}

// checkKeys checks that each row can be matched with its events.
func (s *Study) checkKeys() error {
	for _, scope := range s.scopes() {
		l := s.lookup(scope.Value)
		log := s.Logs()[l.Source]
		sampled := log.Value.Sampled()
		switch {
		case (len(l.Ours) == 0) != (len(l.Theirs) == 0):
			return s.Errorf("rows", "rows are matched to events by entity: give both rows.entity and %s.entity, or neither", log.Name)
		case len(l.Ours) != len(l.Theirs):
			return s.Errorf("rows.entity", "it names %s, but %s.entity names %d: give one for each", text.Plural(len(l.Ours), "column"), log.Name, len(l.Theirs))
		case sampled && (!s.IsEntity(l) || !slices.Equal(l.Theirs, log.Value.EntityColumns)):
			return s.Errorf(scope.Name+".by", "a sample of entities would leave this key with part of its events: take the sample out, and limit the memory with --memory")
		}
	}
	for i, log := range s.Logs() {
		takes := func(scope Named[Scope]) bool { return s.sourceOf(scope.Value) == i }
		if scored := i == s.ScoredSource() && (s.Rows == nil || s.Primary() != nil); !scored && !s.OwnFeatures() && !slices.ContainsFunc(s.scopes(), takes) {
			return s.Errorf(log.Name, "no feature or label takes its events: name it in a feature's source, or take it out")
		}
	}
	return nil
}

// AllLookups lists those of the features, and then that of a label from the future.
func (s *Study) AllLookups() []Lookup {
	if s.Labelled() && s.LabelKind() == FromFuture {
		return append(s.Lookups(), s.LabelLookup())
	}
	return s.Lookups()
}

// SharesEntity reports whether the rows' entities are those of the source at a place.
func (s *Study) SharesEntity(place int) bool {
	ours, theirs := s.RowEntity(), s.Logs()[place].Value.EntityColumns
	return slices.Equal(ours, theirs) || s.Primary() != nil && len(ours) == len(theirs)
}
