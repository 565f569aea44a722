package eventlog_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/lab/eventlog"
)

// changes are the ways in which a file changes under its reader.
var changes = map[string]func(t *testing.T, path string){
	"appended to": func(t *testing.T, path string) {
		f, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
		check(t, err)
		_, err = f.WriteString("new,9\n")
		check(t, errors.Join(err, f.Close()))
	},
	"cut short": func(t *testing.T, path string) { check(t, os.Truncate(path, 9)) },
	"replaced by a file of the same size and age": func(t *testing.T, path string) {
		content, info := contentOf(t, path)
		other := save(t, t.TempDir(), "other", strings.ReplaceAll(content, "old", "new"))
		check(t, os.Chtimes(other, info.ModTime(), info.ModTime()))
		check(t, os.Rename(other, path))
	},
	"overwritten in place": func(t *testing.T, path string) {
		content, _ := contentOf(t, path)
		time.Sleep(20 * time.Millisecond) // a tick of the file system's clock
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		check(t, err)
		_, err = f.WriteString(strings.ReplaceAll(content, "old", "new"))
		check(t, errors.Join(err, f.Close()))
	},
	"removed": func(t *testing.T, path string) { check(t, os.Remove(path)) },
}

func contentOf(t *testing.T, path string) (string, os.FileInfo) {
	content, err := os.ReadFile(path)
	check(t, err)
	info, err := os.Stat(path)
	check(t, err)
	return string(content), info
}

func TestLogThatChangesBetweenScans(t *testing.T) {
	parquet, _ := contentOf(t, "testdata/same_log/polars_zstd.parquet")
	for how, change := range changes {
		for name, content := range map[string]string{"log.csv": "id,t\nold,1\nold,2\n", "log.parquet": parquet} {
			t.Run(name+" "+how, func(t *testing.T) {
				path := save(t, t.TempDir(), name, content)
				log, err := eventlog.Open(t.Context(), []string{path}, eventlog.Options{})
				check(t, err)
				_, _, err = scan(t, log, "")
				check(t, err)
				change(t, path)
				rows, _, err := scan(t, log, "")
				if len(rows) > 0 || !errors.Is(err, eventlog.ErrChanged) || !strings.Contains(fmt.Sprint(err), name+": the log changed while it was read") {
					t.Errorf("the second scan gave %d rows, and %v", len(rows), err)
				}
				if _, _, err := log.Digest(t.Context()); !errors.Is(err, eventlog.ErrChanged) {
					t.Errorf("the digest gave %v", err)
				}
			})
		}
	}
}

func TestLogThatChangesDuringAScan(t *testing.T) {
	content := "id,t\n" + strings.Repeat("old,"+strings.Repeat("x", 1000)+"\n", 30_000) // more than a scan reads ahead
	for _, how := range []string{"appended to", "cut short", "overwritten in place"} {
		path := save(t, t.TempDir(), "log.csv", content)
		log, err := eventlog.Open(t.Context(), []string{path}, eventlog.Options{Jobs: 1})
		check(t, err)
		_, err = log.Scan(t.Context(), wanted("id"), func(b *eventlog.Batch) error {
			if b.Row(0) == 0 {
				changes[how](t, path)
			}
			if _, ids := b.Texts(0); slices.Contains(ids, "new") {
				t.Errorf("%s: a changed row was handed over", how)
			}
			return nil
		})
		if !errors.Is(err, eventlog.ErrChanged) {
			t.Errorf("%s: the scan gave %v", how, err)
		}
	}
}

func TestEmptyPartsAreSkipped(t *testing.T) {
	parts := map[string]string{"zero.csv.gz": "", "zero.jsonl": ""}
	saved, err := filepath.Glob("testdata/empty_parts/p*")
	check(t, err)
	for _, path := range saved {
		parts[filepath.Base(path)], _ = contentOf(t, path)
	}
	for name, content := range parts {
		dir := t.TempDir()
		save(t, dir, "0-"+name, content)
		save(t, dir, "1.csv", "id,t\na,1") // one row, and no line end after it
		save(t, dir, "2.jsonl", `{"id":"b","t":2}`)
		rows, tally, err := read(t, dir, "", eventlog.Options{})
		if !slices.Equal(rows, []string{"a|1", "b|2"}) || !strings.Contains(said(tally, err), "an empty file was passed over ("+filepath.Join(dir, "0-"+name)) {
			t.Errorf("%s: read %q, and said %s", name, rows, said(tally, err))
		}
	}
}
