package source

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/latelab/latelab/lab/eventlog/internal/lake"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
	"github.com/latelab/latelab/results"
)

// A foundTable is a Delta table, an Iceberg table or a Spark sink.
type foundTable struct {
	path     string
	format   *lake.Format
	snapshot *lake.Snapshot       // nil until it is read
	files    map[string]lake.File // by absolute path
}

// tableAt returns the table whose folder this is, or nil.
func (f *finder) tableAt(ctx context.Context, folder string) (*foundTable, error) {
	key := store.Absolute(folder)
	if t, known := f.tables[key]; known {
		return t, nil
	}
	format, err := lake.Detect(ctx, &f.store, folder)
	if f.tables[key] = nil; format != nil {
		f.tables[key] = &foundTable{path: folder, format: format}
	}
	return f.tables[key], err
}

// tableAround returns the table that a file may be part of, or nil.
func (f *finder) tableAround(ctx context.Context, path string) *foundTable {
	if !lake.MayOwn(path) {
		return nil
	}
	own := filepath.Dir(path)
	t, known := f.around[own]
	if known {
		return t
	}
	for folder, ok := store.Parent(path); ok && t == nil; folder, ok = store.Parent(folder) {
		t, _ = f.tableAt(ctx, folder) // the user need not be allowed into the folders above
	}
	f.around[own] = t
	return t
}

// readSnapshot lists the table's files, once, at the next snapshot that is asked for.
func (f *finder) readSnapshot(ctx context.Context, t *foundTable) (err error) {
	if t.snapshot != nil {
		return nil
	}
	var id string
	if len(f.Snapshots) < len(f.wanted) {
		id = f.wanted[len(f.Snapshots)]
	}
	if t.snapshot, err = t.format.Read(ctx, &f.store, readRows, t.path, id); err != nil {
		return err
	}
	f.Snapshots = append(f.Snapshots, t.snapshot.ID)
	f.Remarks = append(f.Remarks, Noted("", "", "%s is %s, and was read at snapshot %s", t.path, t.format.Name, t.snapshot.ID))
	for _, name := range t.snapshot.Unread {
		f.Remarks = append(f.Remarks, Doubted(results.WarnColumnLeftOut.Doubt("column %q is a variant or a user's own type, so it is left out", name), "", t.path))
	}
	t.files = make(map[string]lake.File, len(t.snapshot.Files))
	for _, file := range t.snapshot.Files {
		t.files[store.Absolute(file.Path)] = file
	}
	return nil
}

func (f *finder) addTable(ctx context.Context, t *foundTable) error {
	if err := f.readSnapshot(ctx, t); err != nil {
		return err
	}
	if len(t.snapshot.Files) == 0 {
		return fmt.Errorf("cannot read %s: it is %s, and has no rows at snapshot %s", t.path, t.format.Name, t.snapshot.ID)
	}
	for _, file := range t.snapshot.Files {
		f.addListed(t, file)
	}
	return nil
}

// addIfListed adds a file in a table's folder, if the snapshot has it.
func (f *finder) addIfListed(ctx context.Context, t *foundTable, path string) error {
	if err := f.readSnapshot(ctx, t); err != nil {
		return err
	}
	if file, listed := t.files[store.Absolute(path)]; listed {
		f.addListed(t, file)
	} else {
		f.Remarks = Merge(f.Remarks, Noted("file", path, "a file that is not in its table's snapshot was passed over"))
	}
	return nil
}

func (f *finder) addListed(t *foundTable, listed lake.File) {
	file := f.addObject(listed.Object)
	if file == nil {
		return
	}
	if file.inTable = true; t.snapshot.Columns != nil {
		file.listing, file.keys, file.values = &listing{listed, t.snapshot.Columns}, nil, nil
	}
}
