package lake

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// A deltaAction is one line of a commit, or one row of a checkpoint.
type deltaAction struct {
	Add, Remove, Sidecar *deltaFile
	MetaData             *deltaMetadata
	Protocol             *deltaProtocol
}

type deltaFile struct {
	Path                   string // a URI
	Size, ModificationTime int64
	PartitionValues        map[string]string
	DeletionVector         deltaVector
}

type deltaVector struct {
	StorageType, PathOrInlineDv      string
	Offset, SizeInBytes, Cardinality int64
}

type deltaMetadata struct {
	Format           struct{ Provider string }
	SchemaString     string
	PartitionColumns []string
	Configuration    map[string]string
}

type deltaProtocol struct {
	MinReaderVersion int64
	ReaderFeatures   []string
}

// A deltaState is what the actions so far add up to.
type deltaState struct {
	files    map[string]*deltaFile // by path, unescaped
	metadata *deltaMetadata
	protocol *deltaProtocol
}

// apply takes the actions of one commit. They have no order, and a file that
// gains a deletion vector is both removed and added.
func (s *deltaState) apply(actions []deltaAction) {
	for _, a := range actions {
		if a.Remove != nil {
			path, gone := unescape(a.Remove.Path), a.Remove.DeletionVector
			if f := s.files[path]; f != nil && f.DeletionVector.PathOrInlineDv == gone.PathOrInlineDv && f.DeletionVector.Offset == gone.Offset {
				delete(s.files, path)
			}
		}
	}
	for _, a := range actions {
		if a.Add != nil {
			s.files[unescape(a.Add.Path)] = a.Add
		}
		s.metadata, s.protocol = cmp.Or(a.MetaData, s.metadata), cmp.Or(a.Protocol, s.protocol)
	}
}

// deltaFeatures are those that a table may ask of its readers.
var deltaFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck",
	"typeWidening", "variantType", "variantShredding",
}

func (s *deltaState) check() error {
	if s.metadata == nil || s.protocol == nil {
		return errors.New("its log is damaged: it states no schema or no protocol")
	}
	if v := s.protocol.MinReaderVersion; v > 3 {
		return fmt.Errorf("it needs a reader of version %d, and only those up to 3 are supported", v)
	}
	for _, feature := range s.protocol.ReaderFeatures {
		if !slices.Contains(deltaFeatures, strings.TrimSuffix(feature, "-preview")) {
			return fmt.Errorf("it uses the feature %s, which is not supported; export it as Parquet", feature)
		}
	}
	if format := s.metadata.Format.Provider; format != "" && !strings.EqualFold(format, "parquet") {
		return fmt.Errorf("its files are %s, and only Parquet is supported", format)
	}
	return nil
}

func readDelta(t *table, id string) (*Snapshot, error) {
	version, state, err := t.replayDelta(id)
	if err != nil {
		return nil, err
	}
	if err := state.check(); err != nil {
		return nil, err
	}
	s := &Snapshot{ID: strconv.FormatInt(version, 10)}
	if err := s.setDeltaColumns(state.metadata); err != nil {
		return nil, err
	}
	var partitions []Column
	for _, c := range s.Columns {
		if slices.ContainsFunc(state.metadata.PartitionColumns, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
			partitions = append(partitions, c)
		}
	}
	// A checkpoint forgets the order of commits, and the order must not depend on one.
	oldestFirst := func(a, b *deltaFile) int {
		return cmp.Or(cmp.Compare(a.ModificationTime, b.ModificationTime), cmp.Compare(a.Path, b.Path))
	}
	for _, added := range slices.SortedFunc(maps.Values(state.files), oldestFirst) {
		f, err := t.deltaDataFile(added, partitions)
		if err != nil {
			return nil, err
		}
		s.Files = append(s.Files, f)
	}
	return s, nil
}

