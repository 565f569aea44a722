package eventlog_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
)

func check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// wanted reads "device sent:time amount:number" as columns.
func wanted(spec string) (want []eventlog.Column) {
	kinds := map[string]eventlog.Kind{"number": eventlog.Number, "time": eventlog.Time, "bool": eventlog.Bool}
	for word := range strings.FieldsSeq(spec) {
		name, kind, _ := strings.Cut(word, ":")
		want = append(want, eventlog.Column{Name: name, Kind: kinds[kind]})
	}
	return want
}

// read spells each row as cells between bars, with ∅ for null. With no spec it
// reads every column as the kind that it seems to have.
func read(t testing.TB, path, spec string, o eventlog.Options) (rows []string, tally eventlog.Tally, err error) {
	log, err := eventlog.Open(t.Context(), []string{path}, o)
	if err != nil {
		return nil, tally, err
	}
	defer func() { check(t, log.Close()) }()
	return scan(t, log, spec)
}

func scan(t testing.TB, log *eventlog.Log, spec string) (rows []string, tally eventlog.Tally, err error) {
	want := wanted(spec)
	if spec == "" {
		want = log.Columns()
	}
	tally, err = log.Scan(t.Context(), want, func(b *eventlog.Batch) error {
		for i := range b.Len() {
			cells := make([]string, len(want))
			for c := range want {
				cells[c] = spell(b, want[c].Kind, c, i)
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
		return nil
	})
	return rows, tally, err
}

func spell(b *eventlog.Batch, kind eventlog.Kind, c, i int) string {
	switch kind {
	case eventlog.Text:
		if codes, values := b.Texts(c); codes[i] >= 0 {
			return values[codes[i]]
		}
	case eventlog.Time:
		if t := b.Times(c)[i]; t != eventlog.NoTime {
			return span.Stamp(t)
		}
	default:
		if x := b.Numbers(c)[i]; !math.IsNaN(x) {
			return strconv.FormatFloat(x, 'f', -1, 64)
		}
	}
	return "∅"
}

// save writes a file under dir and returns its path.
func save(t testing.TB, dir, name, content string) string {
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

// said joins all that a scan had to say.
func said(tally eventlog.Tally, err error) string {
	s := strings.Join(tally.Notes, "\n")
	for _, w := range tally.Doubts.Sentences() {
		s += "\nwarning: " + w
	}
	if err != nil {
		s += fmt.Sprint("\nerror: ", err)
	}
	return s
}
