package plain

import (
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/rows/expression"
)

// A filter is a feature's where that names the scored row.
type filter struct {
	program *expression.Program
	ofEvent map[string]*column
	ofRow   map[string]*model.Column
}

// wantCompared asks for the columns of an event that such a where names.
func (s *source) wantCompared(key string, where *expression.Expression) map[string]*column {
	columns := map[string]*column{}
	for _, name := range where.Names {
		if !strings.HasPrefix(name, expression.OfRow) {
			columns[name] = s.want(key, formOf(s.KindOf(name)), "", name)
		}
	}
	return columns
}

// newFilters returns one for each feature, or nil where it needs none.
func (d *data) newFilters(rows *model.Table) (filters []*filter, err error) {
	filters = make([]*filter, len(d.compared))
	for k, feature := range d.Study.Features {
		where := feature.Value.RowWhere()
		if where == nil {
			continue
		}
		f := &filter{ofEvent: d.compared[k], ofRow: map[string]*model.Column{}}
		for i, own := range rows.Own {
			f.ofRow[expression.OfRow+own.Name] = &rows.Own[i]
		}
		var kinds []eventlog.Kind
		for _, name := range where.Names {
			if c := f.ofEvent[name]; c != nil {
				kinds = append(kinds, c.form.kind())
			} else {
				kinds = append(kinds, f.ofRow[name].Kind)
			}
		}
		if f.program, err = where.Compile(kinds, d.Study.Zone()); err != nil {
			return nil, d.blame("features."+feature.Name+".where", err)
		}
		filters[k] = f
	}
	return filters, nil
}

// holds reports whether an event counts for a row. With no filter, all do.
func (f *filter) holds(e *event, scored int32) bool {
	if f == nil {
		return true
	}
	var args []*expression.Vector
	for _, name := range f.program.Names {
		if c := f.ofEvent[name]; c != nil {
			args = append(args, new((&rowColumn{column: c}).forModel([]row{{event: e.values}}).Vector))
		} else {
			args = append(args, new(f.ofRow[name].Pick([]int32{scored}).Vector))
		}
	}
	result := []float64{0}
	f.program.Numbers(args, result)
	return result[0] == 1
}
