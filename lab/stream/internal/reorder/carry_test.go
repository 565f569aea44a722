package reorder_test

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/parquet-go/parquet-go"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream/internal/reorder"
	"github.com/latelab/latelab/policies"
)

// carried reorders a log whose rows are already in order, and returns the events written and their hash.
func carried(t *testing.T, name string, content []byte, format string) (events []byte, hash string) {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, content, 0o666))
	log, err := eventlog.Open(t.Context(), []string{path}, eventlog.Options{})
	must(t, err)
	out, err := reorder.Run(t.Context(), log, reorder.Options{Columns: policies.Columns{EventTime: "at", ArrivalTime: policies.None, Offset: policies.None}, Seq: "seq", Format: format, Dir: dir})
	must(t, err)
	events, err = os.ReadFile(filepath.Join(dir, "events."+format))
	must(t, err)
	return events, out.Hash
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func csvColumn(t *testing.T, data []byte, name string) (cells []string) {
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	must(t, err)
	for _, row := range rows[1:] {
		cells = append(cells, text.Uncell(row[slices.Index(rows[0], name)]))
	}
	return cells
}

// jsonColumn gives each value as it is written, or with unquote as its text.
func jsonColumn(t *testing.T, data []byte, name string, unquote bool) (cells []string) {
	for line := range bytes.Lines(data) {
		var row map[string]json.RawMessage
		must(t, json.Unmarshal(line, &row))
		cell := string(row[name])
		if unquote && cell == "null" {
			cell = ""
		} else if unquote && cell[0] == '"' {
			must(t, json.Unmarshal(row[name], &cell))
		}
		cells = append(cells, cell)
	}
	return cells
}

// Each function draws cells of one habit. A column has one habit, or two.
var cellHabits = []func(r *rand.Rand) string{
	func(r *rand.Rand) string { return strconv.Itoa(r.IntN(2000) - 1000) },
	func(r *rand.Rand) string { return strconv.FormatUint(r.Uint64(), 10) },
	func(r *rand.Rand) string { return strconv.FormatFloat(r.NormFloat64(), 'f', -1, 64) },
	func(r *rand.Rand) string { return fmt.Sprintf("%d.%d0", r.IntN(9), r.IntN(9)) },
	func(r *rand.Rand) string { return fmt.Sprintf("1.%020d", r.Uint64()) },
	func(r *rand.Rand) string {
		return pick(r, "+4915112345", "2E3", "007", "1.10", "1.1", "$12.50", "12%", "1,234.5", "(3)", "")
	},
	func(r *rand.Rand) string { return pick(r, "yes", "no", "true") },
	func(r *rand.Rand) string {
		return pick(r, "2026-03-28T18:08:23+01:00", "28.03.2026 18:08", "2026-03-28")
	},
	func(r *rand.Rand) string { return pick(r, "=1+1", "a \"b\",\nc", "東京", `{"a": 1}`, " x ") },
}

func TestCellsOfTextComeOutAsTheyWentIn(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		habits := []func(*rand.Rand) string{cellHabits[int(seed)%len(cellHabits)], pick(r, cellHabits...)}[:1+seed%2]
		var in bytes.Buffer
		var want []string
		in.WriteString("at,seq,x\n")
		for seq := range 12 {
			cell := pick(r, habits...)(r)
			want = append(want, cell)
			fmt.Fprintf(&in, "%d,%d,\"%s\"\n", seq, seq, strings.ReplaceAll(cell, `"`, `""`))
		}
		asCSV, hash := carried(t, "log.csv", in.Bytes(), "csv")
		asJSON, _ := carried(t, "log.csv", in.Bytes(), "jsonl")
		asParquet, _ := carried(t, "log.csv", in.Bytes(), "parquet")
		backAgain, hashAgain := carried(t, "log.parquet", asParquet, "csv")
		if !slices.Equal(csvColumn(t, asCSV, "x"), want) || !slices.Equal(jsonColumn(t, asJSON, "x", true), want) || hash != hashAgain {
			t.Fatalf("seed %d: %q came out as\n%s\n%s\nwith hashes %s and %s", seed, want, asCSV, asJSON, hash, hashAgain)
		}
		for i, got := range csvColumn(t, backAgain, "x") {
			// A decimal keeps its zeros in its type, and is spelled without them.
			if trimmed := strings.TrimSuffix(strings.TrimRight(want[i], "0"), "."); got != want[i] && (got != trimmed || !hasDecimals(t, asParquet)) {
				t.Fatalf("seed %d: through Parquet, %q became %q", seed, want[i], got)
			}
		}
	}
}

