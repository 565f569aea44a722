package eventlog_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab/eventlog"
)

func TestOneLogSavedSixteenWays(t *testing.T) {
	clean, err := os.ReadFile("testdata/same_log/clean.csv")
	check(t, err)
	var want []string
	for _, line := range strings.Split(strings.TrimSpace(string(clean)), "\n")[1:] {
		cells := strings.Split(strings.ReplaceAll(line, " ", "T"), ",")
		amount := strings.TrimSuffix(strings.TrimRight(cells[3], "0"), ".")
		want = append(want, cells[0]+"|"+cells[1]+"Z|"+cells[2]+"Z|"+amount)
	}
	paths, err := filepath.Glob("testdata/same_log/*")
	if check(t, err); len(paths) != 16 || len(want) != 300 {
		t.Fatalf("%d logs of %d rows", len(paths), len(want))
	}
	for _, path := range paths {
		got, tally, err := read(t, path, "device sent:time received:time amount:number", eventlog.Options{})
		want := slices.Clone(want)
		if strings.Contains(path, "hive") {
			slices.Sort(got)
			slices.Sort(want)
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil || tally.Doubts != nil {
			t.Errorf("%s: %s\n%s", path, said(tally, err), diff)
		}
	}
}

func TestEveryTypeAndEncodingReadsAsText(t *testing.T) {
	expected, err := os.ReadFile("testdata/typed/expected.txt")
	check(t, err)
	lines := strings.Split(strings.TrimSpace(string(expected)), "\n")
	paths, err := filepath.Glob("testdata/typed/*.[paf][are][rra]*")
	if check(t, err); len(paths) != 8 {
		t.Fatal(paths)
	}
	for _, path := range paths {
		got, tally, err := read(t, path, lines[0], eventlog.Options{})
		if want := slices.Repeat(lines[1:], 40); !slices.Equal(got, want) {
			t.Errorf("%s: %s\n%s", path, said(tally, err), cmp.Diff(want[:3], got[:min(3, len(got))]))
		}
		got, _, err = read(t, path, "flag:number single:number cents:number day:time nanos:time", eventlog.Options{TimeZone: time.FixedZone("east", 3600)})
		if want := "1|1.1|-0.05|1969-12-30T23:00:00Z|1969-12-31T22:59:59.999999Z"; err != nil || got[0] != want {
			t.Errorf("%s: got %v, %v", path, got[:min(1, len(got))], err)
		}
	}
}

func TestINT96KeepsItsDay(t *testing.T) {
	type row struct{ At deprecated.Int96 }
	var rows []row
	for _, c := range [][2]uint64{{2440587, 86399e9}, {2440588, 0}, {2460311, 3600e9}} {
		rows = append(rows, row{deprecated.Int96{uint32(c[1]), uint32(c[1] >> 32), uint32(c[0])}})
	}
	path := filepath.Join(t.TempDir(), "log.parquet")
	check(t, parquet.WriteFile(path, rows))
	got, _, err := read(t, path, "", eventlog.Options{})
	if want := []string{"1969-12-31T23:59:59Z", "1970-01-01T00:00:00Z", "2024-01-01T01:00:00Z"}; !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestForeignParquetAndRealLogs(t *testing.T) {
	for _, c := range []struct {
		path, spec  string
		rows        int
		first, last string
	}{
		{"formats/int96_from_spark.parquet", "a:time", 6, "2024-01-01T20:34:56.123456Z", "290000-12-30T23:00:00Z"},
		{"formats/alltypes_plain.parquet", "id bool_col bigint_col float_col date_string_col timestamp_col", 8, "4|true|0|0|03/01/09|2009-03-01T00:00:00Z", "1|false|10|1.1|01/01/09|2009-01-01T00:01:00Z"},
		{"formats/alltypes_tiny_pages.parquet", "id double_col date_string_col:time timestamp_col", 7300, "122|20.2|2009-01-13T00:00:00Z|2009-01-13T01:02:05.41Z", "6174|40.4|2010-09-10T00:00:00Z|2010-09-09T23:34:04.11Z"},
		{"arrivals/dengue.csv", "", 52987, "1990-01-01T00:00:00Z|1990-01-01T00:00:00Z|Male", "2010-11-29T00:00:00Z|2010-12-06T00:00:00Z|Male"},
		{"arrivals/seismic", "device_id device_t:time", 7331, "000|2018-02-16T23:35:01.12Z", "023|2018-02-16T23:44:59.59Z"},
		{"arrivals/lorawan.ndjson.gz", "_timestamp:time _date:time decoded.payload.temperature:number", 8110, "2023-01-04T21:31:22.661Z|2023-01-04T21:31:22.661Z|7", "2023-07-25T07:44:07.756Z|2023-07-25T07:44:07.756Z|19.6"},
		{"arrivals/umts-phones.csv", "s.device.id S.Message.received.time:time S.Message.received.time.ms:time", 9600, "dev_15|2014-11-10T12:53:41.69Z|2014-11-10T12:53:41.69Z", "dev_12|2014-11-10T13:03:53.628Z|2014-11-10T13:03:53.628Z"},
	} {
		got, tally, err := read(t, testenv.Shared(t, c.path), c.spec, eventlog.Options{})
		if check(t, err); len(got) != c.rows || got[0] != c.first || got[len(got)-1] != c.last || tally.Doubts != nil {
			t.Errorf("%s: %d rows from %s to %s; %s", c.path, len(got), got[0], got[len(got)-1], said(tally, nil))
		}
	}
}

// Text has no checksum or footer, so it is left to the cases on cut rows.
func TestCutOffOrDamagedFilesNeverReadShort(t *testing.T) {
	for _, name := range []string{
		"same_log/polars_zstd.parquet", "same_log/int96.parquet", "same_log/arrow_file.arrow", "same_log/gzip.csv.gz", "same_log/workbook.xlsx",
		"typed/delta_v2.parquet", "typed/dictionary.parquet", "typed/stream.arrows", "typed/lz4.feather",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(filepath.Join("testdata", name))
			check(t, err)
			dir := t.TempDir()
			rowsOf := func(content []byte) (int64, error) {
				return countRows(t, save(t, dir, filepath.Base(name), string(content)))
			}
			whole, err := rowsOf(data)
			check(t, err)
			for at := 0; at < len(data); at += len(data)/25 + 1 {
				if rows, err := rowsOf(data[:at]); err == nil {
					t.Errorf("cut to %d bytes, it gave %d rows", at, rows)
				}
				damaged := bytes.Clone(data)
				binary.LittleEndian.PutUint32(damaged[min(at, len(data)-4):], 0x7fffff7f)
				if rows, err := rowsOf(damaged); err == nil && rows != whole {
					t.Errorf("damaged at byte %d, it gave %d rows of %d", at, rows, whole)
				}
			}
		})
	}
}

