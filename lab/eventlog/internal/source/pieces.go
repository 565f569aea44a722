package source

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// A Whole is a file of which another program reads pieces: rows of Parquet, or lines of text.
type Whole struct {
	Name   string
	Format string // parquet, csv or jsonl
	Header []byte // the first line of CSV, with its end
	Rows   int64  // of Parquet
	// Zoned says of each of Parquet's columns of timestamps whether it holds instants.
	Zoned map[string]bool
	// These are set for Parquet that is not in S3: where it lies, its size, and the rows of each row group.
	Path   string
	Size   int64
	Groups []int64

	Keys, Values []string // from folders named key=value
}

// Whole describes a file that can be read in pieces, and refuses any other.
func (f *File) Whole(ctx context.Context, s Settings) (Whole, error) {
	w := Whole{Name: f.Name, Keys: f.keys, Values: f.values}
	switch {
	case f.listing != nil:
		return w, errors.New("this is a Delta or Iceberg table")
	case s.Encoding != "":
		return w, errors.New("this has an encoding of its own")
	case strings.IndexAny(filepath.Base(f.Name), "_.") == 0:
		return w, fmt.Errorf("%s is named as a hidden file is", f.Name)
	}
	r, err := f.OpenContext(ctx, s)
	if err != nil {
		return w, err
	}
	defer r.Close()
	switch t := r.table.(type) {
	case *parquetTable:
		if f.object.Path != "" && !store.InS3(f.object.Path) {
			w.Path, w.Size = store.Absolute(f.object.Path), f.Size
			for _, group := range t.file.Metadata().RowGroups {
				w.Groups = append(w.Groups, group.NumRows)
			}
		}
		return w.ofParquet(r)
	case *csvTable:
		if w.Format, w.Header = "csv", t.top; t.line != 2 {
			return w, fmt.Errorf("the names of the columns are not the first line of %s", f.Name)
		}
		return w, nil
	case *jsonTable:
		if w.Format = "jsonl"; t.unit != " line" {
			return w, fmt.Errorf("%s does not hold one object on each line", f.Name)
		}
		return w, nil
	}
	return w, fmt.Errorf("%s is not Parquet, CSV or JSON Lines", f.Name)
}

func (w Whole) ofParquet(r *Reader) (Whole, error) {
	w.Format, w.Rows, w.Zoned = "parquet", r.Rows(), map[string]bool{}
	names, err := r.table.Fields()
	for i, field := range r.Types(names) {
		if stamp, ok := field.Type.(*arrow.TimestampType); ok {
			w.Zoned[names[i]] = stamp.TimeZone != ""
		}
	}
	return w, err
}

// Retype gives timestamps the meaning that the file states. Another program may
// take them for instants when they have no zone, and hands nanoseconds over as integers.
func (w Whole) Retype(record arrow.Record) arrow.Record {
	row := w.retype(array.RecordToStructArray(record).Data(), "")
	return array.RecordFromStructArray(array.NewStructData(row), nil)
}

func (w Whole) retype(data arrow.ArrayData, name string) arrow.ArrayData {
	kind, children := data.DataType(), slices.Clone(data.Children())
	zoned, isStamp := w.Zoned[name]
	stamp := &arrow.TimestampType{Unit: arrow.Nanosecond}
	if zoned {
		stamp.TimeZone = "UTC"
	}
	switch given := kind.(type) {
	case *arrow.StructType:
		fields := given.Fields()
		for i := range fields {
			children[i] = w.retype(children[i], strings.TrimPrefix(name+"."+fields[i].Name, "."))
			fields[i].Type = children[i].DataType()
		}
		kind = arrow.StructOf(fields...)
	case *arrow.TimestampType:
		if stamp.Unit = given.Unit; isStamp {
			kind = stamp
		}
	case *arrow.Int64Type:
		if isStamp {
			kind = stamp
		}
	}
	if arrow.TypeEqual(kind, data.DataType()) {
		return data
	}
	return array.NewData(kind, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}

// RowGroups returns the piece of a file of Parquet that has some rows, after so many others.
func (w Whole) RowGroups(before, rows int64) (*Set, error) {
	object, err := store.Local(w.Path)
	if err == nil && object.Size != w.Size {
		err = errors.New("it has another size")
	}
	if err != nil {
		return nil, fmt.Errorf("an executor cannot read %s as the driver did: %w. Put the log on a path that all of them see", w.Name, err)
	}
	file := &File{Size: object.Size, object: object, rows: rows}
	file.PieceOf(w, before)
	return &Set{Files: []*File{file}}, nil
}

// PieceOf makes the file a piece of another, which has so many rows or lines before it.
func (f *File) PieceOf(w Whole, before int64) {
	f.Name, f.keys, f.values, f.before = w.Name, w.Keys, w.Values, before
	if t, ok := f.table.(*arrowTable); ok {
		t.name, t.before = w.Name, before
	}
}