func hasDecimals(t *testing.T, data []byte) bool {
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	return strings.Contains(file.Schema().String(), "DECIMAL")
}

func TestJSONValuesComeOutAsTheyWentIn(t *testing.T) {
	values := []string{`1.10`, `"1.10"`, `2E3`, `-0`, `1e400`, `18446744073709551617`, `true`, `"true"`, `null`, `"NA"`, `[1, "a", {"b": null}]`, `"[1]"`, `"é\"\\"`, `"2026-03-28 18:08"`}
	for seed := range uint64(15) {
		r := rand.New(rand.NewPCG(seed, 2))
		few := []string{values[int(seed)%len(values)], pick(r, values...), pick(r, values...)}
		var in bytes.Buffer
		for seq := range 8 {
			fmt.Fprintf(&in, `{"at":%d,"seq":%d,"x":%s}`+"\n", seq, seq, pick(r, few...))
		}
		asJSON, _ := carried(t, "log.jsonl", in.Bytes(), "jsonl")
		asCSV, _ := carried(t, "log.jsonl", in.Bytes(), "csv")
		if !slices.Equal(jsonColumn(t, asJSON, "x", false), jsonColumn(t, in.Bytes(), "x", false)) || !slices.Equal(csvColumn(t, asCSV, "x"), jsonColumn(t, in.Bytes(), "x", true)) {
			t.Fatalf("seed %d:\n%s\ncame out as\n%s\n%s", seed, &in, asJSON, asCSV)
		}
	}
}

type typedRow struct {
	At      int64     `parquet:"at,timestamp(microsecond)"`
	Seq     int32     `parquet:"seq"`
	Long    *int64    `parquet:"long,optional"`
	Huge    uint64    `parquet:"huge"`
	Single  float32   `parquet:"single"`
	Double  float64   `parquet:"double"`
	Decimal [16]byte  `parquet:"decimal,decimal(18:38)"`
	Bytes   []byte    `parquet:"bytes"`
	UUID    [16]byte  `parquet:"uuid,uuid"`
	Word    string    `parquet:"word,dict"`
	Flag    bool      `parquet:"flag"`
	Day     int32     `parquet:"day,date"`
	Nanos   int64     `parquet:"nanos,timestamp(nanosecond)"`
	Wall    int64     `parquet:"wall,timestamp(millisecond:local)"`
	Lists   [][]int64 `parquet:"lists,list" parquet-element:",list"`
}

// drawTyped returns a row, and how some of its values read as text.
func drawTyped(r *rand.Rand, seq int) (typedRow, map[string]string) {
	long, scaled := r.Int64(), big.NewInt(1e18+1+10*r.Int64N(1e9))
	row := typedRow{
		At: 1e15 + int64(seq), Seq: int32(seq), Long: pick(r, &long, nil), Huge: r.Uint64(), Single: r.Float32(),
		Double: pick(r, r.NormFloat64(), 1e300, math.Inf(-1), math.NaN()), Bytes: []byte{0, 0xff, byte(r.IntN(256))},
		UUID: [16]byte{3: byte(r.IntN(256))}, Word: pick(r, "NA", "1.10", "2026-03-28"), Flag: r.IntN(2) == 0, Day: r.Int32N(4e6) - 1e6,
		Nanos: r.Int64() - r.Int64(), Wall: r.Int64N(1e13), Lists: pick(r, [][]int64{{long, 2}, {}, {3}}, [][]int64{}),
	}
	scaled.FillBytes(row.Decimal[:])
	texts := map[string]string{
		"long": "", "huge": fmt.Sprint(row.Huge), "decimal": "1." + scaled.String()[1:], "bytes": base64.StdEncoding.EncodeToString(row.Bytes),
		"word": row.Word, "flag": fmt.Sprint(row.Flag), "nanos": time.Unix(0, row.Nanos).UTC().Format(time.RFC3339Nano), "double": fmt.Sprint(row.Double),
	}
	if row.Long != nil {
		texts["long"] = fmt.Sprint(long)
	}
	return row, texts
}

