package dataset

import (
	"context"
	"slices"

	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
)

// plan notes every key and column that the study needs of the source.
func (l *loader) plan(ctx context.Context, g *gatherer, delayColumns study.Ordered[string]) error {
	s, source := l.o.Study, g.source
	for _, lookup := range l.o.Study.AllLookups() {
		if lookup.Source != source.Place {
			continue
		}
		if err := l.planLookup(ctx, g, lookup); err != nil {
			return err
		}
	}
	if source.Place == s.ScoredSource() {
		if err := l.planScored(g); err != nil {
			return err
		}
	}
	if g.sample > 0 && source.HasEngine() {
		g.outside = newCollector(source, g.feed, nil, "")
		source.Outside = g.outside.index
	}
	for _, c := range g.all() {
		c.want(source.Key+".unit", KeyField(source.Unit))
		for _, column := range delayColumns {
			c.want(column.Value, TextField(column.Name))
		}
	}
	g.planEngines(ctx)
	if source.Changes != nil {
		g.changes = newChanges(g)
	}
	return g.feed.Err()
}

func (l *loader) planLookup(ctx context.Context, g *gatherer, lookup study.Lookup) error {
	s, c := l.o.Study, g.collector(lookup.Theirs, l.o.Study.LookupKey(lookup))
	if lookup.Own {
		l.planGivenEvents(g, c)
		return nil
	}
	if lookup.Features == nil {
		_, err := l.givesText(ctx, g, "label", s.Label.Aggregate, false)
		c.wantAggregate("label", s.Label.Aggregate, false)
		return err
	}
	for _, k := range lookup.Features {
		key, f := "features."+s.Features[k].Name, s.Features[k].Value
		isText, err := l.givesText(ctx, g, key, f.Aggregate, f.Picks())
		if isText {
			err = model.CheckText(s, k)
		}
		if err != nil {
			return err
		}
		c.wantFeature(key, f, isText)
	}
	return nil
}

// givesText reports whether an aggregate takes its value from a column of words. It refuses one that may not.
func (l *loader) givesText(ctx context.Context, g *gatherer, key string, a study.Aggregate, may bool) (bool, error) {
	if a.Of == "" || a.Counts() || a.Agg == "distinct" {
		return false, nil
	}
	words, err := g.feed.HoldsWords(ctx, a.Of)
	if words && !may {
		return false, l.o.Study.Errorf(key+".of", "%q is text, but numbers are needed here: count or distinct take text, and so do a feature's first, last and mode", a.Of)
	}
	return words, err
}

// planScored asks the scored source for those of a row's own columns that no table of rows has.
func (l *loader) planScored(g *gatherer) error {
	if l.data.Rows == nil {
		if err := l.planOwn(g.feed.Columns, g.source.Derive.Names()); err != nil {
			return err
		}
	}
	lacking := slices.Clone(l.data.Own.All)
	if l.data.Rows != nil {
		lacking = slices.DeleteFunc(lacking, l.data.Rows.Has)
	}
	if l.data.Rows == nil || len(lacking) > 0 {
		c := g.collector(g.source.EntityColumns, "")
		for _, f := range lacking {
			c.want(l.data.Own.roles[f], f)
		}
	}
	if l.o.Study.SharesEntity(l.o.Study.ScoredSource()) {
		l.data.Scored = g.source.Index(g.source.EntityColumns)
	}
	return nil
}

// nameTexts notes what the values of the source's text features stand for.
func (l *loader) nameTexts(source *Source) {
	for _, lookup := range l.o.Study.Lookups() {
		if lookup.Source != source.Place {
			continue
		}
		for _, k := range lookup.Features {
			value, _ := l.o.Study.Features[k].Value.Reads()
			if f, _ := l.data.Index(lookup).Field(value); f.Use == AsText {
				l.data.FeatureTexts[k] = slices.DeleteFunc(append([]string{}, source.names[f]...), func(name string) bool { return name == "" })
			}
		}
	}
}
