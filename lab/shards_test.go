package lab_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/policies"
)

// written runs a study, and returns every file that the run makes, by name.
func written(t *testing.T, s *lab.Study, o lab.Options) map[string]string {
	t.Helper()
	o.Dir = t.TempDir()
	must(0, must(s.Run(context.Background(), o))(t).Write(o.Dir))(t)
	files := map[string]string{}
	for _, pattern := range []string{"*.*", "rows/*"} {
		for _, path := range must(filepath.Glob(filepath.Join(o.Dir, pattern)))(t) {
			files[filepath.Base(path)] = string(must(os.ReadFile(path))(t))
		}
	}
	return files
}

func sameInShards(t *testing.T, s *lab.Study, o lab.Options, counts ...int) {
	t.Helper()
	want := written(t, s, o)
	if len(want) < 5 {
		t.Fatalf("the run has only %d files", len(want))
	}
	for _, o.Shards = range counts {
		for name, got := range written(t, s, o) {
			if got != want[name] {
				t.Errorf("%s differs in %d shards:\n%.800s", name, o.Shards, cmp.Diff(want[name], got))
			}
		}
	}
}

// spanning has all that reaches from one shard into another: units of several
// entities, a shuffle, a resample, outages, engines, training and ranking.
const spanning = seconds + `, entity: who, unit: basket, derive: {basket: 'int(row / 7)'}}
features: {orders: {agg: count}, links: {agg: distinct, of: link, over: 9d}, quiet: {agg: since_last}}
label: {within: 2d, where: row % 3 == 0}
schedules:
  stepped: {train: {from: 1970-01-08, to: 1970-01-24, every: 2d}, test: {from: 1970-01-27, to: 1970-02-20, every: 3d}, train_on: served}
  scored: {train: {at: events, from: 1970-01-08, to: 1970-01-24}, test: {at: events, from: 1970-01-27, to: 1970-02-20}}
delays:
  logged: logged
  down: [{lost: 2%}, {outage: {by: link, every: 4d, lasts: 1d}}, {clock: {share: 20%, spread: 3h, drift: 1m}}]
  dealt: [{from: down}, {resample: {path: log.csv, epoch_unit: s, event_time: t, arrival_time: a, block: 1d}}, shuffle]
policies: [dropped, {kind: kafka, partition: link}, {kind: flink, lateness: 5h, partition: link, idle: 2h}]
window: 6h
watermarks: [0, 9h]
segment: link
redraw: entity
seeds: 1
draws: 20
`

func TestShardsChangeNoByte(t *testing.T) {
	log, _ := shopping()
	sameInShards(t, write(t, t.TempDir(), spanning, "log.csv", log), lab.Options{ExportRows: true}, 3, 17)
}

func TestShardsChangeNoByteOfARealStudy(t *testing.T) {
	retail := []string{testenv.Shared(t, "retail", "online_retail_ii.parquet")}
	if testing.Short() {
		t.Skip("it runs every built-in and shared study three times")
	}
	for _, name := range lab.BuiltinNames() {
		t.Run(name, func(t *testing.T) {
			o := lab.Options{Seeds: 2}
			if strings.HasPrefix(name, "retail") {
				o.Log = retail
			}
			sameInShards(t, must(lab.ParseStudy(must(lab.Builtin(name))(t)))(t), o, 3, 17)
		})
	}
	for _, path := range []string{"studies/umts.yaml", "studies/dengue.yaml", "studies/formats.yaml", "studies/retail-formula.yaml", "flights/study.yaml"} {
		t.Run(path, func(t *testing.T) {
			sameInShards(t, must(lab.ReadStudy(testenv.Shared(t, path)))(t), lab.Options{Seeds: 2}, 3, 17)
		})
	}
}

func TestExplainInShards(t *testing.T) {
	log, _ := shopping()
	ctx, focus := context.Background(), lab.Focus{Delays: "dealt"}
	run := must(write(t, t.TempDir(), spanning, "log.csv", log).Run(ctx, lab.Options{}))(t)
	hurt := must(lab.MostHurt(ctx, run, 5, focus, lab.Options{}))(t)
	story := must(lab.Explain(ctx, run, hurt[0].Entity, focus, lab.Options{}))(t)
	sharded := lab.Options{Shards: 4}
	if diff := cmp.Diff(hurt, must(lab.MostHurt(ctx, run, 5, focus, sharded))(t), cmpopts.EquateNaNs()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(story, must(lab.Explain(ctx, run, hurt[0].Entity, focus, sharded))(t), cmpopts.EquateNaNs()); diff != "" || len(story.Events) == 0 {
		t.Errorf("%d events: %s", len(story.Events), diff)
	}
}

const counting = `features: {n: {agg: count}}
schedules: {s: {test: {from: 1970-01-30, to: 1970-01-30}}}
watermarks: [0]
draws: 0
`

func TestAStudyGoesToDiskByItself(t *testing.T) {
	log, _ := shopping()
	study, temp := write(t, t.TempDir(), seconds+", entity: who}\n"+counting, "log.csv", log), t.TempDir()
	stages := map[string]bool{}
	small := lab.Options{Memory: 100 << 10, TempDir: temp, Jobs: 1, Progress: func(stage string, _, _ int64) { stages[stage] = true }}
	if diff := cmp.Diff(written(t, study, lab.Options{}), written(t, study, small)); diff != "" || !stages["serving shards"] {
		t.Errorf("after %v: %s", stages, diff)
	}
	if left := must(os.ReadDir(temp))(t); len(left) > 0 {
		t.Errorf("it left %v behind", left)
	}
}

func TestWhatCannotBeSplitIsRefused(t *testing.T) {
	log, _ := shopping()
	own := map[string]policies.Policy{"mine": policies.Kept{}}
	for _, c := range []struct {
		yaml string
		o    lab.Options
		want string
	}{
		{"}\n", lab.Options{Memory: 80 << 10}, "the log is one series of "},
		{", entity: link}\n", lab.Options{Memory: 40 << 10}, "alone has "},
		{", entity: who}\ndelays: {d: [logged, shuffle]}\n", lab.Options{Memory: 100 << 10, Shards: 40, Jobs: 1}, "shuffle deals out the delays of all"},
		{", entity: who}\npolicies: [mine]\n", lab.Options{Shards: 2, Policies: own}, "mine is Go code"},
		{", entity: who}\n", lab.Options{TempDir: filepath.Join(t.TempDir(), "absent")}, "absent"},
	} {
		_, err := write(t, t.TempDir(), seconds+c.yaml+counting, "log.csv", log).Run(context.Background(), c.o)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.yaml, err, c.want)
		}
	}
}