func TestFaultsInLaterRowGroupsKnowTheirRow(t *testing.T) {
	type row struct {
		N string `parquet:"n,dict"`
	}
	var file bytes.Buffer
	check(t, parquet.Write(&file, []row{{"1"}, {"2"}, {"3"}, {"oops"}, {"5"}}, parquet.MaxRowsPerRowGroup(2)))
	path := save(t, t.TempDir(), "log.parquet", file.String())
	want := eventlog.BadRow{Row: 3, Place: path + " row 4", Column: "n", Value: "oops", Reason: "is not a number"}
	_, _, err := read(t, path, "n:number", eventlog.Options{})
	if bad, ok := errors.AsType[*eventlog.ValueError](err); !ok || bad.BadRow != want {
		t.Errorf("got %v", err)
	}
	rows, tally, err := read(t, path, "n:number", eventlog.Options{AllowBadRows: true})
	if strings.Join(rows, "") != "1235" || !slices.Equal(tally.Bad, []eventlog.BadRow{want}) {
		t.Errorf("got %v, %v, %v", rows, tally.Bad, err)
	}
	save(t, filepath.Dir(path), "log.parquet", strings.Replace(file.String(), "oops", "4444", 1))
	if _, _, err := read(t, path, "n", eventlog.Options{}); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("with a changed value, got %v", err)
	}
}

// The library would allocate terabytes for the first, and read no row of the second.
func TestDamagedArrowMetadata(t *testing.T) {
	for _, c := range []struct {
		at   int
		flip byte
		want string
	}{{1180, 0xff, "more buffers than there are"}, {4836, 1, "leaves out some of its rows"}} {
		data, err := os.ReadFile("testdata/typed/polars.arrow")
		check(t, err)
		data[c.at] ^= c.flip
		if rows, err := countRows(t, save(t, t.TempDir(), "log.arrow", string(data))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %d rows and %v, want %q", rows, err, c.want)
		}
	}
}

// countRows reads every column as text.
func countRows(t testing.TB, path string) (int64, error) {
	log, err := eventlog.Open(t.Context(), []string{path}, eventlog.Options{Jobs: 1})
	if err != nil {
		return 0, err
	}
	want := log.Columns()
	for i := range want {
		want[i].Kind = eventlog.Text
	}
	tally, err := log.Scan(t.Context(), want, func(*eventlog.Batch) error { return nil })
	return tally.Rows, err
}

func FuzzAnyFile(f *testing.F) {
	for _, name := range []string{"delta_v2.parquet", "plain_pages.parquet", "stream.arrows", "polars.arrow"} {
		data, err := os.ReadFile(filepath.Join("testdata/typed", name))
		check(f, err)
		f.Add(data)
	}
	for _, c := range slices.Concat(textCases, dumpCases) {
		f.Add([]byte(c.content))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, err := read(t, save(t, dir, "log", string(data)), "", eventlog.Options{AllowBadRows: true, Jobs: 1})
		// Binary decoders may trip over damage; ours for text must not.
		binary := bytes.HasPrefix(data, []byte("PAR1")) || bytes.HasPrefix(data, []byte("ARROW1")) || bytes.HasPrefix(data, []byte("\xff\xff"))
		if err != nil && strings.Contains(err.Error(), "runtime error") && !binary {
			t.Fatal(err)
		}
	})
}

func TestLegalButOddFiles(t *testing.T) {
	const decimals = "-1.05|123456789012.345678 ∅|∅"
	for name, want := range map[string]struct{ rows, says string }{
		"narrow_decimals.arrow":           {rows: decimals},
		"no_end_mark.arrows":              {"", "the Arrow stream stops without its end mark"},
		"int128.arrow":                    {rows: "-170141183460469231731687303715884105728 7"},
		"key_without_value.parquet":       {rows: "a b a"},
		"no_row_count.parquet":            {rows: "a b a"},
		"short_column_size.parquet":       {rows: "a b a"},
		"hidden_footer.parquet.encrypted": {says: "it is encrypted Parquet"},
		"plain_footer.parquet.encrypted":  {says: "it is encrypted Parquet"},
	} {
		spec := ""
		if want.rows == decimals {
			spec = "d32 in.d64"
		}
		rows, tally, err := read(t, "testdata/odd/"+name, spec, eventlog.Options{})
		if says := said(tally, err); strings.Join(rows, " ") != want.rows || !strings.Contains(says, want.says) || want.says == "" && says != "" {
			t.Errorf("%s: got %q; %s", name, rows, says)
		}
	}
}
