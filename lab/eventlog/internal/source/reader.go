package source

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// A Reader is an open File: its table, with the columns that its path adds.
type Reader struct {
	file  *File
	table Table
	in    *input
	holds atomic.Int32
}

// Close frees the file, once every hold on it has been released.
func (r *Reader) Close() {
	if r.holds.Add(-1) < 0 {
		r.in.close()
	}
}

// Hold keeps the file open, for a job that has yet to run, until release.
func (r *Reader) Hold() (release func()) {
	r.holds.Add(1)
	return r.Close
}

// Remarking returns a job that has remarks and no rows.
func Remarking(remarks ...Cases) Job {
	return func(c *Chunk, emit func() error) error {
		c.begin("", 0, len(c.own))
		c.Remarks = append(c.Remarks, remarks...)
		return emit()
	}
}

// Rows counts the file's rows, or estimates them.
func (r *Reader) Rows() int64 { return r.table.Rows() }

// An Origin is what kind of file values come from, which hints at their spelling.
type Origin uint8

// The origins.
const (
	Typed      Origin = iota // the file tells text from numbers
	Sheet                    // likewise, and a number may be a count of days
	Delimited                // quotes say little
	Semicolons               // likewise, and numbers often have decimal commas
)

// Origin says what kind of file this is.
func (r *Reader) Origin() Origin {
	switch t := r.table.(type) {
	case *workbookTable:
		return Sheet
	case *dumpTable:
		if !t.console {
			return Delimited
		}
	case *csvTable:
		if t.separator == ';' {
			return Semicolons
		}
		return Delimited
	}
	return Typed
}

// Fields names the columns. It may use the reader up.
func (r *Reader) Fields() ([]string, error) {
	fields, err := r.table.Fields()
	if err != nil {
		return nil, r.fail(err)
	}
	fields = slices.Clone(fields)
	for _, key := range r.file.keys {
		if !slices.Contains(fields, key) {
			fields = append(fields, key)
		}
	}
	return fields, nil
}

// Types gives the type that the file states for each name: none where it
// states none, and Null for a column that it lacks.
func (r *Reader) Types(names []string) []arrow.Field {
	fields := make([]arrow.Field, len(names))
	typed, ok := r.table.(interface{ Types() []arrow.Field })
	if !ok {
		return fields
	}
	own, err := r.table.Fields()
	if err != nil {
		return fields // reading its values will say why
	}
	types := typed.Types()
	for i, at := range positions(own, names) {
		if at >= 0 {
			fields[i] = types[at]
		} else if Position(r.file.keys, names[i]) < 0 {
			fields[i].Type = arrow.Null
		}
	}
	return fields
}

// Split hands over, in order, jobs that between them read every row. Errors
// of add and of a job's emit come back as they are.
func (r *Reader) Split(req *Request, add func(Job) error) error {
	remarks := slices.Clone(r.in.remarks)
	keys, more, err := r.supply(req)
	if err != nil {
		return r.fail(err)
	}
	if remarks = append(remarks, more...); len(remarks) > 0 {
		if err := add(Remarking(remarks...)); err != nil {
			return err
		}
	}
	return r.blame(func(passed *error) error {
		return r.table.Split(req, func(job Job) error {
			*passed = add(r.complete(job, keys))
			return *passed
		})
	})
}

// blame names the file in any error of do but the one that do passed along.
func (r *Reader) blame(do func(passed *error) error) error {
	var passed error
	err := guard(func() error { return do(&passed) })
	switch {
	case passed != nil:
		return passed
	case err != nil:
		return r.fail(err)
	}
	return nil
}

// complete makes a job fill in the columns that come from the file's path.
func (r *Reader) complete(job Job, keys map[int]*Vector) Job {
	return func(c *Chunk, emit func() error) error {
		return r.blame(func(passed *error) error {
			var zeros []int32
			return job(c, func() error {
				for i, value := range keys {
					if len(zeros) < c.Len {
						zeros = make([]int32, c.Len)
					}
					c.Columns[i] = Vector{Form: Bytes, Dict: value, Codes: zeros[:c.Len]}
				}
				*passed = emit()
				return *passed
			})
		})
	}
}

// supply finds the wanted columns that come from the path, and remarks on
// those that the file lacks or has to spare.
func (r *Reader) supply(req *Request) (map[int]*Vector, []Cases, error) {
	var fields []string
	_, open := r.table.(*jsonTable) // any row may have any field
	if !open {
		var err error
		if fields, err = r.table.Fields(); err != nil {
			return nil, nil, err
		}
	}
	keys := map[int]*Vector{}
	var remarks []Cases
	for i, at := range positions(fields, req.Names) {
		switch key := Position(r.file.keys, req.Names[i]); {
		case at >= 0:
		case key >= 0:
			keys[i] = &Vector{Form: Bytes}
			keys[i].addBytes([]byte(r.file.values[key]), Given)
		case !open:
			remarks = append(remarks, Doubted(results.WarnMissingColumn.Doubt("column %q is missing, so it is empty", req.Names[i]), "file", r.file.Name))
		}
	}
	if len(remarks) > 0 && len(remarks)+len(keys) == len(req.Names) && !req.Probe {
		return nil, nil, fmt.Errorf("it has no column %s; if it is not part of the log, name only the files that are", text.List(req.Names, "or"))
	}
	if req.Whole {
		for i, at := range positions(req.Names, fields) {
			if at < 0 {
				remarks = append(remarks, spareField(fields[i], r.file.Name))
			}
		}
	}
	return keys, remarks, nil
}

func spareField(name, place string) Cases {
	return Doubted(results.WarnColumnLeftOut.Doubt("column %q is not in the log's first rows, so it is left out", name), "", place)
}
