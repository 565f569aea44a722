package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/latelab/latelab/results"
)

func TestInputsLoseTheirFolders(t *testing.T) {
	for path, want := range map[string]string{
		"/home/me/shop.csv":                 "shop.csv",
		"/home/me/logs/":                    "logs/",
		"/home/me/*/part.csv":               "*/part.csv",
		"/home/me/a.csv, /home/me/b/b.csv":  "a.csv, b.csv",
		"/home/me/logs, old (2)/a.csv":      "a.csv",
		"/home/m\xe9/a.csv":                 "a.csv",
		`C:\Users\me\a.csv, \\box\me\b.csv`: "a.csv, b.csv",
		"/shop.csv":                         "/shop.csv",
		"shop":                              "shop",
	} {
		quoted, _ := json.Marshal(path)
		run := &results.Run{Log: results.Log{File: results.File{Path: path}}, Study: quoted, Doubts: results.Doubts{{Sentence: "see " + path + " line 2"}}}
		shown := withoutFolders(run)
		if shown.Log.Path != want || string(shown.Study) != `"`+want+`"` || shown.Doubts[0].Sentence != "see "+want+" line 2" {
			t.Errorf("%q: got %q, %s and %q, want %q", path, shown.Log.Path, shown.Study, shown.Doubts.Sentences(), want)
		}
		if run.Log.Path != path || !strings.Contains(run.Doubts[0].Sentence, path) {
			t.Errorf("%q: the run itself was changed", path)
		}
	}
}

func TestRunPageNamesNoFolder(t *testing.T) {
	run, dir := madeUp{watermarks: fullRun().watermarks[:1], policies: []string{"kept"}, unlabelled: true}.run(), t.TempDir()
	run.Log.Path, run.Tables = "/private/logs/shop.csv", []results.File{{Path: "/private/rows.csv"}}
	run.Study = []byte(`{"log":{"path":["/private/logs/shop.csv"],"where":"a / b > 1"},"rows":{"path":["/private/rows.csv"]}}`)
	run.Notes = []string{"/private/rows.csv has times in seconds"}
	if err := Write(dir, run); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(filepath.Join(dir, "report.html"))
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(content), "/private") {
		t.Error("the page names a folder")
	}
	for _, want := range []string{">shop.csv: 9,000 rows", "a / b", "rows.csv has times"} {
		if !strings.Contains(string(content), want) {
			t.Errorf("no %q in the page", want)
		}
	}
}
