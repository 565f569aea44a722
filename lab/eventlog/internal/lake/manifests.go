package lake

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// icebergManifests reads the manifests of one snapshot.
type icebergManifests struct {
	*table
	metadata *icebergMetadata
	columns  []Column

	data, deletes, equalities []manifestEntry
}

type manifest struct {
	address        string
	size           int64
	spec, sequence int64
}

// A manifestEntry is a file of rows, or of the positions of deleted rows.
type manifestEntry struct {
	address, format      string
	size, rows, sequence int64
	values               map[string]string
	partition            string // its spec and its values; empty if the spec has no field

	// Of a deletion vector:
	target               string
	vectorAt, vectorSize int64
}

func (m *icebergManifests) files(snapshot *icebergSnapshot) ([]File, error) {
	manifests, err := m.list(snapshot)
	if err != nil {
		return nil, err
	}
	for _, one := range slices.Backward(manifests) { // writers put the newest first
		if err := m.read(one); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(m.data, func(a, b manifestEntry) int { return cmp.Compare(a.sequence, b.sequence) })
	if slices.ContainsFunc(m.equalities, m.mayDeleteRows) {
		return nil, errors.New("it has equality deletes, which are not supported; compact it first (rewrite_data_files), or export it as Parquet")
	}
	deleted, err := m.deleted()
	if err != nil {
		return nil, err
	}
	files := make([]File, len(m.data))
	for i, e := range m.data {
		files[i] = File{Values: e.values, Deleted: runs(&deleted[i])}
		if files[i].Object, err = m.find(e.address, e.size); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// mayDeleteRows reports whether a file of equality deletes applies to any data
// file: one that is older, and in its partition if it has one.
func (m *icebergManifests) mayDeleteRows(deletes manifestEntry) bool {
	return slices.ContainsFunc(m.data, func(e manifestEntry) bool {
		return e.sequence < deletes.sequence && (deletes.partition == "" || e.partition == deletes.partition)
	})
}

// find looks for a file under the table's folder, wherever that is now. Only a
// file that was never under it is looked for at its old address.
func (m *icebergManifests) find(address string, size int64) (store.Object, error) {
	location := strings.TrimSuffix(text.WithoutScheme(m.metadata.Location), "/") + "/"
	if rest, inside := strings.CutPrefix(text.WithoutScheme(address), location); inside {
		return m.object(store.Join(m.root, strings.TrimLeft(rest, "/")), size)
	}
	for _, folder := range []string{"/metadata/", "/data/"} { // the table's location has been changed
		if at := strings.LastIndex(address, folder); at >= 0 {
			if o, err := m.object(store.Join(m.root, address[at+1:]), size); err == nil {
				return o, nil
			}
		}
	}
	path, err := m.elsewhere(address)
	if err != nil {
		return store.Object{}, err
	}
	return m.object(path, size)
}

func (m *icebergManifests) list(snapshot *icebergSnapshot) (manifests []manifest, err error) {
	if snapshot.ManifestList == "" {
		for _, address := range snapshot.Manifests {
			manifests = append(manifests, manifest{address: address, size: anySize})
		}
		return manifests, nil
	}
	file, err := m.find(snapshot.ManifestList, anySize)
	if err != nil {
		return nil, err
	}
	columns := []string{"manifest_path", "manifest_length", "partition_spec_id", "sequence_number"}
	err = m.eachRow(file, columns, func(row map[string]string) error {
		numbers := wholes{row: row}
		manifests = append(manifests, manifest{
			address: row["manifest_path"], size: numbers.get("manifest_length", anySize),
			spec: numbers.get("partition_spec_id", 0), sequence: numbers.get("sequence_number", 0),
		})
		if numbers.err != nil || row["manifest_path"] == "" {
			return fmt.Errorf("%s is not a list of manifests", file.Path)
		}
		return nil
	})
	return manifests, err
}

func (m *icebergManifests) read(one manifest) error {
	const removed = 2                                      // a status
	const rows, positionDeletes, equalityDeletes = 0, 1, 2 // what a file holds
	file, err := m.find(one.address, one.size)
	if err != nil {
		return err
	}
	spec := m.spec(one.spec)
	columns := []string{"status", "sequence_number", "data_file.content", "data_file.file_", "data_file.partition.",
		"data_file.record_count", "data_file.referenced_data_file", "data_file.key_metadata"}
	return m.eachRow(file, columns, func(row map[string]string) error {
		numbers := wholes{row: row}
		status, content := numbers.get("status", 0), numbers.get("data_file.content", rows)
		e := manifestEntry{
			address: row["data_file.file_path"], format: strings.ToUpper(row["data_file.file_format"]),
			size: numbers.get("data_file.file_size_in_bytes", anySize), rows: numbers.get("data_file.record_count", 0),
			sequence: numbers.get("sequence_number", one.sequence), values: map[string]string{},
			target: row["data_file.referenced_data_file"], vectorAt: numbers.get("data_file.content_offset", 0),
			vectorSize: numbers.get("data_file.content_size_in_bytes", 0),
		}
		for _, field := range spec {
			value := row["data_file.partition."+avroName(field.Name)]
			if field.Transform != "void" { // as version 1 drops a field
				e.partition += fmt.Sprintf("%d:%q", one.spec, value)
			}
			at := slices.IndexFunc(m.columns, func(c Column) bool { return c.ID == field.SourceID })
			if at >= 0 && field.Transform == "identity" {
				e.values[m.columns[at].Name] = value
			}
		}
		switch {
		case numbers.err != nil || e.address == "" || content < rows || content > equalityDeletes:
			return fmt.Errorf("%s is not a manifest", file.Path)
		case status == removed:
		case content == equalityDeletes:
			m.equalities = append(m.equalities, e)
		case row["data_file.key_metadata"] != "":
			return errors.New("it uses encryption, which is not supported")
		case content == positionDeletes:
			m.deletes = append(m.deletes, e)
		case e.format != "PARQUET":
			return fmt.Errorf("it has data files in %s, and only Parquet is supported", e.format)
		default:
			m.data = append(m.data, e)
		}
		return nil
	})
}

func (m *icebergManifests) spec(id int64) []icebergPartition {
	for _, spec := range m.metadata.Specs {
		if spec.ID == id {
			return spec.Fields
		}
	}
	return m.metadata.Spec
}

// avroName spells a name as Iceberg does in a manifest, where it must suit Avro.
func avroName(name string) string {
	var b strings.Builder
	for i, r := range name {
		switch {
		case i == 0 && unicode.IsDigit(r):
			b.WriteString("_" + string(r))
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_':
			b.WriteRune(r)
		default:
			fmt.Fprintf(&b, "_x%X", r)
		}
	}
	return b.String()
}

// deleted returns the deleted rows of each data file. A delete
// applies to the file that it names, unless that was added after it.
func (m *icebergManifests) deleted() ([]roaring64.Bitmap, error) {
	at := make(map[string]int, len(m.data))
	for i, e := range m.data {
		at[e.address] = i
	}
	deleted := make([]roaring64.Bitmap, len(m.data))
	for _, e := range m.deletes {
		applies := func(address string) (int, bool) {
			i, live := at[address]
			return i, live && m.data[i].sequence <= e.sequence
		}
		target, ok := applies(e.target)
		if e.target != "" && !ok {
			continue
		}
		file, err := m.find(e.address, e.size)
		if err != nil {
			return nil, err
		}
		switch {
		case e.format == "PUFFIN" && ok:
			rows, err := m.storedVector(file.Path, e.vectorAt, e.vectorSize, e.rows)
			if err != nil {
				return nil, fmt.Errorf("the deletion vector in %s: %w", file.Path, err)
			}
			deleted[target].Or(rows)
		case e.format == "PARQUET" || e.format == "AVRO":
			err = m.eachRow(file, []string{"file_path", "pos"}, func(row map[string]string) error {
				position, err := strconv.ParseInt(row["pos"], 10, 64)
				if err != nil || position < 0 || position == math.MaxInt64 || row["file_path"] == "" {
					return fmt.Errorf("%s is not a file of position deletes", file.Path)
				}
				if i, ok := applies(row["file_path"]); ok {
					deleted[i].Add(uint64(position))
				}
				return nil
			})
		default:
			err = fmt.Errorf("it has delete files in %s, which are not supported", e.format)
		}
		if err != nil {
			return nil, err
		}
	}
	return deleted, nil
}
