// Package lab runs a study from start to end: it loads an event log, replays it
// through each delay model, policy and watermark, and measures what each costs.
//
// A study is written in YAML, as docs/study-file.md describes. [Options] lets a
// program bring its own records, delay models, policies and model.
package lab

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/policies"
)

// A Study is a study file that has been read. It can be run any number of times.
type Study struct {
	parsed *study.Study
}

// ReadStudy reads a study file. Its paths are relative to the file.
func ReadStudy(path string) (*Study, error) {
	parsed, err := study.Read(path)
	if err != nil {
		return nil, err
	}
	return &Study{parsed}, nil
}

// ParseStudy reads the text of a study file. Its paths are relative to the working folder.
func ParseStudy(yaml string) (*Study, error) { return parseStudy("study", []byte(yaml)) }

func parseStudy(file string, yaml []byte) (*Study, error) {
	parsed, err := study.Parse(file, yaml)
	if err != nil {
		return nil, err
	}
	return &Study{parsed}, nil
}

// Name returns the study's name.
func (s *Study) Name() string { return s.parsed.Name }

// Paths returns every file, glob and folder that the study names.
func (s *Study) Paths() []string { return s.parsed.Paths() }

// Schema returns the JSON Schema of the study file.
func Schema() []byte { return study.Schema() }

// Options change or add to what a study file says. The zero value changes nothing.
type Options struct {
	// Log holds paths to read in place of log.path. "-" is Stdin.
	Log   []string
	Stdin io.Reader
	// Reading replaces each of the log's reading options that it sets.
	Reading eventlog.Options
	// Records, which share one schema, are the log in place of any file.
	Records []arrow.Record

	// Delays are more delay models, run after the file's in the order of their names.
	Delays map[string]delays.Model
	// Policies can be listed by these names in the file, beside the built-in ones.
	Policies map[string]policies.Policy
	// Scorer takes the place of the file's model.
	Scorer Scorer
	// Features takes the place of the file's features.
	Features Features

	// Seeds, Draws and Sample, unless they are 0, replace the file's. A
	// negative Draws asks for no intervals.
	Seeds, Draws int
	Sample       float64

	// Jobs is the number of cores to use; 0 means all. It changes no result.
	Jobs int
	// Memory is the most bytes to use; 0 means what is free. A study that does
	// not fit is worked on in shards, which go to temporary files in TempDir, or
	// in the system's folder for them. Shards, unless it is 0, asks for that many whatever the
	// memory. None of them changes a result.
	Memory  int64
	TempDir string
	Shards  int
	// Spark, if not empty, is the master of a cluster on which [Study.Run] has the
	// logs read and their shards served. It changes no result. The executors are sent
	// this very program, which must call [SparkWorker] when its one argument is spark-worker.
	Spark string
	// Progress, if not nil, is told how far each stage has come, from any goroutine.
	Progress func(stage string, done, total int64)

	// Dir, if not empty, is an existing folder for the files that are no part
	// of the results: rejects_unreadable.csv, if rows could not be read, and with
	// ExportRows, rows/true.parquet and rows/served.parquet.
	Dir        string
	ExportRows bool

	cluster runner.Cluster
}

// A Scorer is a model of your own. It gets rows with the columns entity, cutoff,
// each feature and each input, and returns a score for each. A row's score must
// depend on that row alone. Calls come one at a time, and may not keep the record.
type Scorer func(ctx context.Context, rows arrow.Record) ([]float64, error)

const maxShards = 10_000

// resolve returns a copy of the study with the options applied and the defaults filled in.
func (s *Study) resolve(o Options) (*study.Study, error) {
	r := s.parsed.Clone()
	if err := o.replaceLog(r); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(o.Delays)) {
		r.SetDelay(name, o.Delays[name])
	}
	if o.Features != nil {
		r.UseOwnFeatures()
	}
	if o.Scorer != nil {
		if r.Label == nil && (r.Rows == nil || r.Rows.Label == "") {
			return nil, r.Errorf("", "a scorer needs a label to be judged by: add one to the study")
		}
		r.Model = &study.Model{Kind: "scorer"}
	}
	if o.Seeds < 0 || !(o.Sample >= 0 && o.Sample <= 1) {
		return nil, fmt.Errorf("cannot run %d seeds on a sample of %v: give at least 1 seed, and a share from 0 to 1", o.Seeds, o.Sample)
	}
	if o.Memory < 0 || o.Shards < 0 || o.Shards > maxShards {
		return nil, fmt.Errorf("cannot run in %d bytes and %d shards: give no negative size, and at most %d shards", o.Memory, o.Shards, maxShards)
	}
	if o.Seeds != 0 {
		r.Seeds = &o.Seeds
	}
	if o.Draws != 0 {
		r.Draws = new(max(o.Draws, 0))
	}
	if err := r.Resolve(slices.Sorted(maps.Keys(o.Policies))); err != nil {
		return nil, err
	}
	if r.Labelled() && r.Model.Kind == "scorer" && o.Scorer == nil {
		return nil, r.Errorf("model", "the scores come from your own program, which a study file never runs: name it with --scorer 'COMMAND'")
	}
	return r, nil
}

// replaceLog applies the options that say where a study's log is, and how to read it.
func (o Options) replaceLog(s *study.Study) error {
	log := s.Primary()
	switch {
	case o.Log == nil && o.Records == nil && o.Sample == 0:
	case log == nil:
		return s.Errorf("sources", "there are several, so --log and --sample cannot tell which is meant: change the study file, and limit the memory with --memory")
	case o.Records != nil:
		log.Path, log.Builtin = nil, ""
	case o.Log != nil:
		if err := (&Study{parsed: s}).SetPaths("log", o.Log...); err != nil {
			return err
		}
	}
	for _, log := range s.Logs() {
		log.Value.Overrule(o.Reading)
	}
	if o.Sample != 0 {
		log.Sample = study.Share(o.Sample)
	}
	return nil
}