func TestTypedValuesComeOutAsTheyWentIn(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	var rows []typedRow
	want := map[string][]string{}
	for seq := range 600 {
		row, texts := drawTyped(r, seq)
		rows = append(rows, row)
		for name, s := range texts {
			want[name] = append(want[name], s)
		}
	}
	var in bytes.Buffer
	must(t, parquet.Write(&in, rows))
	asParquet, hash := carried(t, "log.parquet", in.Bytes(), "parquet")
	got, err := parquet.Read[typedRow](bytes.NewReader(asParquet), int64(len(asParquet)))
	must(t, err)
	if diff := cmp.Diff(rows, got, cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%.2000s", diff)
	}
	file, err := parquet.OpenFile(bytes.NewReader(asParquet), int64(len(asParquet)))
	must(t, err)
	for _, path := range file.Schema().Columns() {
		ours, _ := file.Schema().Lookup(path...)
		theirs, _ := parquet.SchemaOf(typedRow{}).Lookup(path...)
		if ours.Node.Type().String() != theirs.Node.Type().String() {
			t.Errorf("%s went in as %v, and came out as %v", path, theirs.Node.Type(), ours.Node.Type())
		}
	}
	asCSV, _ := carried(t, "log.parquet", in.Bytes(), "csv")
	asJSON, _ := carried(t, "log.parquet", in.Bytes(), "jsonl")
	for name, cells := range want {
		if diff := cmp.Diff(cells, csvColumn(t, asCSV, name)) + cmp.Diff(cells, jsonColumn(t, asJSON, name, true)); diff != "" {
			t.Errorf("%s: %.500s", name, diff)
		}
	}
	for what, change := range map[string]func(*typedRow){
		"a decimal's last digit": func(row *typedRow) { row.Decimal[15] ^= 1 },
		"a byte":                 func(row *typedRow) { row.Bytes = []byte{0, 0xfe, row.Bytes[2]} },
		"a nanosecond":           func(row *typedRow) { row.Nanos ^= 1 },
	} {
		other := slices.Clone(rows)
		change(&other[7])
		in.Reset()
		must(t, parquet.Write(&in, other))
		if _, otherHash := carried(t, "log.parquet", in.Bytes(), "csv"); otherHash == hash {
			t.Errorf("the hash is blind to %s", what)
		}
	}
}

// The first release gave this hash to both logs.
func TestAFaithfulLogKeepsItsHash(t *testing.T) {
	for name, content := range map[string]string{
		"log.csv":   "at,seq,id,x,ok,seen,word\n1,1,9007199254740993,1e-07,true,2026-03-28 18:08:23,007\n2,2,5,1.10,false,,a b\n",
		"log.jsonl": `{"at":1,"seq":1,"id":9007199254740993,"x":0.0000001,"ok":true,"seen":"2026-03-28T18:08:23Z","word":"007"}` + "\n" + `{"at":2,"seq":2,"id":5,"x":1.1,"ok":false,"word":"a b"}`,
	} {
		if _, hash := carried(t, name, []byte(content), "csv"); hash != "3b32bd36dac8cda7ef8a2b6a21d66eb077869e7044ababb3c53b5f10bcde8624" {
			t.Errorf("%s: got %s", name, hash)
		}
	}
}
