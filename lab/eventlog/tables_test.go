package eventlog_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro/ocf"

	"github.com/latelab/latelab/lab/eventlog"
)

// topicColumns are those of the seeded topic in testdata/lake.
const topicColumns = "id device site sent:time arrived:time reading:number"

// unpacked copies one of the tables in testdata/lake, and returns its folder.
func unpacked(t testing.TB, name string) string {
	archive, err := zip.OpenReader("testdata/lake/tables.zip")
	check(t, err)
	defer func() { check(t, archive.Close()) }()
	table, err := fs.Sub(archive, name)
	check(t, err)
	dir := filepath.Join(t.TempDir(), "copy")
	check(t, os.CopyFS(dir, table))
	return dir
}

func topic(t testing.TB) []string {
	rows, _, err := read(t, "testdata/lake/topic.csv", topicColumns, eventlog.Options{})
	check(t, err)
	return rows
}

// isTopic checks that a log has the topic's rows in any order, and no warning.
func isTopic(t *testing.T, path string) {
	t.Helper()
	rows, tally, err := read(t, path, topicColumns, eventlog.Options{})
	if err != nil || len(tally.Doubts) > 0 {
		t.Fatalf("%s: %s", path, said(tally, err))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(topic(t))), slices.Sorted(slices.Values(rows))); diff != "" {
		t.Errorf("%s:\n%s", path, diff)
	}
}

// one returns the one file that a pattern matches.
func one(t testing.TB, dir, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return paths[0]
}

var tables = []string{
	"delta", "delta_parts", "delta_sidecar", "delta_vectors", "delta_mapped",
	"iceberg", "iceberg_v1", "iceberg_imported", "iceberg_positions", "iceberg_vectors", "spark", "spark_json",
}

func TestTablesHoldTheTopic(t *testing.T) {
	for _, name := range tables {
		t.Run(name, func(t *testing.T) {
			dir := unpacked(t, name)
			isTopic(t, dir)
			isTopic(t, filepath.Dir(dir)) // a folder that holds the table
			isTopic(t, dir+"/**/*.[pj]*")
		})
	}
}

func TestTableColumns(t *testing.T) {
	for name, want := range map[string]string{
		"delta":        "id:number device:text sent:time arrived:time reading:number site:text firmware.major:number",
		"delta_mapped": "id:number device:text site:text sent:time arrived:time reading:number",
		"iceberg":      "id:number device:text site:text sent:time arrived:time reading:number spare:text",
	} {
		log, err := eventlog.Open(t.Context(), []string{unpacked(t, name)}, eventlog.Options{})
		check(t, err)
		var columns []string
		for _, c := range log.Columns() {
			columns = append(columns, c.Name+":"+c.Kind.String())
		}
		if got := strings.Join(columns, " "); got != want || log.RowsHint() != 120 {
			t.Errorf("%s has %d rows of %s", name, log.RowsHint(), got)
		}
	}
	// A column that was dropped and added again has none of its old values.
	rows, _, err := read(t, unpacked(t, "iceberg"), "spare", eventlog.Options{})
	if got := slices.Compact(rows); err != nil || !slices.Equal(got, []string{"∅"}) {
		t.Errorf("spare has %q, %v", got, err)
	}
}

func TestEarlierSnapshots(t *testing.T) {
	for _, c := range []struct {
		table, snapshot string
		rows            int
	}{
		{"delta", "0", 40}, {"delta", "2", 99}, {"delta", "3", 90}, {"delta", "4", 90},
		{"delta_vectors", "0", 155}, {"delta_vectors", "1", 123}, {"spark", "1", 48}, {"spark", "2", 72}, {"spark_json", "3", 96},
	} {
		rows, _, err := read(t, unpacked(t, c.table), "id", eventlog.Options{Snapshot: c.snapshot})
		if err != nil || len(rows) != c.rows {
			t.Errorf("%s at %s has %d rows, not %d: %v", c.table, c.snapshot, len(rows), c.rows, err)
		}
	}
}

