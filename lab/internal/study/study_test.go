package study

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/latelab/latelab/internal/span"
)

const minimal = `log: {path: log.csv, entity: who, event_time: t, arrival_time: a}
features:
  n: {agg: count}
schedules:
  daily:
    test: {from: 2025-01-01, to: 2025-01-05, every: 1d}
watermarks: [1h, 0]
`

// resolve reads a study as a run does, up to the point where it needs the log.
func resolve(source string) (*Study, error) {
	s, err := Parse("s.yaml", []byte(source))
	if err == nil {
		err = s.Resolve(nil)
	}
	if err != nil {
		return s, err
	}
	for _, e := range s.EventSources() {
		b := DelayBuilder{Study: s, Source: &e, Lags: func(string, *Resample) ([]int64, []int64, error) { return nil, nil, nil }}
		for k, d := range e.Delays {
			if _, err := b.Build(e.DelayKey(k), d.Value); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

func TestDefaults(t *testing.T) {
	s, err := resolve(minimal)
	if err != nil {
		t.Fatal(err)
	}
	_, got, _ := strings.Cut(string(s.JSON()), `"delays"`)
	if want := `:{"logged":{"use":"logged"}},"policies":[{"kind":"kept","name":"kept"},{"kind":"dropped","name":"dropped"}],"window":"24h","watermarks":["0","1h"],"seeds":20,"draws":1000}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMistakes(t *testing.T) {
	bomb := "delays:\n  a: &a [none, none, none, none, none, none, none, none, none]\n"
	for c := 'b'; c < 'k'; c++ {
		bomb += strings.NewReplacer("x", string(c), "y", string(c-1)).Replace("  x: &x [*y, *y, *y, *y, *y, *y, *y, *y, *y]\n")
	}
	for _, c := range [][3]string{
		{"watermarks", "watermark", `s.yaml line 7: unknown key "watermark": did you mean "watermarks"?`},
		{"agg: count", "agg: count, ovr: 1d", `line 3: features.n: unknown key "ovr": did you mean "over"?`},
		{"agg: count", "agg: avg", `line 3: features.n.agg: "avg" is not an aggregate`},
		{"agg: count", "expr: 1", "none takes events"},
		{"agg: count", "agg: count, over: 100000d, ago: 100000d", "past the limit of 292 years"},
		{"agg: count", "agg: sum", "sum needs of"},
		{"agg: count", "agg: count, in: 1d", "features.n.in: it means nothing for count"},
		{"agg: count", "agg: count, over: 5m", "state the pipeline's window, as in window: 5m"},
		{"agg: count", "agg: count, over: 0", "must be above zero"},
		{"agg: count", "agg: count, where: !paid ", "write not for !"},
		{"[1h, 0]", "[0, 15]", `line 7: watermarks.2: "15" is not a duration`},
		{"[1h, 0]", "[-1h]", "is negative"},
		{"[1h, 0]", "[1h, 60m]", "1h is listed twice"},
		{", event_time: t", "", "line 1: log: the key event_time is missing"},
		{", arrival_time: a", "", "nothing says when events arrive"},
		{"2025-01-01", "01/02/2025", "is not a time"},
		{"2025-01-01", "2025-02-01", "is after to"},
		{"every: 1d", "every: 1ms", "more than the limit of 5,000,000"},
		{", every: 1d", "", "give from, to and every"},
		{"", "seeds: 1\nseeds: 2", "line 9: seeds: it is on line 8 as well"},
		{"", "seeds: 1001", "more than the limit of 1,000"},
		{"", "time_zone: Mars/Olympus", "not a time zone"},
		{"", "policies: [kept, droped]", `did you mean "dropped"?`},
		{"", "policies: [corrected]", "corrected needs lateness"},
		{"", "policies: [flink, flink]", "a name of its own"},
		{"", "policies: [{kind: kept, backfill: 1d}]", "means nothing for kept"},
		{"", "policies: [{kind: kafka, lateness: 1h}]", "grace"},
		{"", "delays: {d: {scale: 2}}", "no delays yet"},
		{"", "delays: {d: {from: e}, e: none}", `"e" is not a delay model above this one`},
		{"", "delays: {d: none, e: [none, {from: d}]}", "must come first"},
		{"", "delays: {d: {constant: 1s, lost: 1%}}", "write them as a list"},
		{"", "delays: {d: {mixture: [{share: 0.5, constant: 1s}]}}", "shares sum to 0.5"},
		{"", "delays: {d: {outage: {lasts: 1h}}}", "either every"},
		{"", "delays: {d: &d [*d]}", "past the limit"},
		{"", bomb, "past the limit of 100,000 values"},
		{"", "label: {within: 1d}", "needs cutoffs to learn from"},
		{"", "label: {column: y}\nmodel: {kind: formula, score: n}", "belong to the scored event"},
		{"", "label: {within: 1d}\nmetric: recall", "alert_rate"},
		{"", "model: boosted", "need a label"},
		{"", "scorer: rm -rf", `unknown key "scorer"`},
		{"", "---\nname: x", "a second document"},
		{"  n:", "\tn:", "Indent with spaces"},
		{minimal, "a,b\n1,2\n", "is not a study"},
		{minimal, "# nothing", "is empty"},
	} {
		source := strings.Replace(minimal, c[0], c[1], 1)
		if c[0] == "" {
			source = minimal + c[1]
		}
		if _, err := resolve(source); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %.40q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestSavedAnyWay(t *testing.T) {
	want, _ := resolve(minimal + "name: café\n")
	utf16 := []byte{0xff, 0xfe}
	for _, r := range minimal + "name: café\n" {
		utf16 = append(utf16, byte(r), 0)
	}
	for _, source := range []string{
		"\ufeff" + strings.ReplaceAll(minimal, "\n", "\r\n") + "name: café", string(utf16), minimal + "name: caf\xe9\n", "---\n" + minimal + "name: café\nseeds:\n---\n",
		strings.ReplaceAll(minimal, " ", "\u00a0") + "name: café",
		strings.Replace(minimal, "{agg: count}", "{<<: {agg: sum}, agg: count}", 1) + "name: café",
	} {
		if got, err := resolve(source); err != nil || !bytes.Equal(got.JSON(), want.JSON()) {
			t.Errorf("%q: %v", source, err)
		}
	}
}

func TestCutoffsFollowTheCalendar(t *testing.T) {
	for cutoffs, want := range map[string]string{
		"{from: 2026-03-07, to: 2026-03-09, every: 1d}":                           "2026-03-07T05:00:00Z 2026-03-08T05:00:00Z 2026-03-09T04:00:00Z",
		"{from: 2026-03-08, to: 2026-03-08 13:00, every: 12h}":                    "2026-03-08T05:00:00Z 2026-03-08T17:00:00Z",
		"{from: 2026-01-31, to: 2026-04-29, every: 1mo}":                          "2026-01-31T05:00:00Z 2026-02-28T05:00:00Z 2026-03-31T04:00:00Z",
		"{from: 2026-01-01T00:00:00Z, to: 2026-01-01T00:00:00Z}\n    shift: -12h": "2025-12-31T12:00:00Z",
	} {
		s, err := resolve(strings.Replace(minimal, "{from: 2025-01-01, to: 2025-01-05, every: 1d}", cutoffs, 1) + "time_zone: America/New_York")
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, at := range s.Moments(s.Schedules[0].Value, s.Schedules[0].Value.Test) {
			got = append(got, span.Stamp(at))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %v", cutoffs, got)
		}
	}
}

// examples include a file of each release: every-key.yaml is of 0.1, and sources.yaml of 0.2. None is ever edited.
func examples(t testing.TB) (sources []string) {
	builtin, _ := filepath.Glob("../../studies/*.yaml")
	for _, file := range append(builtin, "testdata/every-key.yaml", "testdata/sources.yaml", "testdata/release-0.3.yaml") {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, string(source))
	}
	return append(sources, minimal)
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	if err != nil || compiler.AddResource("schema.json", document) != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	validate := func(source string) error {
		var parsed map[string]any
		if err := yaml.Unmarshal([]byte(source), &parsed); err != nil {
			return err
		}
		asJSON, _ := json.Marshal(parsed)
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		return schema.Validate(value)
	}
	for _, source := range examples(t) {
		s, err := resolve(source)
		if err != nil {
			t.Fatal(err)
		}
		for _, form := range []string{source, string(s.JSON())} {
			if err := validate(form); err != nil {
				t.Errorf("%s: %v", s.Name, err)
			}
		}
	}
	for _, mistake := range []string{"sedes: 3", "window: soon", "delays: {d: {uniform: {min: 1s}}}", "model: forest", "seeds: many"} {
		if _, err := resolve(minimal + mistake); err == nil || validate(minimal+mistake) == nil {
			t.Errorf("%q got past the reader or the schema", mistake)
		}
	}
}

// The schema is the manual's reference of keys.
func TestSchemaExplainsEveryKey(t *testing.T) {
	var (
		seen  []reflect.Type
		visit func(reflect.Type)
	)
	visit = func(typ reflect.Type) {
		switch {
		case isOrdered(typ):
			visit(typ.Elem().Field(1).Type)
		case typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice:
			visit(typ.Elem())
		case typ.Kind() == reflect.Struct && !slices.Contains(seen, typ):
			seen = append(seen, typ)
			for _, f := range fieldsOf(typ) {
				if visit(f.typ); f.doc == "" {
					t.Errorf("the schema does not explain the key %s of %s", f.key, typ.Name())
				}
			}
		}
	}
	visit(reflect.TypeFor[Study]())
}

// FuzzStudy checks that whatever is accepted is written out in a form that reads back the same.
func FuzzStudy(f *testing.F) {
	for _, source := range examples(f) {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		s, err := resolve(source)
		if err != nil {
			return
		}
		again, err := resolve(string(s.JSON()))
		if err != nil || !bytes.Equal(again.JSON(), s.JSON()) || !bytes.Equal(s.Clone().JSON(), s.JSON()) {
			t.Errorf("%s does not read back: %v", s.JSON(), err)
		}
	})
}
