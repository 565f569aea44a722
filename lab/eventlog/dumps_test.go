package eventlog_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/results/settings"
)

// The same four records, of which the third is a tombstone, as each tool saves them.
func TestSavedDumps(t *testing.T) {
	const (
		stamps  = "2026-12-25T09:21:29.646Z 2026-12-25T09:21:29.662Z 2026-12-25T09:21:29.662Z 2026-12-25T09:21:29.677Z"
		offsets = "0 1 2 3"
		keys    = "d1 d2 d1 ∅"
		traces  = "t1 ∅ ∅ t4"
		sources = "gw,7 ∅ ∅ ∅"
		types   = "CreateTime CreateTime CreateTime CreateTime"
	)
	kafka := map[string]string{"timestamp:time": stamps, "timestamp_type": types, "offset": offsets, "key": keys, "headers.trace": traces, "headers.source": sources, "headers.empty": "∅ ∅ ∅ ∅"}
	columns := map[string]string{"column_1:time": stamps, "column_3": offsets, "column_4": keys}
	for _, c := range []struct {
		file, payload string
		want          map[string]string
	}{
		{"console.txt", "value", kafka},
		{"spark.parquet", "value", kafka},
		{"spark.json", "value", map[string]string{"timestamp:time": stamps, "timestamp_type": types, "headers.trace": traces}},
		{"kcat.jsonl", "payload", map[string]string{"ts:time": stamps, "offset": offsets, "key": keys, "headers.trace": traces, "headers.source": sources}},
		{"kcat_tabs.txt", "column_5", columns},
		{"kcat_commas.txt", "column_5", columns},
		{"kcat_spaces.txt", "column_5", columns},
		{"kcat_headers.txt", "column_3", map[string]string{"column_2.trace": traces, "column_2.source": sources}},
		{"kcat_key.txt", "value", map[string]string{"key": keys}},
		{"kinesis.json", "Data", map[string]string{"ApproximateArrivalTimestamp:time": stamps, "PartitionKey": "d1 d2 d1 none"}},
	} {
		log, err := eventlog.Open(t.Context(), []string{"testdata/dumps/" + c.file}, options{})
		check(t, err)
		expect := func(spec, want string) {
			if rows, tally, err := scan(t, log, spec); strings.Join(rows, " ") != want || tally.Doubts != nil {
				t.Errorf("%s, %s: got %q, want %q; %s", c.file, spec, rows, want, said(tally, err))
			}
		}
		expect(strings.ReplaceAll("$.sent:time $.note $.reading.celsius:number", "$", c.payload),
			`2026-03-28T18:08:23Z|a, "b"|21.5 2026-03-28T18:08:21Z|∅|19 ∅|∅|∅ 2026-03-28T18:08:25Z|é|20.25`)
		for spec, want := range c.want {
			expect(spec, want)
		}
	}
}

