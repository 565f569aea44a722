package eventlog_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/lab/eventlog"
)

func Example() {
	ctx := context.Background()
	log, err := eventlog.Open(ctx, []string{"-"}, eventlog.Options{
		Stdin: strings.NewReader("device;sent;amount\n007;28.03.2026 18:08:23;597,65\n042;28.03.2026 18:10:12;3,5\n"),
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = log.Close() }()
	fmt.Println(log.Columns())
	_, err = log.Scan(ctx, log.Columns(), func(b *eventlog.Batch) error {
		codes, devices := b.Texts(0)
		for i := range b.Len() {
			fmt.Println(b.Place(i), devices[codes[i]], b.Times(1)[i], b.Numbers(2)[i])
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// [{device text} {sent time} {amount number}]
	// standard input line 2 007 1774721303000000 597.65
	// standard input line 3 042 1774721412000000 3.5
	// <nil>
}

func TestLongLogsKeepTheirOrderAndPlaces(t *testing.T) {
	const rows = 40_000
	var want []string
	for ending, place := range map[string]string{"parquet": "row 40000", "arrow": "row 40000", "csv.zst": "line 40001", "tsv": "line 40001", "jsonl.gz": "line 40000"} {
		path := filepath.Join(t.TempDir(), "log."+ending)
		writePayments(t, path, rows)
		log, err := eventlog.Open(t.Context(), []string{path}, options{Jobs: 3})
		check(t, err)
		var keys eventlog.Keys
		var codes []int32
		var last string
		_, err = log.Scan(t.Context(), payments, func(b *eventlog.Batch) error {
			for i, received := range b.Times(2) {
				if row := int64(len(codes) + i); b.Row(i) != row || received != 1_774_721_303e6+row*1000 {
					return fmt.Errorf("row %d came as row %d, received at %d", row, b.Row(i), received)
				}
			}
			codes, last = keys.Codes(b, 0, codes), b.Place(b.Len()-1)
			return nil
		})
		check(t, err)
		got := make([]string, len(codes))
		for i, code := range codes {
			got[i] = keys.Values()[code]
		}
		if want == nil {
			want = got
		}
		if len(got) != rows || !slices.Equal(got, want) || len(keys.Values()) != 1000 || keys.Code(got[0]) != 0 || last != path+" "+place {
			t.Errorf("%s: %d rows of %d devices, ending at %s", ending, len(got), len(keys.Values()), last)
		}
		if hint := log.RowsHint(); !strings.Contains(ending, ".") && (hint < rows*0.95 || hint > rows*1.05) {
			t.Errorf("%s: the hint is %d rows", ending, hint)
		}
	}
}

func TestBadRowsAreListedAndKeepTheirPositions(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, ".", "log.csv", "id,at,n\na,2026-01-01,1\nb,=soon,x\nc,2026-01-03,3,4\nd,2026-01-04,4\n")
	log, err := eventlog.Open(t.Context(), []string{"log.csv"}, options{AllowBadRows: true})
	check(t, err)
	var got []string
	tally, err := log.Scan(t.Context(), wanted("id at:time n:number"), func(b *eventlog.Batch) error {
		for i := range b.Len() {
			got = append(got, fmt.Sprint(b.Row(i), " ", b.Place(i), " ", spell(b, eventlog.Text, 0, i), b.Numbers(2)[i]))
		}
		return nil
	})
	check(t, err)
	check(t, tally.SaveBad("."))
	rejects, err := os.ReadFile("rejects_unreadable.csv")
	check(t, err)
	if diff := cmp.Diff([]string{"0 log.csv line 2 a1", "3 log.csv line 5 d4", `row,place,column,value,reason
1,log.csv line 3,at,'=soon,is not a date or time
2,log.csv line 4,,"c,2026-01-03,3,4",it has 4 cells where the header has 3
`}, append(got, string(rejects))); diff != "" || tally.Rows != 4 || !strings.HasPrefix(tally.Doubts.Sentences()[0], "skipped 2 bad rows of 4") {
		t.Error(diff, tally)
	}
	_, _, err = read(t, "log.csv", "n:number", options{})
	if bad, ok := errors.AsType[*eventlog.ValueError](err); !ok || bad.Row != 1 || bad.Column != "n" {
		t.Errorf("got %v", err)
	}
}

func TestFoldersAndGlobs(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"t/day=a%20b/part-10.csv": "n,id\n3,c\n", "t/day=a%20b/part-2.csv": "id,n\na,1\nb,2\n", "t/day=a%20b/part-3.csv": "",
		"t/day=__HIVE_DEFAULT_PARTITION__/x.jsonl": `{"id":"z","n":0}`, "t/day=c/part-0.csv": "ID,late\nd,yes\n",
		"t/_SUCCESS": "", "t/_temporary/x.csv": "id\nno\n", "t/.x.crc": "x", "t/notes.md": "x", "other/x.csv": "a,b\n1,2\n",
	} {
		save(t, ".", name, content)
	}
	for _, c := range []struct{ paths, spec, rows, says string }{
		{"t", "id n day late", "z|0|∅|∅ a|1|a b|∅ b|2|a b|∅ c|3|a b|∅ d|∅|c|yes", `warning: column "n" is missing`},
		{"t", "id", "z a b c d", "an empty file was passed over"},
		{"t", "id", "z a b c d", "notes.md"},
		{"t/*/part-?.csv", "id", "a b d", ""},
		{"t/**/*.csv", "id", "a b c d", ""},
		{"t/day=c t/day=c/part-0.csv", "id", "d", "named twice"},
		{"t/day=c other", "id", "d", `it has no column ID`},
		{"t/*.parquet", "", "", "no file matches"},
	} {
		var rows []string
		var tally eventlog.Tally
		log, err := eventlog.Open(t.Context(), strings.Fields(c.paths), options{})
		if err == nil {
			rows, tally, err = scan(t, log, c.spec)
		}
		if got, says := strings.Join(rows, " "), said(tally, err); got != c.rows || !strings.Contains(says, c.says) {
			t.Errorf("%s: got %q and %q", c.paths, got, says)
		}
	}
	if _, err := eventlog.Open(t.Context(), []string{"gone.csv"}, options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestColumnsThatOnlyLaterRowsHave(t *testing.T) {
	padding := `{"id":"` + strings.Repeat("a", 10_000) + "\"}\n"
	log, err := eventlog.Open(t.Context(), []string{save(t, t.TempDir(), "log.jsonl", strings.Repeat(padding, 500)+`{"id":"b","rare":5}`)}, options{})
	check(t, err)
	if _, tally, err := scan(t, log, ""); !strings.Contains(said(tally, err), `warning: column "rare" is not in the log's first rows`) {
		t.Errorf("a scan of all columns said %q", said(tally, err))
	}
	if rows, _, err := scan(t, log, "rare:number"); err != nil || rows[500] != "5" {
		t.Errorf("asked for by name: %v", err)
	}
}

func TestAnObjectKeyedByDataIsOneColumn(t *testing.T) {
	var lines strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&lines, `{"id":%d,"by":{"user":{"u%[1]d":1},"n":2}}`+"\n", i)
	}
	rows, tally, err := read(t, save(t, t.TempDir(), "log.jsonl", lines.String()), "", options{})
	if check(t, err); rows[7] != `7|{"u7":1}|2` || tally.Doubts != nil {
		t.Errorf("got %s; %v", rows[7], tally.Doubts.Sentences())
	}
}

func TestStandardInputIsReadAgainAndRemoved(t *testing.T) {
	data, err := os.ReadFile("testdata/same_log/int96.parquet")
	check(t, err)
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	log, err := eventlog.Open(t.Context(), []string{"-"}, options{Stdin: strings.NewReader(string(data))})
	check(t, err)
	for range 2 {
		if rows, _, err := scan(t, log, ""); len(rows) != 300 || log.RowsHint() != 300 {
			t.Errorf("%d rows, %v", len(rows), err)
		}
	}
	if size, sum, err := log.Digest(t.Context()); size != int64(len(data)) || sum != fmt.Sprintf("%x", sha256.Sum256(data)) {
		t.Errorf("digest: %d %s %v", size, sum, err)
	}
	check(t, log.Close())
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestScanStopsWhenTold(t *testing.T) {
	dir := t.TempDir()
	for i := range 40 {
		save(t, dir, fmt.Sprint(i, ".csv"), "id\na\n")
	}
	log, err := eventlog.Open(t.Context(), []string{dir}, options{})
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	enough := errors.New("enough")
	for want, stop := range map[error]func() error{enough: func() error { return enough }, context.Canceled: func() error { cancel(); return nil }} {
		calls, ctx := 0, map[bool]context.Context{true: t.Context(), false: ctx}[errors.Is(want, enough)]
		if _, err := log.Scan(ctx, nil, func(*eventlog.Batch) error { calls++; return stop() }); !errors.Is(err, want) || calls != 1 {
			t.Errorf("got %v after %d calls, want %v", err, calls, want)
		}
	}
}

func TestRecordsInMemory(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.BinaryTypes.String}, {Name: "at", Type: arrow.FixedWidthTypes.Timestamp_s},
		{Name: "n", Type: arrow.PrimitiveTypes.Int16}, {Name: "ok", Type: arrow.FixedWidthTypes.Boolean},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"id":"z","at":0,"n":0,"ok":false}, {"id":"a","at":60,"n":-3,"ok":true}, {"id":null,"at":null,"n":null,"ok":null}]`))
	check(t, err)
	want := []string{"a|1970-01-01T00:01:00Z|-3|1", "∅|∅|∅|∅"}
	log, err := eventlog.FromRecords("memory", []arrow.Record{record.NewSlice(1, 3)}, options{})
	check(t, err)
	got, _, err := scan(t, log, "")
	if size, _, digestErr := log.Digest(t.Context()); !slices.Equal(got, want) || size == 0 {
		t.Errorf("got %v, %v, %v", got, err, digestErr)
	}
}
