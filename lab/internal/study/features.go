package study

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/latelab/latelab/features"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/rows/expression"
)

// only checks that a mapping has no keys set but the allowed ones, which suit what.
func (s *Study) only(key string, v reflect.Value, what string, allowed ...string) error {
	for _, f := range fieldsOf(v.Type()) {
		if !v.FieldByIndex(f.index).IsZero() && !slices.Contains(allowed, f.key) {
			return s.Errorf(key+"."+f.key, "it means nothing for %s: take it out", what)
		}
	}
	return nil
}

func (s *Study) resolveFeatures() error {
	if s.OwnFeatures() {
		return s.checkOwnFeatures()
	}
	if len(s.Features) == 0 {
		return s.Errorf("features", "there are none: add one, as in events: {agg: count, over: 1h}, or bring your own code with --features")
	}
	if !slices.ContainsFunc(s.Features, func(f Named[Feature]) bool { return f.Value.Expr == "" }) {
		return s.Errorf("features", "none takes events, so none can be late: add an aggregate, as in events: {agg: count, over: 1h}")
	}
	for _, entry := range s.Features {
		key, f := "features."+entry.Name, entry.Value
		what, allowed := "a feature with expr", []string{"expr", "round", "default"}
		if f.Expr == "" {
			if err := s.checkAggregate(key, f.Aggregate); err != nil {
				return err
			}
			if err := s.checkScope(key, f.Scope); err != nil {
				return err
			}
			if len(s.Sources) > 1 && f.SourceName == "" {
				return s.Errorf(key, "say whose events it takes: add source, which is %s", text.List(s.Sources.Names(), "or"))
			}
			what, allowed = f.Agg, []string{"agg", "of", "where", "percentile", "source", "by", "over", "last", "ago", "inclusive", "round", "default"}
		}
		switch {
		case f.Agg == "decayed_sum" && f.HalfLife == 0:
			return s.Errorf(key, "decayed_sum needs half_life, such as 1h")
		case f.Agg == "decayed_sum":
			allowed = append(allowed, "half_life")
		case f.Agg == "first" || f.Agg == "last":
			allowed = append(allowed, "nulls")
		case strings.HasPrefix(f.Agg, "since_"):
			allowed = append(allowed, "in", "age_at")
		}
		if err := s.only(key, reflect.ValueOf(f), what, allowed...); err != nil {
			return err
		}
		if f.Over > math.MaxInt64-f.Ago {
			return s.Errorf(key, "over and ago together are past the limit of 292 years: leave out over, to take all history")
		}
		if f.Round != nil && (*f.Round < -15 || *f.Round > 15) {
			return s.Errorf(key+".round", "%d is not a count of decimals: give -15 to 15", *f.Round)
		}
	}
	return nil
}

// AtRequest reports whether the feature's age is measured at the moment of the answer.
func (f Feature) AtRequest() bool { return f.AgeAt == "request" }

// KeepsNulls reports whether the feature takes a null as a value.
func (f Feature) KeepsNulls() bool { return f.Nulls == "keep" }

// RowWhere returns the feature's where if that names a column of the scored row, and otherwise nil.
func (f Feature) RowWhere() *expression.Expression {
	where, err := expression.Parse(f.Where) // whoever reads the log reports what is wrong with it
	if err != nil || !slices.ContainsFunc(where.Names, func(name string) bool { return strings.HasPrefix(name, expression.OfRow) }) {
		return nil
	}
	return where
}

// Reads returns what the feature needs of each event by itself: its value and,
// where a null does not mean that it is skipped, whether it is taken.
func (f Feature) Reads() (value, taken Aggregate) {
	value, taken = f.Aggregate, Aggregate{Agg: "count"}
	if f.RowWhere() != nil {
		value.Where = ""
	}
	if f.KeepsNulls() {
		value.Where, taken.Where = "", value.Where
	}
	return value, taken
}

// Picks reports whether the aggregate gives one of its events' values, which may then be text.
func (a Aggregate) Picks() bool { return features.TraitsOf(a.Agg).Picks }

// Counts reports whether the aggregate uses only which events there are, not their values.
func (a Aggregate) Counts() bool { return !features.TraitsOf(a.Agg).Valued }

func (s *Study) checkAggregate(key string, a Aggregate) error {
	switch known := features.Aggregates(); {
	case a.Agg == "":
		return s.Errorf(key, "give agg, such as count or sum, or expr for a feature made of others")
	case !slices.Contains(known, a.Agg):
		return s.Errorf(key+".agg", "%q is not an aggregate: %s", a.Agg, suggest(a.Agg, known, aggregateHints))
	case a.Of == "" && !a.Counts() && a.Agg != "decayed_sum":
		return s.Errorf(key, "%s needs of: the column to aggregate", a.Agg)
	case (a.Agg == "percentile") != (a.Percentile != nil):
		return s.Errorf(key, "agg: percentile and the key percentile go together, as in {agg: percentile, percentile: 90, of: amount}")
	case a.Percentile != nil && *a.Percentile > 100:
		return s.Errorf(key+".percentile", "%v is above 100", *a.Percentile)
	}
	return nil
}

