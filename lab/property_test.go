package lab_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

var randomStudies = flag.Int("studies", testenv.Rounds(10, 120), "how many random studies TestFastEqualsPlain tries")

// unusable matches the errors of a random study whose rows or labels happen to be too few.
var unusable = regexp.MustCompile(`one class|it has no rows|picks no row|no row of .* has a label|no label of|too young|past the log's end|were not yet known|seem to cost nothing|stand for the log`)

// eachStudy runs random studies, and checks each that can run.
func eachStudy(t *testing.T, studies int, untied bool, check func(t *testing.T, d *maker, s *lab.Study, dir string, run *results.Run)) {
	if testing.Short() {
		studies /= 5
	}
	dir, unused := t.TempDir(), 0
	for seed := range uint64(studies) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := newMaker(seed)
			d.untied = untied
			yaml := d.study()
			o := lab.Options{Jobs: 3, Shards: []int{0, 1, 3, 17}[d.IntN(4)]}
			if d.sources == nil && d.entities > 3 && d.entity != "" && !strings.Contains(yaml, "by: ") && d.oneIn(2) {
				o.Sample = 0.6
			}
			t.Logf("%d shards, a sample of %v%s", o.Shards, o.Sample, yaml)
			s := write(t, dir, yaml, d.files()...)
			run, err := s.Run(t.Context(), o)
			if err != nil && unusable.MatchString(err.Error()) {
				unused++
				return
			}
			check(t, d, s, dir, must(run, err)(t))
		})
	}
	if unused > studies/4 {
		t.Errorf("%d of %d random studies could not run", unused, studies)
	}
}

// TestFastEqualsPlain holds a run to the plain way, and to itself on one core
// and one shard, on random logs and studies with every policy, delay and aggregate.
func TestFastEqualsPlain(t *testing.T) {
	eachStudy(t, *randomStudies, false, func(t *testing.T, d *maker, s *lab.Study, _ string, run *results.Run) {
		verify(t, run, lab.Options{})
		if !d.oneIn(5) {
			return
		}
		alone := must(s.Run(t.Context(), lab.Options{Jobs: 1, Sample: run.Log.Sample}))(t)
		if diff := cmp.Diff(run, alone, cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("one core and one shard give other figures:\n%s", diff)
		}
	})
}

// TestFileOrderChangesNoFigure shuffles logs in which events share their times, but not their arrivals.
func TestFileOrderChangesNoFigure(t *testing.T) {
	eachStudy(t, testenv.Rounds(8, 20), true, func(t *testing.T, d *maker, s *lab.Study, dir string, run *results.Run) {
		for _, name := range []string{"first.csv", "second.csv"} {
			path := filepath.Join(dir, name)
			lines := slices.Collect(strings.Lines(string(must(os.ReadFile(path))(t))))
			rows := lines[1:]
			d.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			must(0, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600))(t)
		}
		shuffled := must(s.Run(t.Context(), lab.Options{Sample: run.Log.Sample}))(t)
		aboutFiles := cmp.Options{cmpopts.IgnoreTypes(results.File{}), cmpopts.IgnoreFields(results.Run{}, "Notes", "Doubts")}
		if diff := cmp.Diff(run, shuffled, cmpopts.EquateNaNs(), aboutFiles); diff != "" {
			t.Errorf("the shuffled logs give other figures:\n%s", diff)
		}
	})
}