// The console consumer prints its cells in one order, and any of them may be left out.
func TestEveryChoiceOfPrintOptions(t *testing.T) {
	cells := []struct{ spec, first, second, want string }{
		{"timestamp:time", "LogAppendTime:1500", "NO_TIMESTAMP", "1970-01-01T00:00:01.5Z ∅"},
		{"partition:number", "Partition:3", "Partition:0", "3 0"},
		{"offset:number", "Offset:7", "Offset:8", "7 8"},
		{"delivery:number", "Delivery:1", "Delivery:NOT_PRESENT", "1 ∅"},
		{"epoch:number", "Epoch:NOT_PRESENT", "Epoch:2", "∅ 2"},
		{"headers.b", "a:1,b:x", "NO_HEADERS", "x ∅"},
		{"key", "007", "null", "007 ∅"},
		{"value.n:number", `{"n":1, "s":"a|b, c"}`, `{"n":2}`, "1 2"},
	}
	const labels, value = 1<<5 - 1, 1 << 7
	dir := t.TempDir()
	for chosen := 1; chosen < 1<<len(cells); chosen++ {
		if chosen&labels == 0 && (chosen == value || chosen&value == 0) {
			continue // nothing marks such lines as a dump
		}
		for _, separator := range []string{"\t", " | "} {
			var first, second []string
			for i, c := range cells {
				if chosen>>i&1 == 1 {
					first, second = append(first, c.first), append(second, c.second)
				}
			}
			content := strings.Join(first, separator) + "\n" + strings.Join(second, separator) + "\n"
			log, err := eventlog.Open(t.Context(), []string{save(t, dir, "dump", content)}, options{Jobs: 1})
			check(t, err)
			var spec, want []string
			for i, c := range cells {
				if chosen>>i&1 == 1 {
					spec, want = append(spec, c.spec), append(want, c.want)
				}
			}
			rows, tally, err := scan(t, log, strings.Join(spec, " "))
			var got []string
			for i := range want {
				if len(rows) == 2 {
					got = append(got, strings.Split(rows[0], "|")[i]+" "+strings.Split(rows[1], "|")[i])
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("%q: got %q, want %q; %s", content, got, want, said(tally, err))
			}
		}
	}
}

// aggregate holds {"n":1} under the key b, and {"n":2} under a.
const aggregate = `{"PartitionKey":"a","Data":"84mawgoBYQoBYhoLCAEaB3sibiI6MX0aCwgAGgd7Im4iOjJ9ePem2Vf3nLcUWal34a5ZAQ=="}`

var skipBad = options{AllowBadRows: true}

var dumpCases = []textCase{
	{name: "JSON key", content: "{\"id\":1}\t{\"op\":\"c\"}\n{\"id\":1}\tnull\n{\"id\":2}\t{\"op\":\"u\"}\n", spec: "key.id value.op", rows: "1|c 1|∅ 2|u"},
	{name: "tombstone first", content: "a\tnull\nb\t{\"n\":1}\n", spec: "key value.n", rows: "a|∅ b|1"},
	{name: "null key first", content: "null\t{\"n\":1}\nb\t{\"n\":2}\n", spec: "key value.n", rows: "∅|1 b|2"},
	{name: "key like a header", content: "Offset:1\tuser:17\t{\"n\":1}\n", spec: "key headers.user", rows: "user:17|17", says: "could be a key or one header"},
	{name: "separator in a key", content: "Offset:1,a,{\"n\":1}\nOffset:2,b,c,{\"n\":2}\nOffset:3,d,{\"n\":3}\n", spec: "key value.n", rows: "a|1 b,c|2 d|3"},
	{name: "separator in a value", content: "Offset:1\ta\tx\nOffset:2\tb\ty\tz\nOffset:3\tc\tw\n", spec: "key value", rows: "a|x b|y\tz c|w"},
	{name: "pretty value", content: "Offset:1\t{\r\n  \"n\": 1\r\n}\r\nOffset:2\t{\n\t\"n\": x\n}\n", spec: "value.n", rows: "1", says: "log line 4", options: skipBad},
	{name: "stray line", content: "Offset:1\t{\"n\":1}\nWARN retrying\nOffset:2\t{\"n\":2}\n", spec: "value.n", says: "log line 2: it lacks the offset"},
	{name: "kcat with names", content: "ts,payload\n1,{\"a\":1,\"b\":2}\n2,{\"a\":3,\"b\":4}\n", spec: "ts payload.b", rows: "1|2 2|4"},
	{name: "kcat with the payload first", content: "{\"a\":1,\"b\":2},1700000000000\n{\"a\":3,\"b\":4},1700000000001\n", spec: "column_1.b column_2", rows: "2|1700000000000 4|1700000000001", says: "no header"},
	{name: "tombstones", content: "null\n{\"n\":1}\nnull\r\n{\"n\":2}\n", rows: "1 2", says: "a tombstone, which is only null, was skipped (2 records, first at log line 1)"},
	{name: "tombstones among pretty JSON", content: "{\n \"n\": 1\n}\nnull\n{\n \"n\": 2\n}\nnull\n", rows: "1 2", says: "(2 records"},
	{name: "JSON in a CSV cell", content: "id,doc\n1,\"{\"\"a\"\": {\"\"b\"\": 5}}\"\n2,\n3,hello\n", spec: "DOC.a.b:number", rows: "5 ∅ ∅"},
	{name: "JSON in a TSV cell", content: "id\tdoc\n1\t{\"a\":1,\"b\":2}\n2\t\\N\n", spec: "doc.b", rows: "2 ∅"},
	{name: "JSON after a schema's number", content: `{"value":"AAAAAAd7Im4iOjF9"}`, spec: "value.n", rows: "1"},
	{name: "field in a late cell", content: "id\tdoc\n" + strings.Repeat("1\t{}\n", 2500) + "2\t{\"b\":7}\n", spec: "doc.b", rows: strings.Repeat("∅ ", 2500) + "7"},
	{name: "misspelt field", content: "a\t{\"device\":1}\n", spec: "value.devise", says: `did you mean "value.device"?`},
	{name: "Lambda's event", content: `{"Records":[{"kinesis":{"partitionKey":"a","data":"eyJuIjoxfQ=="}}]}`, spec: "kinesis.data.n", rows: "1"},
	{name: "answers in an array", content: `[{"MillisBehindLatest":0,"Records":[{"Data":"eyJuIjoxfQ=="}]},{"Records":null}]`, spec: "Data.n", rows: "1"},
	{name: "answer cut off", content: `{"Records":[{"PartitionKey":"a","Data":"e30="}`, says: "cut off"},

	{name: "payload cut off", content: `{"ts":1,"payload":"{\"t\":1}"}` + "\n" + `{"ts":2,"payload":"{\"t\":2,\"u"}`, spec: "payload.t:time", says: `error: log line 2: in column "payload", it is not valid JSON, or is cut off`},
	{name: "payload cut to a brace", content: `{"payload":"{"}` + "\n" + `{"payload":"{\"t\":1}"}`, spec: "payload.t", rows: "1", says: "skipped 1 bad row", options: skipBad},
	{name: "cut payload that is not read", content: `{"ts":1,"payload":"{\"t\":1}"}` + "\n" + `{"ts":2,"payload":"{\"t"}`, spec: "ts", rows: "1 2"},
	{name: "value cut off", content: "Offset:1\t{\"t\":1}\nOffset:2\t{\"t\":2", spec: "value.t", says: `error: log line 2: in column "value", it is not valid JSON`},
	{name: "base64 cut off", content: `{"Data":"eyJuIjoxfQ=="}` + "\n" + `{"Data":"eyJuIjo"}`, spec: "Data.n", says: `line 2: in column "Data", it is not valid JSON`},
	{name: "URL-safe base64", content: `{"message":{"data":"eyJ1IjoiLz9hPj4_Pz8ifQ=="}}`, spec: "message.data.u", rows: "/?a>>???"},
	{name: "packed payload", content: `{"Data":"eyJuIjoxfQ=="}{"Data":""}{"Data":"H4sIAAAAAAAA"}`, spec: "Data.n", says: `record 3: in column "Data", it is not a JSON object`},
	{name: "payload of other text", content: `{"payload":"{\"n\":1}"}{"payload":null}{"payload":"ping"}`, spec: "payload.n", rows: "1 ∅", says: "skipped 1 bad row", options: skipBad},
	{name: "aggregate", content: `{"Records":[` + aggregate + `,{"PartitionKey":"c","Data":"eyJuIjozfQ=="}]}`, spec: "PartitionKey Data.n", rows: "b|1 a|2 c|3"},
	{name: "aggregate on a line", content: aggregate + "\n", spec: "PartitionKey Data.n", rows: "b|1 a|2"},
	{name: "damaged aggregate", content: `{"Data":"eyJuIjozfQ=="}` + strings.Replace(aggregate, "34a5", "AAAA", 1), spec: "Data.n", says: "Kinesis Producer Library"},
	{name: "line cut off", content: "Offset:1\ta\t{}\nOffset:2\tb\t{}\nOffset:3\tc", spec: "key", says: "line 3: it has 2 cells where the first lines have 3"},

	{name: "date and time", content: "Date;Time\n13/03/2004;18.00.00\n01/04/2004;6:08 PM\n;07:00\n", spec: "date+time:time", rows: "2004-03-13T17:00:00Z 2004-04-01T16:08:00Z ∅", options: options{TimeZone: zone("Europe/Rome")}},
	{name: "date at midnight and HHMM", content: "d,t\n2013-05-01 00:00:00,517\n20130501,2400\n", spec: "d+t:time", rows: "2013-05-01T05:17:00Z 2013-05-02T00:00:00Z"},
	{name: "HHMMSS", content: "d,t\n20130501,517\n20130501,180823\n", spec: "d+t:time", rows: "2013-05-01T00:05:17Z 2013-05-01T18:08:23Z"},
	{name: "date and time in a payload", content: "a\t{\"d\":\"2026-03-28\",\"t\":\"18:08:23+01:00\"}\n", spec: "value.d+value.t:time", rows: "2026-03-28T17:08:23Z"},
	{name: "name with a plus", content: "a,b,a+b\n2026-01-01,10:00,2026-02-02\n", spec: "a+b:time", rows: "2026-02-02T00:00:00Z"},
	{name: "no time of day", content: "d,t\n2026-01-01,noon\n", spec: "d+t:time", says: `column "d+t": "2026-01-01 noon" is not a date or time`},
	{name: "zone names", content: "id,at\na,2026-03-02 05:00:00 America/New_York\nb,2026-07-02T05:00:00.5[America/Argentina/Buenos_Aires]\nc,2026-03-02 05:00 Etc/GMT+5\nd,2026-03-02 05:00:00+01:00 Europe/Oslo\n", spec: "at:time",
		rows: "2026-03-02T10:00:00Z 2026-07-02T08:00:00.5Z 2026-03-02T10:00:00Z 2026-03-02T04:00:00Z", options: options{TimeZone: zone("Asia/Tokyo")}},
	{name: "repeated hour in a named zone", content: "id,at\na,2026-11-01 01:30:00 America/New_York\n", spec: "at:time", rows: "2026-11-01T05:30:00Z", says: "may be an hour off"},
	{name: "unknown zone", content: "id,at\na,2026-03-02 05:00:00 Mars/Olympus\n", spec: "at:time", says: "has a zone name that is unknown"},
}

func TestDumpsAndJoinedTimes(t *testing.T) { checkText(t, dumpCases) }

func TestFieldsInsideCellsAreListedOnceNamed(t *testing.T) {
	log, err := eventlog.Open(t.Context(), []string{save(t, t.TempDir(), "log", "k\t{\"at\":\"2026-03-28\",\"n\":1}\n")}, options{})
	check(t, err)
	stored, all := wanted("key value"), wanted("key value value.at:time value.n:number")
	got, err := log.AllColumns(t.Context())
	if check(t, err); !slices.Equal(got, all) || !slices.Equal(log.Columns(), stored) {
		t.Errorf("got %v and %v", got, log.Columns())
	}
	_, err = log.Find("value.n")
	if check(t, err); !slices.Equal(log.Columns(), all) {
		t.Errorf("then got %v", log.Columns())
	}
}

func TestTimeColumn(t *testing.T) {
	content := "zoned,wall,millis,day,clock\n2026-03-28T18:08:23Z,2026-03-28 18:08,1774721303123,2026-03-28,18:08\n"
	log, err := eventlog.Open(t.Context(), []string{save(t, t.TempDir(), "log", content)}, options{TimeZone: zone("Europe/Oslo")})
	check(t, err)
	for name, want := range map[string]settings.TimeColumn{
		"zoned":     {Names: []string{"zoned"}, Form: settings.InstantTime},
		"WALL":      {Names: []string{"wall"}, Form: settings.LocalTime, Zone: "Europe/Oslo"},
		"millis":    {Names: []string{"millis"}, Form: settings.EpochMillis},
		"day+clock": {Names: []string{"day", "clock"}, Form: settings.LocalTime, Zone: "Europe/Oslo"},
	} {
		got, err := log.TimeColumn(name)
		if check(t, err); !cmp.Equal(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
