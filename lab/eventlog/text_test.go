package eventlog_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/latelab/latelab/lab/eventlog"
)

type options = eventlog.Options

func utf16(order unicode.Endianness, mark unicode.BOMPolicy, s string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(s)
	return encoded
}

func zone(name string) *time.Location {
	z, _ := time.LoadLocation(name)
	return z
}

// A textCase is a file's content, the columns to read, the rows that they give
// with a space between, and a part of what the scan must say. With no such
// part it must give no warning and no error.
type textCase struct {
	name, content, spec, rows, says string
	options
}

var textCases = []textCase{
	{name: "quotes", content: "id,note\n1,\"a,\"\"b\"\"\nc\"\n2, \"d\" \n3,5\" nail\n", spec: "note", rows: "a,\"b\"\nc d 5\" nail"},
	{name: "backslashes", content: "id,note\n1,\"a \\\"b\\\", c\"\n2,d\n", spec: "note", rows: `a "b", c d`},
	{name: "single quotes", content: "'id','note'\n'1','a,b'\n", spec: "note", rows: "a,b"},
	{name: "tabs with stray quotes", content: "id\tnote\n1\t\"a\n2\tb\n", spec: "note", rows: `"a b`},
	{name: "padding", content: "id,n\n a\x00 ,\u00a01\n", spec: "id n:number", rows: "a|1"},
	{name: "pipes", content: "id|n\na,b|1\nc|2", spec: "id n:number", rows: "a,b|1 c|2"},
	{name: "Excel's hint", content: "sep=;\r\nid;n\r\na;1,5\r\n", spec: "id n:number n", rows: "a|1.5|1.5"},
	{name: "stated separator", content: "id n\na 1\n", spec: "n:number", rows: "1", options: options{Separator: "space"}},
	{name: "old Mac lines", content: "id,n\ra,1\rb,2\r", spec: "id", rows: "a b"},
	{name: "UTF-16", content: utf16(unicode.LittleEndian, unicode.UseBOM, "id\tn\r\n東京\t1\r\n"), spec: "id", rows: "東京"},
	{name: "UTF-16 with no mark", content: utf16(unicode.BigEndian, unicode.IgnoreBOM, "id,n\nZürich,1\n"), says: "--encoding utf-16le"},
	{name: "stated UTF-16", content: utf16(unicode.BigEndian, unicode.IgnoreBOM, "id,n\nZürich,1\n"), spec: "id", rows: "Zürich", options: options{Encoding: "utf-16be"}},
	{name: "Windows-1252", content: "Stra\xdfe,n\nZ\xfcrich\x80,1\n", spec: "Straße", rows: "Zürich€", options: options{Encoding: "windows-1252"}},
	{name: "header that is not UTF-8", content: "Stra\xdfe,n\na,1\n", says: "line 1 is not text in UTF-8; state its encoding, as in --encoding windows-1252"},
	{name: "row that is not UTF-8", content: "id,n\na,1\nZ\xfcrich,1\n", says: "error: cannot read log: line 3 is not text in UTF-8", options: skipBad},
	{name: "wrong encoding", content: "id,n\n\x81 ,1\n", says: "line 2 is not text in shift_jis", options: options{Encoding: "shift_jis"}},
	{name: "mark against the stated encoding", content: "\ufeffid,n\né,1\n", spec: "id", rows: "é", options: options{Encoding: "cp1251"}},
	{name: "stated encoding", content: "id,n\n\xcc\xe8\xf0,1\n", spec: "id", rows: "Мир", options: options{Encoding: "cp1251"}},
	{name: "titles", content: "Report,,\nExported:,2026-01-01,\n\n,,\nid,at,n\na,2026-01-02,1\n\n,,\nb,2026-01-03,2\n", spec: "id", rows: "a b", says: "text above the header was skipped (2 rows"},
	{name: "joined files", content: "\ufeffid,n\na,1\n\ufeffid,n\nb,2\n", spec: "ID n:number", rows: "a|1 b|2", says: "a repeat of the header was skipped (log line 3)"},
	{name: "no header", content: "a,2026-01-02,1\nb,2026-01-03,2\n", spec: "column_1", rows: "a b", says: "there is no header"},
	{name: "unnamed and twin columns", content: ",id,id\n0,a,b\n", spec: "column_1 id id_2", rows: "0|a|b"},
	{name: "ids", content: "a,b,c,d\n007,9007199254740993,13085.0,=\"042\"\n1,1,7.0,x\n", spec: "a b c d", rows: "007|9007199254740993|13085|042 1|1|7|x"},
	{name: "words for null", content: "id,n,at\nNULL,none,-\n\"NULL\",\"NA\",NaT\nNone,1,2026-01-02\n", spec: "id n:number at:time", rows: "∅|∅|∅ NULL|∅|∅ None|1|2026-01-02T00:00:00Z", says: `in column "id", a word such as NA`},
	{name: "NA among codes", content: "id,n\nEU,1\nNA,2\nAPAC,3\n", spec: "id", rows: "EU NA APAC"},
	{name: "NA among numbers", content: "id,n\n17,1\n\"NA\",2\n", spec: "id", rows: "17 ∅"},
	{name: "truth values", content: "id,ok\na,TRUE\nb,no\nc,1\nd,\n", spec: "ok:bool", rows: "1 0 1 ∅"},
	{name: "not a truth value", content: "id,ok\na,2\n", spec: "ok:bool", says: `"2" is neither true nor false; if the column holds words, compare it`},

	{name: "decimal mark shown late", content: "id;n\na;\na;1.234\nb;1,5\n", spec: "n:number", rows: "∅ 1234 1.5"},
	{name: "decimal mark shown next door", content: "m;n\n0,5;1,234\n", spec: "n:number", rows: "1.234"},
	{name: "comma of two meanings", content: "id,n\na,\"1,234\"\n", spec: "n:number", says: "--decimal comma (in a study, log.decimal: comma)", options: options{AllowBadRows: true}},
	{name: "point between semicolons", content: "id;n\na;1.234\n", spec: "n:number", says: "could have a decimal mark or a thousands mark"},
	{name: "point between commas", content: "id,n\na,1.234\n", spec: "n:number", rows: "1.234"},
	{name: "stated decimal mark", content: "id,n\na,\"1,234\"\n", spec: "n:number", rows: "1234", options: options{Decimal: "."}},
	{name: "both decimal marks", content: "id;n\na;1,5\nb;2,5\nc;1.5\n", spec: "n:number", says: `line 4, column "n": "1.5" is not a number`},

	{name: "day first, shown late", content: "id,at\na,01/02/2026\nb,13/02/2026\n", spec: "at:time", rows: "2026-02-01T00:00:00Z 2026-02-13T00:00:00Z"},
	{name: "month first, shown next door", content: "at,to\n1/2/26 6:08 PM,1/13/26\n", spec: "at:time", rows: "2026-01-02T18:08:00Z"},
	{name: "day or month", content: "id,at\na,01/02/2026\n", spec: "at:time", says: `error: log line 2, column "at": "01/02/2026" could be day first or month first; say which with --date-order dmy`, options: options{AllowBadRows: true}},
	{name: "stated order", content: "id,at\na,01/02/2026\n", spec: "at:time", rows: "2026-01-02T00:00:00Z", options: options{DateOrder: "mdy"}},
	{name: "both orders", content: "id,at\na,13/02/2026\nb,02/14/2026\n", spec: "at:time", says: `"02/14/2026" is not on the calendar`},
	{name: "zone", content: "id,at\na,2026-03-08 01:59\nb,2026-03-08 03:00\nc,2026-03-08T03:00Z\n", spec: "at:time", rows: "2026-03-08T06:59:00Z 2026-03-08T07:00:00Z 2026-03-08T03:00:00Z", options: options{TimeZone: zone("America/New_York")}},
	{name: "repeated hour", content: "id,at\na,2026-11-01 01:30\n", spec: "at:time", rows: "2026-11-01T05:30:00Z", says: "may be an hour off", options: options{TimeZone: zone("America/New_York")}},
	{name: "seconds", content: "at\n1700000000\n1700000060.25\n", spec: "at:time", rows: "2023-11-14T22:13:20Z 2023-11-14T22:14:20.25Z", says: `column "at" was read as seconds`},
	{name: "seconds stated as milliseconds", content: "at\n1700000000\n", spec: "at:time", says: "lands in 1970, and would be a recent time in another unit; it was read as milliseconds", options: options{EpochUnit: "ms"}},
	{name: "nanoseconds", content: "at\n1700000000123456999\n", spec: "at:time", rows: "2023-11-14T22:13:20.123456Z", says: "as nanoseconds"},
	{name: "small numbers", content: "at\n10\n20\n", spec: "at:time", rows: "1970-01-01T00:00:10Z 1970-01-01T00:00:20Z"},
	{name: "milliseconds among seconds", content: "at\n1700000000\n1700000000\n1700000000000\n", spec: "at:time", says: "lies outside the years 1 to 9999; it was read as seconds"},
	{name: "seconds among milliseconds", content: "at\n1700000000000\n1700000000000\n1700000000\n", spec: "at:time", says: `error: log line 4, column "at": "1700000000" lands in 1970`},
	{name: "milliseconds from a start", content: "at\n5\n1700000000\n1800000000\n", spec: "at:time", rows: "1970-01-01T00:00:00.005Z 1970-01-20T16:13:20Z 1970-01-21T20:00:00Z", options: options{EpochUnit: "ms"}},
	{name: "Jackson's times", content: `{"t":[2026,3,28,18,8,23,250000000]}{"t":[2026, 3, 28, 18, 8]}{"t":[2026,3,28]}`, rows: "2026-03-28T17:08:23.25Z 2026-03-28T17:08:00Z 2026-03-27T23:00:00Z", options: options{TimeZone: zone("Europe/Oslo")}},
	{name: "list that is no time", content: `{"t":[1,2,3]}`, spec: "t:time", says: "is not a date or time"},
	{name: "seconds and nanos", content: `{"t":{"seconds":1774721303,"nanos":250000000}}{"t":null}{"t":{"seconds":"1774721304"}}`, spec: "t:time", rows: "2026-03-28T18:08:23.25Z ∅ 2026-03-28T18:08:24Z", options: options{TimeZone: zone("Europe/Oslo")}},
	{name: "seconds alone, in a cell", content: "k\t{\"t\":{\"seconds\":1774721303}}\n", spec: "value.t:time", rows: "2026-03-28T18:08:23Z"},
	{name: "too many nanos", content: `{"t":{"_seconds":1774721303,"_nanoseconds":1000000000}}`, spec: "t:time", says: "these are not seconds and nanoseconds"},
	{name: "Debezium's decimal", content: `{"after":{"price":"Isk="}}`, spec: "after.price:number", says: "error: log line 1, column \"after.price\": \"Isk=\" is not a number, but may be the bytes of a decimal; set decimal.handling.mode", options: skipBad},
	{name: "epoch through Excel", content: "at\n1.77472E+12\n", spec: "at:time", says: "has lost its last digits"},
	{name: "compact dates", content: "at\n20260328\n", spec: "at:time", rows: "2026-03-28T00:00:00Z", says: "YYYYMMDD"},
	{name: "days or seconds", content: "at\n46109.75\n", spec: "at:time", says: "--epoch-unit excel"},
	{name: "spreadsheet days", content: "at\n46109.75\n", spec: "at:time", rows: "2026-03-28T18:00:00Z", options: options{EpochUnit: "excel"}},

	{name: "bad value", content: "id,n\n\"a\nb\",1\nc,oops\n", spec: "n:number", says: `error: log line 4, column "n": "oops" is not a number; mend it, or skip such rows with --allow-bad-rows`},
	{name: "long row", content: "id,n\na,1\nb,2,3\nc,4,,\n", spec: "id", rows: "a c", says: "it has 3 cells where the header has 2", options: options{AllowBadRows: true}},
	{name: "short row", content: "id,n,m\na,1,2\nb,2\nc,3,4\n", spec: "m", rows: "2 ∅ 4", says: "warning: a row has fewer cells"},
	{name: "cut in a row", content: "id,n,m\na,1,2\nb,2", spec: "id", says: "the file may be cut off"},
	{name: "cut in a quote", content: "id,n\na,1\nb,\"2\nc,3\n", spec: "id", says: "line 3: a quote is never closed"},
	{name: "unknown column", content: "device,n\na,1\n", spec: "devise", says: `has no column "devise"; did you mean "device"?`},
	{name: "empty", content: "\n\n", says: "it is empty"},
	{name: "binary", content: "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x03\x04\x05\x06", says: "neither a known format"},
	{name: "old workbook", content: "\xd0\xcf\x11\xe0\xa1\xb1", says: "save it as .xlsx"},
	{name: "bad option", content: "a\n1\n", says: `--epoch-unit (in a study, log.epoch_unit) takes s, ms, us, ns or excel, not "min"`, options: options{EpochUnit: "min"}},

	{name: "JSON", content: `{"a":{"b":1,"c":[1, {"d":2}]},"id":9007199254740993,"s":"\u00e9\ud83d\ude00\n"}` + "\r\n\n" + `{"a.b":2,"s":"NA","s":"null"}` + "\n" + `{"a":null}`,
		spec: "a.b:number a.c id s", rows: "1|[1, {\"d\":2}]|9007199254740993|é😀\n 2|∅|∅|null ∅|∅|∅|∅"},
	{name: "JSON in a string", content: `{"ts":1,"payload":"{\"user\":\"a\\\"b\",\"n\":2}"}`, rows: `1|a"b|2`},
	{name: "JSON array", content: "[\n {\"a\": \"}\\\"\"},\n {\n  \"a\": \"y\"\n }\n]\n", rows: `}" y`},
	{name: "JSON array, cut off", content: `[{"a":1},{"a":2}`, says: "its array is never closed"},
	{name: "JSON run together", content: `{"a":1}{"a":2}`, rows: "1 2"},
	{name: "JSON comment", content: "// exported today\n{\"a\":1}\n", rows: "1", says: "a comment was skipped"},
	{name: "JSON cut off", content: "{\"a\":1}\n{\"a\":2,\"b\":\"x", says: "line 2: it is not valid JSON, or is cut off"},
	{name: "JSON at its deepest", content: `{"a":1,"b":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "}", spec: "a", rows: "1"},
	{name: "JSON digits as text", content: `{"a":"1.50","b":1.50}`, rows: "1.50|1.5"},
	{name: "JSON too deep", content: "{\"a\":1}\n{\"a\":" + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}", says: "nested more than 100 deep"},
}

func TestText(t *testing.T) { checkText(t, textCases) }

func checkText(t *testing.T, cases []textCase) {
	for _, c := range cases {
		dir := t.TempDir()
		t.Chdir(dir)
		save(t, dir, "log", c.content)
		rows, tally, err := read(t, "log", c.spec, c.options)
		says := said(tally, err)
		if got := strings.Join(rows, " "); got != c.rows {
			t.Errorf("%s: got %q, want %q; %s", c.name, got, c.rows, says)
		} else if !strings.Contains(says, c.says) || c.says == "" && (err != nil || tally.Doubts != nil) {
			t.Errorf("%s: said %q, want %q", c.name, says, c.says)
		}
	}
}

func TestConventionsShownPastTheFirstRows(t *testing.T) {
	content := "at;n\n" + strings.Repeat("01/02/2026;1,234\n", 3000) + "01/13/2026;1,5\n"
	rows, _, err := read(t, save(t, t.TempDir(), "log.csv", content), "at:time n:number", options{})
	if check(t, err); rows[0] != "2026-01-02T00:00:00Z|1.234" {
		t.Errorf("got %s", rows[0])
	}
}

func TestLimits(t *testing.T) {
	var bomb bytes.Buffer
	w, err := zstd.NewWriter(&bomb, zstd.WithEncoderLevel(zstd.SpeedFastest))
	check(t, err)
	_, err = w.Write(bytes.Repeat([]byte("PAR1"), 1<<20))
	check(t, err)
	check(t, w.Close())
	for says, content := range map[string]string{
		"longer than 16 MiB":      "id,n\na,1\nb,\"" + strings.Repeat("x", 17<<20),
		"longer than 128 KiB":     strings.Repeat("x", 1<<20),
		"more than 16384 columns": strings.Repeat("c,", 16384) + "c\n",
		"more than 500 times":     strings.Repeat(bomb.String(), 65),
	} {
		if _, tally, err := read(t, save(t, t.TempDir(), "log", content), "", options{}); !strings.Contains(said(tally, err), says) {
			t.Errorf("got %.200v, want %q", err, says)
		}
	}
}
