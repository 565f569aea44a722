package eventlog_test

import (
	"strings"
	"testing"
)

func TestWhatLiesBesideALog(t *testing.T) {
	const rows, record = "id,t\nz,9\n", `["late.csv", "flink/late.csv"]`
	output := map[string]string{"out/.latelab-files": record, "out/late.csv": rows, "out/flink/late.csv": rows}
	for _, c := range []struct {
		files            map[string]string
		path, rows, says string
	}{
		{output, ".", "a", "latelab's own output was passed over (2 files"},
		{output, "**/*.csv", "a", "latelab's own output"},
		{output, "out", "", "it holds only latelab's own output"},
		{output, "out/late.csv", "z", ""},
		{output, "o*/late.csv", "z", ""},
		{map[string]string{".latelab-files": record, "late.csv": rows}, ".", "a", "latelab's own output"},
		{map[string]string{"summary.json": "{\n  \"latelab\": \"replay\"\n}"}, ".", "a", "latelab's own output"},
		{map[string]string{"notes.txt": "id\nof the job\n", "plot.png": "\x89PNG\x00\x00\x00\x00"}, ".", "a", "not part of the log was passed over (2 files"},
		{map[string]string{"log.csv.1": rows}, ".", "", "log.csv.1 may hold rows of the log"},
		{map[string]string{"old.csv.xz": "\xfd7zXZ"}, ".", "", "old.csv.xz may hold rows of the log"},
		{map[string]string{"part.parquet": ""}, ".", "", "it has no bytes"},
	} {
		t.Chdir(t.TempDir())
		save(t, ".", "log.csv", "id,t\na,1\n")
		for name, content := range c.files {
			save(t, ".", name, content)
		}
		got, tally, err := read(t, c.path, "id", options{})
		if strings.Join(got, " ") != c.rows || !strings.Contains(said(tally, err), c.says) {
			t.Errorf("%s beside %v: got %q; %s", c.path, c.files, got, said(tally, err))
		}
	}
}

func TestNoErrorRepeatsAPassword(t *testing.T) {
	cutOffFromS3(t)
	for _, path := range []string{"s3://KEY:hunter/2@logs/a.csv", "http://ann:hunter2@127.0.0.1/a.csv", "kafka://ann:hunter2@127.0.0.1/a", "https://127.0.0.1/a.csv?sig=hunter2"} {
		if _, _, err := read(t, path, "", options{}); err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), "***") {
			t.Errorf("got %v", err)
		}
	}
}
