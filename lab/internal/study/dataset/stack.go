package dataset

import (
	"bytes"
	"cmp"
	"encoding/gob"
)

// A Stack joins the rows that several shards give. It can be sent to another process.
type Stack struct {
	columns Columns
	rows    int
}

// NewStack starts a stack of those of the fields that the index has.
func (x *Index) NewStack(fields []Field) *Stack {
	return &Stack{columns: newColumns(newColumns(x.fields).Only(fields).fields)}
}

// Stack returns a stack of some events, with those of the fields that they have.
func (e *Events) Stack(fields []Field, events []int32) *Stack {
	s := e.Index.NewStack(fields)
	s.Add(&Stack{e.Only(fields).Pick(events), len(events)})
	return s
}

// Len returns the number of rows.
func (s *Stack) Len() int { return s.rows }

// Add appends the rows of a stack with the same fields.
func (s *Stack) Add(more *Stack) {
	for i, column := range more.columns.columns {
		s.columns.columns[i].extend(column, 0, more.rows)
	}
	s.rows += more.rows
}

// Columns ends the stack. Its categories are numbered as in the source.
func (s *Stack) Columns(source *Source) Columns {
	for i, f := range s.columns.fields {
		switch f.Use {
		case AsID:
			s.columns.columns[i].(*Texts).Alphabetize()
		case AsText:
			s.columns.columns[i].(*Texts).adopt(union([]string{""}, source.names[f]))
		}
	}
	return s.columns
}

type stackHeading struct {
	Fields []Field
	Rows   int
}

// GobEncode implements [gob.GobEncoder].
func (s *Stack) GobEncode() ([]byte, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(stackHeading{s.columns.fields, s.rows})
	for _, column := range s.columns.columns {
		err = cmp.Or(err, column.write(&b, 0, s.rows))
	}
	return b.Bytes(), err
}

// GobDecode implements [gob.GobDecoder].
func (s *Stack) GobDecode(data []byte) error {
	var heading stackHeading
	r := bytes.NewReader(data)
	err := gob.NewDecoder(r).Decode(&heading)
	s.columns, s.rows = newColumns(heading.Fields), heading.Rows
	for _, column := range s.columns.columns {
		err = cmp.Or(err, column.read(r))
	}
	return err
}
