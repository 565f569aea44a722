package profile_test

import (
	"io"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/latelab/latelab/lab/profile"
)

// sameHistogram is one histogram, written in every way that can be read.
func sameHistogram() map[string]string {
	const table = "lower,upper,count\n0,0.5,90\n0.5,2,9\n2,+Inf,1\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(table)
	return map[string]string{
		"bins":             table,
		"UTF-16":           utf16,
		"from Excel":       "\ufeffFrom;To;Count\r\n0;0,5;90\r\n0,5;2;9\r\n2;;1\r\n;;\r\n",
		"no header":        "0 0.5 90\n0.5 2   9\n2 inf 1",
		"units in headers": "# lags\ncount\tbin_start (ms)\tbin_end (ms)\n90\t0\t500\n9\t500\t2000\n1\t2000\tInf\n",
		"durations":        "upper, count\n500ms, 90\n2 s, 9\n+Inf, 1\n",
		"lower edges":      "lower,count\n0,90\n0.5,9\n2,1\n",
		"edges":            "edge,count\n0,90\n0.5,9\n2,1\ninf\n",
		"le":               "le,count\n0.5,90\n2,99\n\"+Inf\",100\n",
		"JSON edges":       `{"edges": [0, 0.5, "2s", "+Inf"], "counts": [90, 9, 1]}`,
		"JSON le":          `{"le": [0.5, 2, "+Inf"], "counts": [90, 99, 100]}`,
		"JSON buckets":     `{"buckets": {"+Inf": 100, "0.5": 90, "2": 99}}`,
		"query": `{"status": "success", "data": {"resultType": "vector", "result": [{"metric": {"le": "+Inf"}, "value": [1.5, "100"]},
			{"metric": {"le": "0.5"}, "value": [1.5, "90"]}, {"metric": {"le": "2.0"}, "value": [1.5, "99"]}]}}`,
		"federated":        "lag_bucket{le=\"+Inf\"} 100  \nlag_bucket{le=\"2\"} 99\nlag_bucket{le=\"0.5\"} 90",
		"carriage returns": "a{le=\"0.5\"} 90\ra{le=\"2\"} 99\ra{le=\"+Inf\"} 100\r",
		"quoted names": `{"a.b_bucket",le="0.5","k.8"="x"} 90
{"a.b_bucket","k.8"="x",le="2"} 99
{"a.b_bucket","le"="+Inf","k.8"="x"} 100`,
		"two spellings of an edge": "a{le=\"0.5\"} 90\na{le=\"2\"} 50\na{le=\"2.0\"} 49\na{le=\"+Inf\"} 100",
		"OpenMetrics": `# TYPE lag_seconds histogram
lag_seconds_bucket{le="0.5"} 90 # {trace="x"} 0.3
lag_seconds_bucket{le="2.0"} 99
lag_seconds_bucket{le="+Inf"} 100
# EOF
`,
		"Prometheus": `# HELP lag_milliseconds How late {they} are.
# TYPE lag_milliseconds histogram
lag_milliseconds_bucket{pod="a \"}, le=\"7",le="500"} 40 1700000000
lag_milliseconds_bucket{pod="a \"}, le=\"7",le="2e3"} 44
lag_milliseconds_bucket{pod="a \"}, le=\"7",le="+Inf",} 45
lag_milliseconds_sum{pod="b"} 12.5
lag_milliseconds_bucket{le="500", pod="b"} 50
lag_milliseconds_bucket{le="2000", pod="b"} 55
lag_milliseconds_bucket{le="+Inf", pod="b"} 55
up 1
`,
	}
}

func readBins(r io.Reader, metric string) (profile.Bins, []string, error) {
	h, err := profile.HistogramOptions{Metric: metric}.Read(r)
	return h.Bins, h.Notes, err
}