// Labelled reports whether rows have labels, and so whether there is a model.
func (s *Study) Labelled() bool { return s.Label != nil }

// A LabelKind says where labels come from.
type LabelKind int

// The places that labels come from.
const (
	FromFuture LabelKind = iota // the entity's events after the cutoff
	FromEvent                   // a column of the scored event
	FromRows                    // a column of the rows table
	FromTable                   // a table of their own
)

// LabelKind says where a labelled study's labels come from.
func (s *Study) LabelKind() LabelKind {
	switch {
	case s.Rows != nil && s.Rows.Label != "":
		return FromRows
	case s.Label.Path != nil:
		return FromTable
	case s.Label.Column != "":
		return FromEvent
	}
	return FromFuture
}

func (s *Study) resolveLabel() error {
	if s.Rows != nil && s.Rows.Label != "" && s.Label == nil {
		s.Label = &Label{}
	}
	l := s.Label
	if l == nil {
		return nil
	}
	value, late := reflect.ValueOf(*l), []string{"unmatched", "matures", "as_of"}
	switch s.LabelKind() {
	case FromRows:
		return s.only("label", value, "labels that come from rows.label", append(late, "arrival_time")...)
	case FromEvent:
		return s.only("label", value, "a label in a column of the log", append(late, "column", "arrival_time")...)
	case FromTable:
		return s.checkLabelTable(l, append(late, "arrival_time"))
	}
	if err := s.checkScope("label", l.Scope); err != nil {
		return err
	}
	switch {
	case l.Within == 0:
		return s.Errorf("label", "say where it comes from: within, for the log's future; column, for the scored event; or path, for a table")
	case l.Agg == "decayed_sum" || strings.HasPrefix(l.Agg, "since_"):
		return s.Errorf("label.agg", "%s looks back from the cutoff, so it cannot be a label: use count, sum or the like", l.Agg)
	case l.Agg == "":
		return s.only("label", value, "a label with no agg", "source", "by", "where", "within", "matures", "as_of")
	}
	return cmp.Or(s.checkAggregate("label", l.Aggregate), s.only("label", value, "a label from the log's future", append(late, "source", "by", "agg", "of", "where", "percentile", "within")...))
}

func (s *Study) checkLabelTable(l *Label, allowed []string) error {
	scored := s.Logs()[s.ScoredSource()]
	switch {
	case (l.EntityColumns == nil) == (l.ID == ""):
		return s.Errorf("label", "say how the table joins: give its column of entities as entity, or its column of event ids as id")
	case l.ID != "" && s.Rows != nil && s.Rows.ID == "":
		return s.Errorf("label.id", "joining by id needs rows.id: name the column of ids in your table of rows")
	case l.ID != "" && s.Rows == nil && scored.Value.EventID() == "":
		return s.Errorf("label.id", "joining by id needs %s.id: name the log's column of event ids", scored.Name)
	case l.EntityColumns != nil && s.RowEntity() == nil:
		return s.Errorf("label.entity", "joining by entity needs %s: name that column", s.rowEntityKey())
	case l.EntityColumns != nil && len(l.EntityColumns) != len(s.RowEntity()):
		return s.Errorf("label.entity", "it names %s, but %s names %d: give one for each", text.Plural(len(l.EntityColumns), "column"), s.rowEntityKey(), len(s.RowEntity()))
	case l.Within != 0 && l.Time == "":
		return s.Errorf("label.within", "give time as well: the table's column of when each label happened")
	case l.EntityColumns != nil:
		allowed = append(allowed, "entity", "time", "within")
	}
	for _, f := range fieldsOf(reflect.TypeFor[Source]()) {
		allowed = append(allowed, f.key)
	}
	return s.only("label", reflect.ValueOf(*l), "labels from this table", append(allowed, "id", "column")...)
}

func (s *Study) resolveModel() error {
	if !s.Labelled() {
		if s.Model != nil || s.Metric != nil || s.Inputs != nil || s.Repair {
			return s.Errorf("", "model, metric, inputs and repair need a label: add one, or take them out")
		}
		return nil
	}
	s.Model = cmp.Or(s.Model, &Model{Kind: "boosted"})
	if (s.Model.Kind == "formula") != (s.Model.Score != "") {
		return s.Errorf("model", "kind: formula and the key score go together, as in {kind: formula, score: orders / (recency + 30)}")
	}
	if s.Model.Saved() != (s.Model.Path != "") {
		return s.Errorf("model", "the key path goes with kind: lightgbm or xgboost, as in {kind: lightgbm, path: model.txt}")
	}
	if s.Model.Kind != "xgboost" && (s.Model.Missing != "" || s.Model.Categories != nil) {
		return s.Errorf("model", "the keys missing and categories go with kind: xgboost, whose files may leave them out")
	}
	for _, name := range s.Inputs {
		if slices.Contains(s.Features.Names(), name) {
			return s.Errorf("inputs", "%q is the name of a feature too: rename the feature", name)
		}
	}
	return nil
}
