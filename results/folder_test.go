package results

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/latelab/latelab/results/settings"
)

// fill sets every field under v, so that a field with no column cannot go unnoticed.
func fill(t *rapid.T, v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.UnixMicro(rapid.Int64Range(-1e15, 1e16).Draw(t, "time")).UTC()
	case *time.Duration:
		*p = time.Duration(rapid.Int64Range(0, 1e15).Draw(t, "duration")) * time.Microsecond
	case *RemedyKind:
	case *string:
		*p = strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "=1+1", "'", `"`, ",", " ", "\r", "\n", "-", "1", "延"}), 0, 4).Draw(t, "text"), "")
	case *float64:
		*p = rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)})).Draw(t, "number")
	case *int:
		*p = rapid.IntRange(0, 1e9).Draw(t, "count")
	case *bool:
		*p = rapid.Bool().Draw(t, "flag")
	default:
		if v.Kind() == reflect.Struct {
			for i := range v.NumField() {
				fill(t, v.Field(i))
			}
			return
		}
		for i := range rapid.IntRange(0, 2).Draw(t, "length") {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			fill(t, v.Index(i))
		}
	}
}

func TestReadGivesBackWhatWasWritten(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		want := runOf(Summary{})
		fill(t, reflect.ValueOf(&want.Summary[0]).Elem())
		for _, table := range []any{&want.PerSeed, &want.PerCutoff, &want.Features, &want.Segments, &want.Changes, &want.Delays, &want.PerSource, &want.Remedies} {
			fill(t, reflect.ValueOf(table).Elem())
		}
		for i := range want.Remedies {
			want.Remedies[i].Pipeline, want.Remedies[i].Kind = want.Summary[0].Pipeline, MendSource
		}
		for i := range want.Segments {
			want.Segments[i].Pipeline = want.Summary[0].Pipeline
		}
		if err := want.Write(dir); err != nil {
			t.Fatal(err)
		}
		got, err := Read(dir)
		if err != nil {
			t.Fatal(err)
		}
		if diff := gocmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func written(t testing.TB) string {
	dir := t.TempDir()
	r := runOf(pipeline("=1+1", 100*time.Millisecond, -0.25, math.NaN(), 0.5, 0.25), pipeline("kept", 15*time.Minute, 1e-7, 0, 0, 0))
	r.PerSeed = []SeedFigures{{r.Summary[1].Pipeline, r.Summary[1].Figures, 3}}
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func contents(t testing.TB, dir, name string) string {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestFilesKeepTheirContract(t *testing.T) {
	dir := written(t)
	mustSay(t, "^"+contents(t, dir, "summary.csv"),
		"^schedule,delays,simulated,policy,watermark_s,missing_share,rows,rows_differ,metric,metric_true,metric_change,ci_low,ci_high,",
		"\ns,d,true,'=1+1,0.1,0,1000,500,average_precision,0.5,-0.25,,,", "\ns,d,true,kept,900,0,1000,0,average_precision,0.5,1e-07,")
	mustSay(t, "^"+contents(t, dir, "per_seed.csv"),
		"^schedule,delays,policy,watermark_s,seed,missing_share,rows_differ,metric_true,metric_change,", "\ns,d,kept,900,3,0,0,0.5,1e-07,0,true\n")
	mustSay(t, contents(t, dir, "run.json"), `"format": 2,`, `"warnings": []`)
}

// testdata/format1 is a run of the synthetic shop as release 0.1.0 wrote it,
// less its page and plots. It is never made again: every release must read it,
// and write each of its lines with at most some columns added.
func TestFormat1StaysReadable(t *testing.T) {
	const old = "testdata/format1"
	r, err := Read(old)
	if err != nil {
		t.Fatal(err)
	}
	if s := r.Summary[2]; !IsRun(old) || s.path() != "monthly/logged/dropped@0" || s.RowsDiffer != 13 || len(s.ChangeDraws) != 20 || *r.Budget.MaxDiffer != 0.05 || r.Log.Events != 8000 {
		t.Errorf("got %+v in %+v", s, r.Log)
	}
	dir := t.TempDir()
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(old + "/*.csv")
	if len(files) != 9 {
		t.Fatalf("found %d CSV files, want 9", len(files))
	}
	for _, file := range files {
		name := filepath.Base(file)
		now := strings.Split(contents(t, dir, name), "\n")
		for i, line := range strings.Split(contents(t, old, name), "\n") {
			if i >= len(now) || !strings.HasPrefix(now[i]+",", line+",") {
				t.Fatalf("%s line %d is no longer %s", name, i+1, line)
			}
		}
	}
}

// testdata/format1-sources is a run of the same format, with the keys, columns and
// files that were added for doubts, sources, stalls and waits. It too is never made again.
func TestAddedKeysStayReadable(t *testing.T) {
	r, err := Read("testdata/format1-sources")
	if err != nil {
		t.Fatal(err)
	}
	d, err := r.Choose(Budget{MaxWaitS: new(1e9)}, "")
	if err != nil {
		t.Fatal(err)
	}
	mustSay(t, codes(d.Doubts), "stalled", "cutoffs_between_windows", "wait_assumed")
	mustSay(t, fmt.Sprint(r.Verdict().Headline, d.Doubts), "only if answers can wait", "If they cannot, whole at watermark 1 min gets 100% of rows wrong")
	mustSay(t, fmt.Sprint(d.Choices[0].Settings), `row.at("/sent").asText("")).scaleByPowerOfTen(3)`, "Duration.ofSeconds(15)")
	if len(r.PerSource) != 4 || r.Summary[1].Stalled != 1 {
		t.Errorf("got %+v and %+v", r.Summary, r.PerSource)
	}
}

func TestFormat1SaysNoMoreThanItKnows(t *testing.T) {
	migrated := func(old, with string) *Run {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS("testdata/format1")); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, manifestName), []byte(strings.ReplaceAll(contents(t, dir, manifestName), old, with)), 0o666); err != nil {
			t.Fatal(err)
		}
		r, err := Read(dir)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	requests := migrated(`"study": {`, `"study": {"rows": {"path": "scored.parquet"},`)
	requests.Segments = nil
	d, _ := requests.ChooseFor("dropped", Budget{MaxDiffer: new(0.03)}, "")
	mustSay(t, d.Headline, "watermark 24 h", "only if answers can wait")
	mustSay(t, fmt.Sprint(d.Doubts), "does not tell the cost")

	d, _ = migrated(`"metric": "average_precision"`, `"metric": "recall"`).Choose(Budget{MaxLoss: new(1.0)}, "")
	mustSay(t, d.Headline, "cannot tell", "an alert queue of its own")

	old := migrated(`"event_time": "event_time"`, `"event_time": "at", "epoch_unit": "ms"`)
	if s := old.Sources[0]; s.EventTime.Names[0] != "at" || s.EventTime.Form != settings.EpochMillis || s.Keys[0][0] != "customer" || old.Method.TimeZone != "UTC" {
		t.Errorf("the log is taken to be %+v, in %s", s, old.Method.TimeZone)
	}

	warned := migrated(`"warnings": [`, `"warnings": ["the log is odd"], "more": [`)
	mustSay(t, fmt.Sprint(warned.Verdict().Doubts), "the log is odd")
	if r := migrated(`"command": "`, `"command": "latelab run --log kafka://me:secret@host/topic `); strings.Contains(r.Command, "secret") {
		t.Errorf("the command is %s", r.Command)
	}
	_, err := warned.Choose(Budget{MaxP95Differ: new(0.1)}, "")
	mustSay(t, fmt.Sprint(err), "run the study again")
}

func TestReadNamesTheDamage(t *testing.T) {
	replace := func(old, with string) func(string) string {
		return func(s string) string { return strings.Replace(s, old, with, 1) }
	}
	lastLineOff := func(s string) string { return s[:strings.LastIndex(s[:len(s)-1], "\n")+1] }
	for _, c := range []struct {
		file  string
		edit  func(string) string // nil removes the file
		want  string
		isRun bool
	}{
		{"run.json", nil, "it has no run.json", false},
		{"run.json", func(s string) string { return s[:len(s)/2] }, "is damaged: run.json: unexpected end", false},
		{"run.json", func(string) string { return `{"name": "another tool's"}` }, "names no format", false},
		{"run.json", func(string) string { return `{"format": 3, "study": 1, "log": []}` }, "has format 3, and this latelab reads formats up to 2; install a newer", true},
		{"run.json", replace(`"per_seed.csv"`, `"other.csv"`), "does not list per_seed.csv", true},
		{"features.csv", nil, "features.csv is missing", true},
		{"summary.csv", lastLineOff, "summary.csv has 1 row, but was written with 2", true},
		{"redraws.csv", lastLineOff, "redraws.csv has 1 row, but was written with 2", true},
		{"summary.csv", func(s string) string { return s[:len(s)-1] }, "ends in the middle of a line", true},
		{"summary.csv", replace("-0.25", "oops"), `summary.csv line 2, column metric_change: "oops" is not a number`, true},
		{"summary.csv", replace(",1000,", ",10.5,"), "is not a count", true},
		{"summary.csv", replace("ci_low", "low"), "no column ci_low", true},
		{"summary.csv", replace("stalled_share", "held"), "no column stalled_share", true},
		{"summary.csv", replace(",kept,", ",dropped,"), `redraws.csv line 3, column policy: "kept" should be "dropped"`, true},
		{"per_seed.csv", replace(",true\n", "\n"), "wrong number of fields", true},
		{"summary.csv", func(s string) string { return byteOrderMark + strings.ReplaceAll(s, "\n", ",later\r\n") }, "<nil>", true},
	} {
		dir := written(t)
		path := filepath.Join(dir, c.file)
		var err error
		if c.edit == nil {
			err = os.Remove(path)
		} else {
			err = os.WriteFile(path, []byte(c.edit(contents(t, dir, c.file))), 0o666)
		}
		if err != nil {
			t.Fatal(err)
		}
		_, err = Read(dir)
		mustSay(t, fmt.Sprint(err), c.want)
		if IsRun(dir) != c.isRun {
			t.Errorf("%s: IsRun is %v", c.want, !c.isRun)
		}
	}
}

func TestReadRefusesTablesThatDisagree(t *testing.T) {
	kept := losing("kept", 0, 0)
	for want, r := range map[string]*Run{
		"summary.csv has no rows":              runOf(),
		"summary.csv has s/d/kept@0 twice":     runOf(kept, kept),
		"s/d/kept@1h, which summary.csv lacks": runOf(kept).with(func(r *Run) { r.Segments = []SegmentFigures{losing("kept", hour, 0).in("wifi")} }),
	} {
		dir := t.TempDir()
		if err := r.Write(dir); err != nil {
			t.Fatal(err)
		}
		_, err := Read(dir)
		mustSay(t, fmt.Sprint(err), want)
	}
}

// FuzzRead damages one file of a run. Whatever still reads must bear every conclusion.
func FuzzRead(f *testing.F) {
	dir := written(f)
	names := []string{"run.json", "summary.csv", "redraws.csv", "per_seed.csv"}
	var whole []string
	for i, name := range names {
		whole = append(whole, contents(f, dir, name))
		f.Add(uint8(i), whole[i])
	}
	f.Fuzz(func(t *testing.T, which uint8, damaged string) {
		for i, name := range names {
			data := whole[i]
			if i == int(which)%len(names) {
				data = damaged
			}
			if err := os.WriteFile(filepath.Join(dir, name), []byte(data), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		r, err := Read(dir)
		if err != nil {
			return
		}
		policies, _ := r.StepDifferences()
		d, _ := r.Choose(Budget{MaxLoss: new(0.01), MaxDiffer: new(0.01), MaxWaitS: new(1.0)}, "")
		if _, err := json.Marshal([]any{r.Verdict().Decision, d, policies}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestStoryAndHurtAsJSON(t *testing.T) {
	nan, at := math.NaN(), time.Date(2011, 11, 1, 1, 0, 0, 0, time.FixedZone("", 3600))
	data, err := json.Marshal([]any{
		&Story{Cutoff: at, Label: nan, Truth: StoryRow{Values: []float64{1}, Rank: 2}, Pipelines: []StoryRow{{Policy: "kept", Values: []float64{nan}, Score: nan}},
			Events: []StoryEvent{{Time: at}, {Time: at, Arrival: at.Add(time.Second)}, {Time: at, Arrival: at.AddDate(9000, 0, 0)}}},
		[]Hurt{{Pipeline: Pipeline{Watermark: 100 * time.Millisecond}, Score: nan}},
	})
	if err != nil {
		t.Fatal(err)
	}
	mustSay(t, string(data), `"cutoff":"2011-11-01T00:00:00Z","label":null`, `"truth":{"has_row"`, `"policy":"kept","watermark_s":0,`, `"values":[null],"score":null,"rank":null`,
		`"arrival_time":null,"delay_s":null`, `"arrival_time":"2011-11-01T00:00:01Z","delay_s":1,`, `"watermark_s":0.1,`)
}
