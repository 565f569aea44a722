// Package datasettest loads small studies, for the tests of the stages that follow loading.
package datasettest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// Options returns those of a study whose log is the given CSV, with the columns who, t and a.
// Its times are in seconds. keys holds the rest of the study file. With no features, the user's code builds the rows.
func Options(t *testing.T, keys, log string, shards int) dataset.Options {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "log.csv"), []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := study.Parse(filepath.Join(dir, "study.yaml"), []byte("log: {path: log.csv, epoch_unit: s, entity: who, event_time: t, arrival_time: a}\n"+keys))
	if err == nil {
		if s.Features == nil {
			s.UseOwnFeatures()
		}
		err = s.Resolve(nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	opener := dataset.Opener{Study: s, TempDir: dir, Memory: 1 << 30, Pool: parallel.New(2), Progress: func(string, int64, int64) {}}
	return dataset.Options{Opener: opener, Shards: shards}
}

// Load reads the data of such a study, until the test ends.
func Load(t *testing.T, keys, log string, shards int) (*study.Study, *dataset.Data) {
	t.Helper()
	o := Options(t, keys, log, shards)
	data, err := dataset.Load(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(data.Close)
	return o.Study, data
}
