package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// changes are the columns of a Debezium log. Each message holds a table's row
// before and after a change, and a delete holds only the one before.
type changes struct {
	prefix      string // of the message's fields, such as "payload."
	op, id      *column
	made, noted *column // when the database made the change, and when the connector saw it
	version     *column // may be nil
	all         []*column
}

// findChanges returns nil unless the log has Debezium's envelope.
func findChanges(columns []*column) *changes {
	for _, op := range columns {
		prefix, found := strings.CutSuffix(op.Name, "op")
		if !found || prefix != "" && !strings.HasSuffix(prefix, ".") {
			continue
		}
		c := &changes{prefix: prefix, op: op, all: columns, made: byName(columns, prefix+"source.ts_ms"), noted: byName(columns, prefix+"ts_ms")}
		if c.id = best(columns, c.idScore); c.id == nil || c.made == nil && c.noted == nil {
			continue
		}
		if lsn := byName(columns, prefix+"source.lsn"); lsn != nil && lsn.filled == op.filled && lsn.whole == lsn.distinct {
			c.version = lsn
		}
		return c
	}
	return nil
}

// field returns the name that a column of the changed row has in its table.
func (c *changes) field(column *column) (name string, ok bool) {
	return strings.CutPrefix(column.Name, c.prefix+"after.")
}

// idScore is highest for the table's primary key, which Debezium also makes the message's key.
func (c *changes) idScore(column *column) float64 {
	name, ok := c.field(column)
	if !ok {
		return 0
	}
	score, own := 1+float64(column.distinct)/float64(column.rows), words(name)
	switch {
	case byName(c.all, "key."+name) != nil, byName(c.all, "key.payload."+name) != nil:
		return score + 4
	case slices.Equal(own, []string{"id"}):
		return score + 2
	}
	return score * count(idWords.weight(own[max(0, len(own)-1):]) > 0)
}

// candidates returns the columns that may play a part: the row's, the envelope's
// two times, and what lies outside the message.
func (c *changes) candidates() []*column {
	return slices.DeleteFunc(slices.Clone(c.all), func(column *column) bool {
		_, inRow := c.field(column)
		inEnvelope := strings.HasPrefix(column.Name, c.prefix) && c.prefix != "" || eventlog.InMessage(column.Name) ||
			strings.HasPrefix(column.Name, "schema.") || strings.HasPrefix(column.Name, "transaction.") ||
			slices.Contains([]string{"op", "ts_us", "ts_ns", "key"}, column.Name)
		return inEnvelope && !inRow && column != c.made && column != c.noted
	})
}

// split narrows the times. An event's is one in its row that no change moves, or
// else when the change was made.
func (c *changes) split(events, arrivals []*column, d dump) (_, _ []*column) {
	own := slices.DeleteFunc(slices.Clone(events), func(column *column) bool {
		_, inRow := c.field(column)
		return !inRow || column.leaning() < 0 || otherTimeWords.weight(column.words) > 0 || slices.Contains(column.words, "modified")
	})
	if len(own) == 0 {
		own = []*column{cmp.Or(c.made, c.noted)}
	}
	if d.stamp == nil {
		arrivals = []*column{cmp.Or(c.noted, c.made)}
	}
	return own, arrivals
}

// derive returns the name by which a study knows a column. One of the changed row
// is derived, so that a delete has it too; fallback is for where neither side does.
func (c *changes) derive(derived *[]feed.Derived, column, fallback *column) string {
	name, inRow := c.field(column)
	if !inRow {
		return column.Name
	}
	var sources []string
	for _, from := range []string{column.Name, c.prefix + "before." + name} {
		if byName(c.all, from) != nil {
			sources = append(sources, quoted(from))
		}
	}
	if fallback != nil {
		sources = append(sources, quoted(fallback.Name))
	}
	if len(sources) == 1 {
		return column.Name
	}
	for byName(c.all, name) != nil || name == "row" {
		name += "_"
	}
	if !slices.ContainsFunc(*derived, func(d feed.Derived) bool { return d.Name == name }) {
		*derived = append(*derived, feed.Derived{Name: name, Source: strings.Join(sources, " ?? ")})
	}
	return name
}

var plainName = regexp.MustCompile(`^(op|[a-zA-Z_]\w*(\.[a-zA-Z_]\w*)+)$`)

// quoted spells a column's name for an expression.
func quoted(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return "$env[" + strconv.Quote(name) + "]"
}
