package lake

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// An Iceberg table has a numbered metadata file for each change. That names
// the snapshots, each of which has a list of manifests, which list the files.
var icebergName = regexp.MustCompile(`^v?(\d{1,19})(-[^.]*)?(\.gz)?\.metadata\.json(\.gz)?$`)

const icebergFolder, icebergHint = "metadata", "version-hint.text"

type icebergMetadata struct {
	FormatVersion   int `json:"format-version"`
	Location        string
	UUID            string     `json:"table-uuid"`
	Updated         int64      `json:"last-updated-ms"`
	Schema          schemaType // the current one, in version 1
	Schemas         []json.RawMessage
	CurrentSchemaID int                `json:"current-schema-id"`
	Spec            []icebergPartition `json:"partition-spec"` // the only one, in version 1
	Specs           []struct {
		ID     int64 `json:"spec-id"`
		Fields []icebergPartition
	} `json:"partition-specs"`
	Properties struct {
		NameMapping string `json:"schema.name-mapping.default"`
	}
	CurrentSnapshotID *int64 `json:"current-snapshot-id"`
	Snapshots         []icebergSnapshot
}

type icebergPartition struct {
	Name, Transform string
	SourceID        int `json:"source-id"`
}

type icebergSnapshot struct {
	ID           int64    `json:"snapshot-id"`
	SchemaID     *int     `json:"schema-id"`
	ManifestList string   `json:"manifest-list"`
	Manifests    []string // in place of the list, in version 1
	KeyID        string   `json:"key-id"`
	Summary      struct {
		DataFiles string `json:"total-data-files"`
	}
}

func readIceberg(t *table, id string) (*Snapshot, error) {
	path, err := t.icebergMetadataFile()
	if err != nil {
		return nil, err
	}
	m, err := t.icebergMetadata(path)
	if err != nil {
		return nil, err
	}
	s := new(Snapshot)
	chosen, err := m.choose(id, s)
	if err != nil {
		return nil, err
	}
	manifests := icebergManifests{table: t, metadata: m, columns: s.Columns}
	if s.Files, err = manifests.files(chosen); err != nil {
		return nil, err
	}
	// A list of manifests that is cut off between two blocks looks whole.
	if stated, err := strconv.Atoi(chosen.Summary.DataFiles); err == nil && len(s.Files) < stated {
		return nil, fmt.Errorf("its snapshot counts %d data files, but its manifests list %d, so the list of them is cut off; copy the table again", stated, len(s.Files))
	}
	return s, nil
}

func (t *table) icebergMetadata(path string) (*icebergMetadata, error) {
	data, err := t.bytes(path, 0, anySize)
	if err != nil {
		return nil, err
	}
	m, err := parseIcebergMetadata(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return m, nil
}

func parseIcebergMetadata(data []byte) (*icebergMetadata, error) {
	var r io.Reader = bytes.NewReader(data)
	var err error
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		r, err = gzip.NewReader(r)
	}
	m := new(icebergMetadata)
	if err == nil {
		err = json.NewDecoder(io.LimitReader(r, maxMetadata)).Decode(m)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("is cut off or damaged (%v)", err) //nolint:errorlint // it may be io.EOF
	case m.FormatVersion < 1 || m.FormatVersion > 3:
		return nil, fmt.Errorf("has format version %d, and only 1 to 3 are supported", m.FormatVersion)
	}
	return m, nil
}

// choose finds a snapshot, and sets the id and the columns of s. The current
// snapshot is read with the current schema, and a named one with the schema that
// it was written with. Where those differ the id is SNAPSHOT:SCHEMA, so that it
// always gives the same columns again.
func (m *icebergMetadata) choose(id string, s *Snapshot) (*icebergSnapshot, error) {
	if id == "" {
		if m.CurrentSnapshotID == nil || *m.CurrentSnapshotID == -1 {
			return nil, errors.New("nothing has been written to it")
		}
		id = fmt.Sprintf("%d:%d", *m.CurrentSnapshotID, m.CurrentSchemaID)
	}
	snapshotID, schemaID, hasSchema := strings.Cut(id, ":")
	at := slices.IndexFunc(m.Snapshots, func(s icebergSnapshot) bool { return strconv.FormatInt(s.ID, 10) == snapshotID })
	if at < 0 {
		return nil, fmt.Errorf("it has no snapshot %s, which may have expired", snapshotID)
	}
	chosen, own := &m.Snapshots[at], ""
	if chosen.SchemaID != nil {
		own = strconv.Itoa(*chosen.SchemaID)
	}
	if !hasSchema {
		schemaID = cmp.Or(own, strconv.Itoa(m.CurrentSchemaID))
	}
	if s.ID = snapshotID; schemaID != own {
		s.ID += ":" + schemaID
	}
	if chosen.KeyID != "" {
		return nil, errors.New("it uses encryption, which is not supported")
	}
	return chosen, m.setColumns(s, schemaID)
}

func (m *icebergMetadata) setColumns(s *Snapshot, schemaID string) error {
	schema, found := m.Schema, len(m.Schemas) == 0
	for _, raw := range m.Schemas {
		var head struct {
			ID int `json:"schema-id"`
		}
		if json.Unmarshal(raw, &head) == nil && strconv.Itoa(head.ID) == schemaID {
			schema, found = schemaType{}, true
			if err := json.Unmarshal(raw, &schema); err != nil {
				return fmt.Errorf("its schema is damaged (%w)", err)
			}
		}
	}
	if !found {
		return fmt.Errorf("it has no schema %s", schemaID)
	}
	var mapping []icebergNames
	if text := m.Properties.NameMapping; text != "" {
		if err := json.Unmarshal([]byte(text), &mapping); err != nil {
			return fmt.Errorf("its name mapping is damaged (%w)", err)
		}
	}
	names := map[int][]string{}
	gatherNames(mapping, names)
	return s.setColumns(schema, func(f *schemaField) (int, []string) {
		if mapping == nil {
			return f.ID, []string{f.Name}
		}
		return f.ID, names[f.ID]
	})
}

// icebergNames are those that a field has in imported files, which have no field ids.
type icebergNames struct {
	ID     int `json:"field-id"`
	Names  []string
	Fields []icebergNames
}

func gatherNames(mapping []icebergNames, byID map[int][]string) {
	for _, field := range mapping {
		byID[field.ID] = field.Names
		gatherNames(field.Fields, byID)
	}
}