// TestSnapshotIsReadAgain hides a table's last changes, reads it, and brings them back.
func TestSnapshotIsReadAgain(t *testing.T) {
	for _, c := range [][2]string{
		{"delta", "_delta_log/*[45].*"}, {"delta_vectors", "_delta_log/*2.*"}, {"spark", "_spark_metadata/[2-4]*"},
		{"iceberg", "metadata/0000[3-9]*"}, {"iceberg", "metadata/0000[7-9]*"}, // before the columns swap names, and after
	} {
		dir := unpacked(t, c[0])
		later, err := filepath.Glob(filepath.Join(dir, c[1]))
		check(t, err)
		look := func(snapshot string) (id, digest string, rows []string) {
			log, err := eventlog.Open(t.Context(), []string{dir}, eventlog.Options{Snapshot: snapshot})
			check(t, err)
			rows, _, err = scan(t, log, "")
			check(t, err)
			_, digest, err = log.Digest(t.Context())
			check(t, err)
			return log.Snapshot(), digest, rows
		}
		for _, path := range later {
			check(t, os.Rename(path, path+".later"))
		}
		id, digest, rows := look("")
		for _, path := range later {
			check(t, os.Rename(path+".later", path))
		}
		if sameID, sameDigest, sameRows := look(id); sameID != id || sameDigest != digest || !slices.Equal(sameRows, rows) {
			t.Errorf("%s reads differently at %s", c, id)
		}
		if newID, newDigest, _ := look(""); newID == id || newDigest == digest {
			t.Errorf("%s has not moved on from %s", c, id)
		}
	}
}

func TestPartOfATable(t *testing.T) {
	north := slices.DeleteFunc(topic(t), func(row string) bool { return !strings.Contains(row, "|north|") })
	for name, part := range map[string]string{"delta": "site=north", "iceberg": "data/site=no*", "spark_json": "site=north/*"} {
		rows, _, err := read(t, filepath.Join(unpacked(t, name), part), topicColumns, eventlog.Options{})
		if err != nil || !slices.Equal(slices.Sorted(slices.Values(rows)), slices.Sorted(slices.Values(north))) {
			t.Errorf("%s of %s has %d rows, not %d: %v", part, name, len(rows), len(north), err)
		}
	}
	_, tally, err := read(t, one(t, unpacked(t, "delta_vectors"), "a.parquet"), "id", eventlog.Options{})
	if err != nil || tally.Rows == 0 || tally.Rows >= 65 {
		t.Errorf("a file of 65 rows, some of them deleted, has %d: %s", tally.Rows, said(tally, err))
	}
}

func TestIcebergsCurrentMetadata(t *testing.T) {
	dir := unpacked(t, "iceberg_v1")
	first, last := one(t, dir, "metadata/00001-*"), one(t, dir, "metadata/00003-*")
	if rows, _, err := read(t, first, "id", eventlog.Options{}); err != nil || len(rows) != 5 {
		t.Errorf("a metadata file that is named has %d rows: %v", len(rows), err)
	}
	content, _ := contentOf(t, last)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(content))
	check(t, err)
	check(t, w.Close())
	save(t, dir, "metadata/v10.gz.metadata.json", packed.String())
	check(t, os.Rename(first, filepath.Join(dir, "metadata/v9.metadata.json")))
	isTopic(t, dir)
	save(t, dir, "metadata/version-hint.text", "9\n")
	isTopic(t, dir) // its writer stopped before it updated the hint
	check(t, os.Remove(filepath.Join(dir, "metadata/version-hint.text")))
	check(t, os.Rename(filepath.Join(dir, "metadata/v10.gz.metadata.json"), filepath.Join(dir, "metadata/v1705521231728000000.metadata.json")))
	isTopic(t, dir)
}

