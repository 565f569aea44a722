package source

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"
	pf "github.com/parquet-go/parquet-go/format"
)

// parquetTable reads a Parquet file, one job to a row group.
type parquetTable struct {
	in     *input
	file   *parquet.File
	names  []string
	leaves []leaf
	// rows counts those to read, which follow so many others.
	rows, before int64

	elements []*pf.SchemaElement // of the leaves
}

// A leaf is a column that holds values.
type leaf struct {
	column *parquet.Column
	values valueType
	lists  []int // for each list that it lies in, the definition level of an element
}

func openParquet(in *input, _ Settings) (Table, error) {
	file, err := openFooter(in)
	if err != nil {
		return nil, err
	}
	t := &parquetTable{in: in, file: file}
	for i := range file.Metadata().Schema[1:] {
		if e := &file.Metadata().Schema[i+1]; e.NumChildren.V == 0 {
			t.elements = append(t.elements, e)
		}
	}
	if err := t.walk(file.Root(), nil, nil); err != nil {
		return nil, err
	}
	t.names = distinct(t.names)
	for _, group := range file.Metadata().RowGroups {
		if t.rows += group.NumRows; group.NumRows < 0 || len(group.Columns) != len(t.leaves) {
			return nil, damaged(errors.New("a row group does not fit the schema"))
		}
	}
	if t.rows != file.NumRows() && file.NumRows() != 0 { // early parquet-rs left the count at 0
		return nil, damaged(fmt.Errorf("it counts %d rows, but its row groups hold %d", file.NumRows(), t.rows))
	}
	return t, nil
}

// walk gathers the leaves under a group. The wrappers that Parquet puts
// inside a list or a map (list.element, key_value) stay out of the names.
func (t *parquetTable) walk(group *parquet.Column, path []string, lists []int) error {
	if group.Depth() > MaxNesting {
		return fmt.Errorf("it is nested more than %d deep, which is the limit", MaxNesting)
	}
	for _, c := range group.Columns() {
		path, lists := path[:len(path):len(path)], lists[:len(lists):len(lists)]
		if wrapper := len(path) > 0 && len(group.Columns()) == 1 && (c.Repeated() || group.Repeated()); !wrapper {
			path = append(path, c.Name())
		}
		if c.Repeated() {
			lists = append(lists, c.MaxDefinitionLevel())
		}
		if !c.Leaf() {
			if err := t.walk(c, path, lists); err != nil {
				return err
			}
			continue
		}
		if len(t.leaves) == MaxColumns {
			return errTooWide
		}
		t.names = append(t.names, strings.Join(path, "."))
		t.leaves = append(t.leaves, leaf{column: c, values: typeOf(c.Type(), t.elements[len(t.leaves)]), lists: lists})
	}
	return nil
}

func (t *parquetTable) Fields() ([]string, error) { return t.names, nil }
func (t *parquetTable) Rows() int64               { return t.rows }

func (t *parquetTable) Split(r *Request, add func(Job) error) error {
	wanted := positions(t.names, r.Names)
	first := int64(1)
	for i := range t.file.Metadata().RowGroups {
		group, start := &t.file.Metadata().RowGroups[i], first
		if first += group.NumRows; start <= t.before || start > t.before+t.rows {
			continue
		}
		if err := add(func(c *Chunk, emit func() error) error { return t.read(group, start, wanted, c, emit) }); err != nil {
			return err
		}
	}
	return nil
}

// read emits a row group. A chunk ends wherever a page of any column does, so
// that its vectors are views of the decoded pages.
func (t *parquetTable) read(group *pf.RowGroup, first int64, wanted []int, c *Chunk, emit func() error) error {
	for len(c.pages) < len(wanted) {
		c.pages = append(c.pages, new(pageCursor))
	}
	for i, at := range wanted {
		if at >= 0 {
			c.pages[i].start(t.in, &t.leaves[at], &group.Columns[at].MetaData)
		}
	}
	for done := int64(0); done < group.NumRows; done += int64(c.Len) {
		c.begin(t.in.name+" row", first+done, len(wanted))
		c.Len = int(min(chunkRows, group.NumRows-done))
		for i, at := range wanted {
			if at < 0 {
				continue
			}
			ready, err := c.pages[i].ready()
			if err != nil {
				return fmt.Errorf("in column %q from row %d on, %w", t.names[at], first+done, err)
			}
			c.Len = min(c.Len, ready)
		}
		for i, at := range wanted {
			if at >= 0 {
				c.Columns[i] = c.pages[i].take(c.Len)
			}
		}
		if err := emit(); err != nil {
			return err
		}
	}
	for i, at := range wanted {
		if at >= 0 && !c.pages[i].spent() {
			return damaged(fmt.Errorf("column %q has more values than there are rows", t.names[at]))
		}
	}
	return nil
}
