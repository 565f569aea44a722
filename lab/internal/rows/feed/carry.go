package feed

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/table"
)

// CarryAll asks for all of the log's own columns, to be copied to an output: the
// two times as times, and the rest exactly. Call it after asking for the columns
// that have a part to play, since the log's first rows may lack one of those.
func (s *Source) CarryAll(ctx context.Context) {
	var carried []eventlog.Column
	s.Carried = nil
	for _, c := range s.Log.Columns() {
		c.Kind = eventlog.Exact
		for _, time := range []int{s.EventTime, s.ArrivalTime} {
			if time != None && s.want[time].Name == c.Name {
				c.Kind = eventlog.Time
			}
		}
		s.Carried, carried = append(s.Carried, s.ask(s.stored(c))), append(carried, c)
	}
	s.header = TableColumns(ctx, s.Log, carried)
}

// Header returns the carried columns, followed by added. One of the log's
// whose name is taken gets "log_" before it.
func (s *Source) Header(added ...table.Column) []table.Column {
	own := slices.Clone(s.header)
	for i := range own {
		name := own[i].Name
		taken := func(c table.Column) bool { return strings.EqualFold(c.Name, name) }
		for slices.ContainsFunc(added, taken) || name != own[i].Name && slices.ContainsFunc(own, taken) {
			name = "log_" + name
		}
		own[i].Name = name
	}
	return append(own, added...)
}

// TableColumns gives the columns of a table that takes the wanted columns of a
// log. Their types are looked up once, and only for a format that needs them.
func TableColumns(ctx context.Context, log *eventlog.Log, want []eventlog.Column) []table.Column {
	kinds := map[eventlog.Kind]table.Kind{
		eventlog.Text: table.Text, eventlog.Number: table.Number, eventlog.Time: table.Time, eventlog.Bool: table.Bool, eventlog.Exact: table.Exact,
	}
	var carried []string
	stored := sync.OnceValues(func() ([]arrow.Field, error) { return log.StoredAs(ctx, carried) })
	columns := make([]table.Column, len(want))
	for i, c := range want {
		columns[i] = table.Column{Name: c.Name, Kind: kinds[c.Kind]}
		if c.Kind != eventlog.Exact {
			continue
		}
		at := len(carried)
		carried = append(carried, c.Name)
		columns[i].Stored = func() (arrow.Field, error) {
			fields, err := stored()
			if err != nil {
				return arrow.Field{}, err
			}
			return fields[at], nil
		}
	}
	return columns
}