func TestIcebergTableThatWasMadeAgain(t *testing.T) {
	for _, dropped := range [][]int{{0, 1, 2, 3, 4, 5, 6}, {4, 5}, {8, 9}, {0, 1}} {
		dir := unpacked(t, "iceberg_v1")
		for _, n := range dropped {
			save(t, dir, fmt.Sprintf("metadata/%05d-old.metadata.json", n), fmt.Sprintf(`{"format-version":2,"table-uuid":"old","last-updated-ms":%d}`, n))
		}
		isTopic(t, dir)
	}
}

func TestEqualityDeletes(t *testing.T) {
	dir := unpacked(t, "iceberg_equality")
	if rows, _, err := read(t, dir, "id", eventlog.Options{}); len(rows) != 128 {
		t.Errorf("deletes of the commit that wrote the rows left %d: %v", len(rows), err)
	}
	path := one(t, dir, "metadata/snap-*")
	content, _ := contentOf(t, path)
	list, err := ocf.NewReader(strings.NewReader(content))
	check(t, err)
	var later bytes.Buffer
	w, err := ocf.NewWriter(&later, list.Schema())
	check(t, err)
	for sequence := range int64(2) { // the rows, and then the deletes
		var manifest map[string]any
		check(t, list.Decode(&manifest))
		manifest["sequence_number"] = 1 + sequence
		check(t, w.Encode(manifest))
	}
	check(t, w.Close())
	save(t, "", path, later.String())
	if _, _, err := read(t, dir, "id", eventlog.Options{}); !strings.Contains(fmt.Sprint(err), "it has equality deletes") {
		t.Errorf("deletes of a later commit gave %v", err)
	}
}

func TestDeltaPartitionOfInstants(t *testing.T) {
	dir := t.TempDir()
	var file bytes.Buffer
	check(t, parquet.Write(&file, []struct{ N int64 }{{1}}))
	save(t, dir, "a.parquet", file.String())
	const schema = `{"type":"struct","fields":[{"name":"N","type":"long"},{"name":"at","type":"timestamp"},{"name":"wall","type":"timestamp_ntz"}]}`
	save(t, dir, "_delta_log/00000000000000000000.json", fmt.Sprintf(`{"protocol":{"minReaderVersion":1}}
{"metaData":{"schemaString":%q,"partitionColumns":["at","wall"]}}
{"add":{"path":"a.parquet","size":%d,"partitionValues":{"at":"2026-03-02 05:00:00.250000","wall":"2026-03-02 05:00:00"}}}
`, schema, file.Len()))
	rows, _, err := read(t, dir, "at:time wall:time", eventlog.Options{TimeZone: zone("Europe/Oslo")})
	if !slices.Equal(rows, []string{"2026-03-02T05:00:00.25Z|2026-03-02T04:00:00Z"}) {
		t.Error(rows, err)
	}
}

