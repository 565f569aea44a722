package plain

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// A record holds a number for each column that is wanted of a row. A null is NaN.
type record []float64

// A form says which number stands for a value.
type form int

const (
	asNumber form = iota
	asBool
	asTime // microseconds
	asText // the value's place in alphabetical order
	asHash // a number that only equal values share
)

func formOf(kind eventlog.Kind) form {
	return map[eventlog.Kind]form{eventlog.Number: asNumber, eventlog.Bool: asBool, eventlog.Time: asTime, eventlog.Text: asText}[kind]
}

func (f form) kind() eventlog.Kind {
	return [...]eventlog.Kind{asNumber: eventlog.Number, asBool: eventlog.Bool, asTime: eventlog.Time, asText: eventlog.Text, asHash: eventlog.Text}[f]
}

// A column is one number of each record.
type column struct {
	place int
	form  form
	texts []string // in alphabetical order, once the sheet is sealed

	names, where     string
	value, condition int // among the feed's columns; with no value it is 1
	numeric          bool
	codes            map[string]int // in order of appearance
	ranks            []float64      // by code
}

// text returns the column's value in a record, or the empty text for a null.
func (c *column) text(r record) string {
	if r == nil || math.IsNaN(r[c.place]) {
		return ""
	}
	return c.texts[int(r[c.place])]
}

// A sheet makes records of a log's rows.
type sheet struct {
	*feed.Columns
	columns []*column
	bytes   float64 // that its texts take
}

// want asks for a column, or for several as one text. It is null where a condition does not hold.
func (s *sheet) want(role string, f form, where string, names ...string) *column {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	c := &column{place: len(s.columns), form: f, names: strings.Join(names, "\x00"), where: where, value: feed.None, codes: map[string]int{}}
	for _, known := range s.columns {
		if known.form == f && known.names == c.names && known.where == where {
			return known
		}
	}
	if len(names) == 1 {
		c.value, c.numeric = s.Named(role, names[0], f.kind()), s.KindOf(names[0]) == eventlog.Number
	} else if len(names) > 1 {
		c.value = s.Joined(role, names)
	}
	c.condition = s.Condition(role, where)
	s.columns = append(s.columns, c)
	return c
}

func (s *sheet) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		_, err := s.Log.Find(name)
		return err != nil
	})
}

// read appends row i to r. Its texts have their places only after [sheet.settle].
func (s *sheet) read(r record, rows *feed.Rows, i int) record {
	for _, c := range s.columns {
		r = append(r, s.number(c, rows, i))
	}
	return r
}

func (s *sheet) number(c *column, rows *feed.Rows, i int) float64 {
	switch {
	case c.condition != feed.None && !rows.Columns[c.condition].Holds(i):
		return math.NaN()
	case c.value == feed.None:
		return 1
	case rows.Columns[c.value].Null(i):
		return math.NaN()
	case c.form == asTime:
		return float64(rows.Columns[c.value].Times[i])
	case c.form == asNumber || c.form == asBool:
		return rows.Columns[c.value].Numbers[i]
	}
	text := textAt(rows, c.value, i)
	switch {
	case c.form == asHash && c.numeric && text == "NaN":
		return math.NaN()
	case c.form == asHash:
		// Any bits make a number that is not NaN, once the top one of the exponent is cleared.
		return math.Float64frombits(xxhash.Sum64String(text) &^ (1 << 62))
	}
	if _, known := c.codes[text]; !known {
		const overhead = 80
		c.codes[strings.Clone(text)] = len(c.codes)
		s.bytes += float64(len(text) + overhead)
	}
	return float64(c.codes[text])
}

// textAt returns a value of a column of text. It is empty for a null, and for no column.
func textAt(rows *feed.Rows, column, i int) string {
	if column == feed.None || rows.Columns[column].Null(i) {
		return ""
	}
	return rows.Columns[column].Texts[rows.Columns[column].Codes[i]]
}

// seal sorts the texts, once all rows have been read.
func (s *sheet) seal() {
	for _, c := range s.columns {
		c.texts, c.ranks = append([]string{}, slices.Sorted(maps.Keys(c.codes))...), make([]float64, len(c.codes))
		for rank, text := range c.texts {
			c.ranks[c.codes[text]] = float64(rank)
		}
		c.codes = nil
	}
}

// settle gives a record's texts their places in alphabetical order.
func (s *sheet) settle(r record) {
	for _, c := range s.columns {
		if c.form == asText && !math.IsNaN(r[c.place]) {
			r[c.place] = c.ranks[int(r[c.place])]
		}
	}
}
