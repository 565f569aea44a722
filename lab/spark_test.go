package lab_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/policies"
)

// notOnCluster matches what a random study may have, and a cluster refuses.
var notOnCluster = regexp.MustCompile(`, shuffle`)

// sameOnCluster holds all of a run on a cluster, or its error, to that on one machine.
func sameOnCluster(t *testing.T, s *lab.Study, o lab.Options, c *mockCluster) (ran bool) {
	t.Helper()
	want, wantErr := s.Run(t.Context(), lab.Options{Reading: o.Reading, Sample: o.Sample})
	got, err := s.Run(t.Context(), o.On(c))
	if fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Fatalf("the cluster gives the error %v, and one machine %v", err, wantErr)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
		t.Errorf("the cluster gives another run:\n%s", diff)
	}
	t.Log(err)
	return err == nil
}

func TestClusterChangesNoFigure(t *testing.T) {
	studies, ran := *randomStudies/3, 0
	if testing.Short() {
		studies /= 5
	}
	for seed := range uint64(studies) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := newMaker(seed)
			yaml := notOnCluster.ReplaceAllString(d.study(), "")
			t.Log(yaml)
			o := lab.Options{Shards: []int{0, 1, 2, 7}[d.IntN(4)]}
			if d.sources == nil && d.entity != "" && !strings.Contains(yaml, ", by: ") && d.oneIn(2) {
				o.Sample = 0.6
			}
			if sameOnCluster(t, write(t, t.TempDir(), yaml, d.files()...), o, newMockCluster(seed)) {
				ran++
			}
		})
	}
	if 2*ran < studies {
		t.Errorf("only %d of %d random studies could run", ran, studies)
	}
}

const hourlyStudy = `
log: {path: %s, entity: who, event_time: t, arrival_time: arrived%s}
features: {n: {agg: count, over: 1h}, total: {agg: sum, of: x}}
schedules: {hourly: {test: {from: 2025-03-01T01:00:00Z, to: 2025-03-01T05:00:00Z, every: 1h}}}
window: 1h
watermarks: [0, 1h]
`

// lines returns 300 events a minute apart, each of which line spells from its number and its two times.
func lines(line func(n int, time, arrival int64) string) string {
	var all strings.Builder
	for n := range 300 {
		time := origin.Unix() + int64(60*n)
		all.WriteString(line(n, time, time+int64(n*n%4000)))
	}
	return all.String()
}

func TestClusterReadsUntidyTextAsOneMachineDoes(t *testing.T) {
	csv := func(odd map[int]string) string {
		return "who,t,arrived,x\n" + lines(func(n int, time, arrival int64) string {
			if line, ok := odd[n]; ok {
				return line
			}
			return fmt.Sprintf("w%d,%d,%d,%d\n", n%7, time, arrival, n)
		})
	}
	for name, c := range map[string]struct {
		keys    string
		files   []string
		reading eventlog.Options
		fails   bool
	}{
		"semicolons, decimal commas that only the start shows, a mark and CRLF": {files: []string{"log.csv", "\ufeffwho;t;arrived;x\r\n" + lines(func(n int, time, arrival int64) string {
			return fmt.Sprintf("w%d;%d;%d;%s\r\n", n%7, time, arrival, []string{"1,5", "1,234"}[min(n, 1)])
		})}},
		"JSON with blank lines and a nested field": {keys: `, derive: {x: '$env["v.x"]'}`, files: []string{"log.jsonl", lines(func(n int, time, arrival int64) string {
			return fmt.Sprintf(`{"who": "w%d", "t": %d, "arrived": %d, "v": {"x": %d}}`+"\n%s", n%7, time, arrival, n, only(n%50 == 0, " \n"))
		})}},
		"files with their own headers, and row numbers": {keys: ", where: row < 100 || row > 450", files: []string{"log1.csv", csv(nil), "log2.csv", "x,who,t,arrived\n" + lines(func(n int, time, arrival int64) string {
			return fmt.Sprintf("%d,v%d,%d,%d\n", n, n%5, time, arrival)
		}), "log3.csv", ""}},
		"placeholders, and rows left out": {files: []string{"log.csv", csv(map[int]string{40: ",1740790000,1740790000,1\n", 200: "w1,0,1740790000,1\n", 290: "w2,0,1740790001,1\n"})}},
		"a bad row":                       {files: []string{"log.csv", csv(map[int]string{280: "w1,soon,1740790000,1\n"})}, fails: true},
		"bad rows that are skipped":       {files: []string{"log.csv", csv(map[int]string{3: "w1,1,2,3,4,5\n", 280: "w1,soon,1740790000,1\n"})}, reading: eventlog.Options{AllowBadRows: true}},
	} {
		t.Run(name, func(t *testing.T) {
			s := write(t, t.TempDir(), fmt.Sprintf(hourlyStudy, "'log*'", c.keys), c.files...)
			for seed := range uint64(4) {
				if ran := sameOnCluster(t, s, lab.Options{Reading: c.reading}, newMockCluster(seed)); ran == c.fails {
					t.Errorf("whether it ran is %v", ran)
				}
			}
		})
	}
}

func TestClusterRefusesTextThatItCannotCut(t *testing.T) {
	row := func(n int, time, arrival int64) string {
		return fmt.Sprintf("%s,%d,%d,1\n", []string{"\"two\nlines\"", "w"}[min(n, 1)], time, arrival)
	}
	for want, log := range map[string]string{
		"log.csv does not have one row on each line":         "who,t,arrived,x\n" + lines(row),
		"the names of the columns are not the first line of": "Exported on Monday\nwho,t,arrived,x\n" + lines(row),
	} {
		_, err := write(t, t.TempDir(), fmt.Sprintf(hourlyStudy, "log.csv", ""), "log.csv", log).Run(t.Context(), lab.Options{}.On(newMockCluster(1)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// TestSparkRefusesBeforeItStarts has no spark-submit at hand, so any study that got as far would say so.
func TestSparkRefusesBeforeItStarts(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	must(0, os.WriteFile(filepath.Join(dir, "log.csv"), []byte("who,t,arrived,x\nw,1740790000,1740790000,1\n"), 0o600))(t)
	for want, c := range map[string]struct{ keys, more string }{
		"log.fix_clocks: this does not work on Spark":        {keys: ", fix_clocks: who"},
		"delays.dealt: shuffle deals out all delays at once": {more: "delays: {dealt: [logged, shuffle]}"},
		"policies: mine is Go code":                          {more: "policies: [mine]"},
		`has no column "nobody"`:                             {keys: ", unit: nobody"},
		"--spark needs Apache Spark's spark-submit":          {},
	} {
		s := write(t, dir, fmt.Sprintf(hourlyStudy, "log.csv", c.keys)+c.more)
		_, err := s.Run(t.Context(), lab.Options{Spark: "local", Policies: map[string]policies.Policy{"mine": policies.Kept{}}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
