package inspect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/latelab/latelab/lab/internal/study/dataset/datasettest"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/results"
)

// The cutoffs are at 180 s and 300 s, and the log ends at 400 s. Ann's first event comes at 200 s, 80 s after its window.
const (
	log  = "who,t,a\nbo,10,11\nann,70,200\nbo,130,131\nann,140,141\ncy,400,400\n"
	keys = "window: 1m\nwatermarks: [0, 2m]\nschedules: {s: {test: {from: 1970-01-01T00:03, to: 1970-01-01T00:05, every: 2m}}}\n"
)

func measured(t *testing.T, feature string) (*runner.Runner, *results.Run) {
	t.Helper()
	r, err := runner.Load(t.Context(), runner.Options{Options: datasettest.Options(t, keys+"features: {n: "+feature+"}", log, 0)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	run, err := r.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return r, run
}

func TestAStoryIsOfTheRowThatDiffersMost(t *testing.T) {
	r, run := measured(t, "{agg: count}")
	story, err := Story(t.Context(), r, run, "ann", Focus{})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(story.Cutoff.Unix(), story.Truth.Values, story.Pipelines[0].Values, story.Events[0].Had, story.Events[1].Had)
	if want := "180 [2] [1] [false true false true] [true true true true]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	hurt, err := MostHurt(t.Context(), r, run, 5, Focus{})
	if err != nil || len(hurt) != 1 || hurt[0].Entity != "ann" || hurt[0].MissingEvents != 1 {
		t.Errorf("hurt most are %+v, %v", hurt, err)
	}
}

func TestAFocusMustBeInTheRun(t *testing.T) {
	r, run := measured(t, "{agg: count}")
	for focus, want := range map[Focus]string{
		{Seed: run.Method.Seeds}:     "has no seed",
		{Schedule: "t"}:              `no schedule "t"`,
		{Cutoff: "1970-01-01T00:06"}: "the nearest is 1970-01-01T00:05:00Z",
	} {
		if _, err := Story(t.Context(), r, run, "ann", focus); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v gives %v, want %s", focus, err, want)
		}
	}
}

func TestAReviewFindsBothEdgesOfTheLog(t *testing.T) {
	r, run := measured(t, "{agg: count, over: 3m}")
	Review(r, run)
	got := fmt.Sprint(run.Doubts)
	for _, want := range []string{"window_not_full", "Start at 1970-01-01T00:03:11Z", "log_ends_too_soon", "End the cutoffs by 1970-01-01T00:04:40Z"} {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
	if longer := run.Summary[1]; longer.EdgeCutoffs != 1 {
		t.Errorf("%v has %d cutoffs too near the end, want 1", longer.Pipeline, longer.EdgeCutoffs)
	}
}

func TestAFeatureThatNoEventReachesIsRefused(t *testing.T) {
	for where, refused := range map[string]bool{"who == 'Ann'": true, "who == 'ann'": false} {
		r, _ := measured(t, fmt.Sprintf("{agg: count, where: %q}", where))
		if err := CheckTruth(t.Context(), r); (err != nil) != refused {
			t.Errorf("%s gives %v", where, err)
		}
	}
}