func TestEverySpellingGivesOneHistogram(t *testing.T) {
	want := profile.Bins{Edges: []float64{0, 0.5, 2, math.Inf(1)}, Counts: []float64{90, 9, 1}}
	for name, file := range sameHistogram() {
		got, _, err := readBins(strings.NewReader(file), "")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestHistogramsWithGapsAndChoices(t *testing.T) {
	for file, want := range map[string]profile.Bins{
		"lower,upper,count\n1,2,5\n4,8,7":                {Edges: []float64{1, 2, 4, 8}, Counts: []float64{5, 0, 7}},
		"le,count\n0,5\n1,7":                             {Edges: []float64{0, 1e-9, 1}, Counts: []float64{5, 2}},
		"a_bucket{le=\"1\"} 2\nlag_bucket{le=\"3\"} 4\n": {Edges: []float64{0, 3}, Counts: []float64{4}},
	} {
		got, _, err := readBins(strings.NewReader(file), "lag")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", file, err, diff)
		}
	}
}

func TestCountsThatDipAreLevelledAsPrometheusDoes(t *testing.T) {
	for second, wantNotes := range map[string]int{"1000": 0, "998": 1} {
		file := "a{le=\"1\"} 1000.0000000000002\na{le=\"2\"} " + second + "\na{le=\"+Inf\"} 1000"
		got, notes, err := readBins(strings.NewReader(file), "")
		if diff := cmp.Diff([]float64{1000.0000000000002, 0, 0}, got.Counts); err != nil || diff != "" || len(notes) != wantNotes {
			t.Errorf("then %s: %v, notes %q\n%s", second, err, notes, diff)
		}
	}
}

func TestUnitIsStatedNamedOrAssumed(t *testing.T) {
	const nameless = `{"data": {"result": [{"metric": {"le": "5000"}, "value": [1, "9"]}]}}`
	for _, c := range []struct {
		file, unit string
		edge       float64
		assumed    bool
	}{
		{nameless, "", 5000, true},
		{nameless, "ms", 5, false},
		{"le,count\n5000,9", "", 5000, true},
		{`{"edges": [0, 2], "counts": [9]}`, "min", 120, false},
		{"le,count\n5s,9\n+Inf,9", "", 5, false},
		{"lag_ms_bucket{le=\"5000\"} 9", "ms", 5, false},
		{"lag_seconds_bucket{le=\"5\"} 9", "", 5, false},
	} {
		h, err := profile.HistogramOptions{Unit: c.unit}.Read(strings.NewReader(c.file))
		if err != nil || h.Bins.Edges[1] != c.edge || h.AssumedSeconds != c.assumed {
			t.Errorf("%+v: got %+v, %v", c, h, err)
		}
	}
	for unit, want := range map[string]string{"ms": "another unit", "parsec": "--unit is"} {
		_, err := profile.HistogramOptions{Unit: unit}.Read(strings.NewReader("lag_seconds_bucket{le=\"5\"} 9"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("--unit %s: %v, want %q", unit, err, want)
		}
	}
}

func badHistograms() map[string]string {
	return map[string]string{
		"":                                 "no counts",
		"le,count\n":                       "no counts",
		"le,count\n1,0\n2,0":               "no counts",
		`{"edges": [0, 1], "counts": []}`:  "no counts",
		"# TYPE up gauge\nup 1":            "no counts",
		"lower,upper,count\n0,2,1\n1,3,1":  "line 3: the histogram's edges do not rise: 1 follows 2",
		"le,count\n2,1\n2,2":               "line 3: the histogram's edges do not rise",
		`{"edges":[0,2,1],"counts":[1,1]}`: "edges do not rise",
		"a{le=\"2\"} 1\na{le=\"1\"} 2":     "cumulative",
		"a{le=\"2\"} 1\na{le=\"2\"} 2":     "the histogram's edges do not rise",
		"a_bucket{le=\"+Inf\"} 7":          "native histogram",
		`{"data":{"result":[{"metric":{},"histogram":[1,{"count":"7"}]}]}}`: "native histogram",
		"le,count\n1,5\n2,3":                  "cumulative",
		"upper,cumulative\n1,5\n2,9":          "needs the header",
		"edge,count\n1,5\n2,3":                "not clear whether",
		"edge,count\n1,\n2,3":                 "line 3: a row follows",
		"1,5\n2,3":                            "needs the header",
		"le,count\nsoon,5":                    `line 2: the edge "soon"`,
		"le,count\n1,-5":                      `line 2: the count "-5"`,
		"lo,low,n\n1,2,3":                     "mean the same",
		"{\n\"edges\": [0,":                   "line 2",
		`{"edges": 3}`:                        "JSON must be",
		"a{le=\"1\"} 1\nb{le=\"1\"} 1":        "pick one with --metric",
		"a{le=\"1\"} 1\na{le=\"2":             "line 2: label value",
		"a{le=\"1\"} 1\na{x=\"\",le=\"2\"} 1": "other buckets",
	}
}

func TestBadHistogramsAreRefused(t *testing.T) {
	for file, want := range badHistograms() {
		if _, _, err := readBins(strings.NewReader(file), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", file, err, want)
		}
	}
	if _, _, err := readBins(strings.NewReader(strings.Repeat("#\n", 9<<20)), ""); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("a long file: %v", err)
	}
}

// Whatever is read must give advice that can be written as JSON, which has no NaN.
func FuzzReadHistogram(f *testing.F) {
	for _, file := range sameHistogram() {
		f.Add(file)
	}
	for file := range badHistograms() {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		bins, _, err := readBins(strings.NewReader(file), "")
		if err != nil {
			return
		}
		p, err := bins.Profile(profile.DefaultRule())
		if err != nil {
			return
		}
		if g := p.Whole().Grace; profile.Write(io.Discard, p) != nil || g.Covered < 0 || g.Covered > 1+1e-9 || g.PercentileLag < 0 {
			t.Errorf("%+v gives %+v", bins, g)
		}
	})
}