func (s *Snapshot) setDeltaColumns(m *deltaMetadata) error {
	var root schemaType
	if err := json.Unmarshal([]byte(m.SchemaString), &root); err != nil {
		return fmt.Errorf("its schema is damaged (%w)", err)
	}
	mode := strings.ToLower(cmp.Or(m.Configuration["delta.columnMapping.mode"], "none"))
	if mode != "none" && mode != "name" && mode != "id" {
		return fmt.Errorf("it uses the column mapping mode %s, which is not supported", mode)
	}
	return s.setColumns(root, func(f *schemaField) (int, []string) {
		stored := []string{cmp.Or(f.Metadata.PhysicalName, f.Name)}
		switch mode {
		case "id":
			return f.Metadata.ID, stored
		case "name":
			return 0, stored
		}
		return 0, []string{f.Name}
	})
}

func (t *table) deltaDataFile(added *deltaFile, partitions []Column) (f File, err error) {
	path, err := t.deltaPath(t.root, added.Path)
	if err != nil {
		return f, err
	}
	if f.Object, err = t.object(path, added.Size); err != nil {
		return f, err
	}
	f.Values = map[string]string{}
	for _, c := range partitions {
		for key, value := range added.PartitionValues {
			if strings.EqualFold(key, c.Stored[0]) {
				f.Values[c.Name] = deltaPartitionValue(c, value)
			}
		}
	}
	if v := added.DeletionVector; v.StorageType != "" {
		rows, err := t.deltaDeleted(v)
		if err != nil {
			return f, fmt.Errorf("the deletion vector of %s: %w", path, err)
		}
		f.Deleted = runs(rows)
	}
	return f, nil
}

// deltaPartitionValue gives a timestamp its zone. It is an instant, which
// delta-rs and Delta's kernels write in UTC even where they do not say so.
func deltaPartitionValue(c Column, value string) string {
	if t, err := time.Parse(time.DateTime, value); err == nil && c.Type == "timestamp" {
		return t.Format(time.RFC3339Nano)
	}
	return value
}

// deltaPath resolves a URI that is absolute, or relative to a folder.
func (t *table) deltaPath(folder, uri string) (string, error) {
	if strings.HasPrefix(text.WithoutScheme(uri), "/") {
		return t.elsewhere(unescape(uri))
	}
	return store.Join(folder, unescape(uri)), nil
}

// deltaDeleted reads a deletion vector from the log itself (i), or from a file
// named by a path (p) or by a folder and a UUID (u).
func (t *table) deltaDeleted(v deltaVector) (*roaring64.Bitmap, error) {
	const uuidDigits = 20
	var path string
	var err error
	switch text := v.PathOrInlineDv; {
	case v.StorageType == "i":
		data, ok := decodeZ85(text)
		if !ok || v.SizeInBytes < 0 || v.SizeInBytes > int64(len(data)) {
			return nil, errVector
		}
		return parseVector(data[:v.SizeInBytes], v.Cardinality)
	case v.StorageType == "p":
		if path, err = t.deltaPath(t.root, text); err != nil {
			return nil, err
		}
	case v.StorageType == "u" && len(text) >= uuidDigits:
		folder := text[:len(text)-uuidDigits]
		id, ok := decodeZ85(text[len(folder):])
		if !ok {
			return nil, errVector
		}
		name := fmt.Sprintf("deletion_vector_%x-%x-%x-%x-%x.bin", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		path = store.Join(store.Join(t.root, folder), name)
	default:
		return nil, fmt.Errorf("its storage type %q is not supported", v.StorageType)
	}
	const frame = 8 // a length before the vector and a checksum after it
	return t.storedVector(path, max(v.Offset, 1), max(v.SizeInBytes, 0)+frame, v.Cardinality)
}

// decodeZ85 reads ZeroMQ's base 85, in which five characters are four bytes.
func decodeZ85(text string) (data []byte, ok bool) {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	var word uint64
	for i := range len(text) {
		digit := strings.IndexByte(digits, text[i])
		if word = 85*word + uint64(digit); digit < 0 || word >= 1<<32 {
			return nil, false
		}
		if i%5 == 4 {
			data, word = binary.BigEndian.AppendUint32(data, uint32(word)), 0
		}
	}
	return data, len(text)%5 == 0
}
