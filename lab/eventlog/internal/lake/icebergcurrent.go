package lake

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// versions are the names of an Iceberg table's metadata files, by their numbers.
type versions map[uint64][]string

func (v versions) numbers() []uint64 { return slices.Sorted(maps.Keys(v)) }

// icebergMetadataFile finds the file that was named, or else the newest table's newest.
func (t *table) icebergMetadataFile() (string, error) {
	if named := t.root; icebergName.MatchString(filepath.Base(named)) {
		folder, _ := store.Parent(named)
		t.root, _ = store.Parent(folder)
		return named, nil
	}
	folder := store.Join(t.root, icebergFolder)
	entries, err := t.store.List(t.ctx, folder)
	if err != nil {
		return "", err
	}
	all := versions{}
	for _, e := range entries {
		if m := icebergName.FindStringSubmatch(e.Name); m != nil {
			n, _ := strconv.ParseUint(m[1], 10, 64) // it has at most 19 digits
			all[n] = append(all[n], e.Name)
		}
	}
	all = t.ofNewestTable(folder, all)
	current := all[slices.Max(all.numbers())]
	if slices.Contains(entries, store.Entry{Name: icebergHint}) {
		data, err := t.bytes(store.Join(folder, icebergHint), 0, anySize)
		if err != nil {
			return "", err
		}
		hint := strings.TrimSpace(string(data))
		switch hinted := all.hinted(hint); {
		case len(hinted) == 0:
			return "", fmt.Errorf("%s says %.60q, but there is no such metadata file; name the one to read in place of the folder", icebergHint, hint)
		case slices.Contains(current, hinted[0]):
			current = hinted
		default:
			current = slices.Concat(hinted, current)
		}
	}
	if len(current) != 1 {
		return "", fmt.Errorf("only its catalog knows whether %s is current; name that file in place of the folder", text.List(current, "or"))
	}
	return store.Join(folder, current[0]), nil
}

// hinted takes a hint that is a file's name, with or without its ending, or a
// number. A Hadoop table commits by naming a file vN and only then updates the
// hint, so any such files that follow on are later commits.
func (v versions) hinted(hint string) []string {
	if n, err := strconv.ParseUint(hint, 10, 64); err == nil {
		for v[n] != nil && len(v[n+1]) == 1 && strings.HasPrefix(v[n+1][0], "v") {
			n++
		}
		return v[n]
	}
	for _, names := range v {
		for _, name := range names {
			if name == hint || strings.HasPrefix(name, hint+".") {
				return []string{name}
			}
		}
	}
	return nil
}

// ofNewestTable leaves out the files of tables that were dropped without a purge.
// A table that is made in their place counts from 0 again, under a new UUID.
func (t *table) ofNewestTable(folder string, all versions) versions {
	var newest icebergMetadata
	uuids, tables := map[string]string{}, map[string]bool{}
	read := func(names []string) {
		for _, name := range names {
			// A file that cannot be read stays, and so is reported if it is the last.
			if m, err := t.icebergMetadata(store.Join(folder, name)); err == nil && m.UUID != "" {
				if uuids[name], tables[m.UUID] = m.UUID, true; m.Updated >= newest.Updated {
					newest = *m
				}
			}
		}
	}
	// A second table shows in the first file, or where the run of one table's numbers ends.
	numbers := all.numbers()
	for i, n := range numbers {
		if i == 0 || i == len(numbers)-1 || len(all[n]) > len(all[numbers[i+1]]) {
			read(all[n])
		}
	}
	if len(tables) < 2 {
		return all
	}
	for _, n := range numbers {
		read(all[n])
	}
	own := versions{}
	for n, names := range all {
		if names = slices.DeleteFunc(names, func(name string) bool { return uuids[name] != "" && uuids[name] != newest.UUID }); len(names) > 0 {
			own[n] = names
		}
	}
	return own
}