func TestTablesThatAreRefused(t *testing.T) {
	type change func(t *testing.T, dir string)
	remove := func(patterns ...string) change {
		return func(t *testing.T, dir string) {
			for _, pattern := range patterns {
				check(t, os.Remove(one(t, dir, pattern)))
			}
		}
	}
	edit := func(pattern string, edit func(string) string) change {
		return func(t *testing.T, dir string) {
			path := one(t, dir, pattern)
			content, _ := contentOf(t, path)
			save(t, "", path, edit(content))
		}
	}
	cut := func(pattern string) change { return edit(pattern, func(s string) string { return s[:len(s)-9] }) }
	add := func(name, content string) change {
		return func(t *testing.T, dir string) { save(t, dir, name, content) }
	}
	const commit6 = "_delta_log/00000000000000000006.json"
	for _, c := range []struct {
		table, snapshot string
		change          change
		says            string
	}{
		{"delta", "", add(commit6, `{"protocol":{"minReaderVersion":3,"readerFeatures":["catalogManaged"]}}`), "the feature catalogManaged"},
		{"delta", "", add(commit6, `{"protocol":{"minReaderVersion":4}}`), "a reader of version 4"},
		{"delta", "", add(commit6, ""), "06.json is cut off"},
		{"delta", "", cut("_delta_log/*5.json"), "05.json is cut off or damaged at line"},
		{"delta", "", cut("_delta_log/*.parquet"), "checkpoint.parquet: it is cut off or damaged"},
		{"delta", "", remove("_delta_log/*.parquet", "_delta_log/*2.json"), "no longer has the commit of version 2"},
		{"delta", "6", remove(), "it has no version 6; its newest is 5"},
		{"delta", "1,2", remove(), "the log has 1 table"},
		{"delta_parts", "", remove("_delta_log/*.parquet"), "no longer has the commit of version 3"},
		{"delta_sidecar", "", remove("_delta_log/_sidecars/*"), "which is not there"},
		{"delta_vectors", "", remove("b.parquet"), "b.parquet, which is not there"},
		{"delta_vectors", "", cut("a.parquet"), "a.parquet is cut off or damaged"},
		{"delta_vectors", "", edit("xy/*", func(s string) string { return s[:len(s)-1] + "?" }), "the deletion vector of"},
		{"iceberg", "", cut("metadata/00009*"), "metadata.json is cut off or damaged"},
		{"iceberg", "", add("metadata/00009-b.metadata.json", "{}"), "only its catalog knows"},
		{"iceberg", "", add("metadata/00010-b.metadata.json", `{"format-version":4}`), "format version 4"},
		{"iceberg", "", add("metadata/version-hint.text", "77"), "no such metadata file"},
		{"iceberg", "", add("metadata/version-hint.text", "8"), "only its catalog knows"},
		{"iceberg", "", edit("metadata/00009*", strings.NewReplacer(`"total-data-files":"`, `"total-data-files":"9`).Replace), "the list of them is cut off"},
		{"iceberg", "12", remove(), "it has no snapshot 12"},
		{"iceberg_positions", "", cut("metadata/snap-*"), "cut off or damaged"},
		{"iceberg_positions", "", cut("metadata/deletes-m0.avro"), "cut off or damaged"},
		{"iceberg_positions", "", remove("data/deletes"), "which is not there"},
		{"spark", "", cut("_spark_metadata/4"), "4 is cut off or damaged at line 2"},
		{"spark", "", remove("_spark_metadata/3"), "no longer has the list of batch 3"},
		{"spark", "", add("_spark_metadata/5", "v2\n"), "does not start with v1"},
		{"avro", "", add(".hoodie/hoodie.properties", ""), "a Hudi table"},
		{"avro", "3", remove(), "it is not a Delta table"},
	} {
		dir := unpacked(t, c.table)
		c.change(t, dir)
		if _, _, err := read(t, dir, "id", eventlog.Options{Snapshot: c.snapshot}); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: want %q, got %v", c.table, c.says, err)
		}
	}
}

// FuzzTableMetadata puts any bytes in place of one file of a table's metadata.
func FuzzTableMetadata(f *testing.F) {
	var roots, paths []string
	for _, c := range [][2]string{
		{"delta", "_delta_log/*5.json"}, {"delta", "_delta_log/*.parquet"}, {"delta_mapped", "_delta_log/*0.json"},
		{"delta_sidecar", "_delta_log/*.checkpoint.*"}, {"spark", "_spark_metadata/4"}, {"iceberg_imported", "metadata/00003*"},
		{"iceberg_vectors", "metadata/snap-*"}, {"iceberg_vectors", "metadata/deletes-m0.avro"}, {"iceberg_positions", "data/deletes"},
	} {
		root := unpacked(f, c[0])
		roots, paths = append(roots, root), append(paths, one(f, root, c[1]))
		data, err := os.ReadFile(paths[len(paths)-1])
		check(f, err)
		f.Add(uint8(len(paths)-1), data)
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		cutOffFromS3(t) // a table may list a file there
		i := int(which) % len(paths)
		save(t, "", paths[i], string(data))
		_, _, err := read(t, roots[i], "", eventlog.Options{AllowBadRows: true, Jobs: 1})
		if err != nil && strings.Contains(err.Error(), "runtime error") && !bytes.HasPrefix(data, []byte("PAR1")) {
			t.Fatal(err)
		}
	})
}
