// Package steps holds every step that a study takes on a cluster. The study's own packages do
// the work, just as on one machine; this one only says which part does it, and who is told.
//
// Read it in the order of a run: log.go and notes.go read a log, shards.go makes and walks its
// shards, number.go and draws.go find each unit's random numbers, watermarks.go follows the
// engines, and serve.go makes the pipelines.
package steps

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/world"
)

// All lists the steps that workers do.
func All() []cluster.AnyStep {
	return []cluster.AnyStep{
		holdStep, listOffsetsStep, routeOffsetsStep, sortOffsetsStep, followOffsetsStep, listIDsStep, repeatsStep, listVersionsStep, linkStep,
		collectStep, routeStep, arrangeStep, walkStep, piecesStep, joinStep, placeStep, countStep, locateStep, lagsStep, scoredStep,
		arrivalsStep, sortArrivalsStep, followStep, gatherStep, serveStep,
	}
}

// A Driver takes one study through its steps on a cluster. It implements [runner.Cluster], and serves one goroutine.
type Driver struct {
	cluster  cluster.Cluster
	tempDir  string
	progress func(stage string, done, total int64)
	sources  map[*dataset.Source]*spread
}

// NewDriver returns one that keeps the replies of its workers in a folder.
func NewDriver(c cluster.Cluster, tempDir string) *Driver {
	return &Driver{cluster: c, tempDir: tempDir, sources: map[*dataset.Source]*spread{}}
}

// A layout says how a source is cut into parts.
type layout struct {
	Parts int
	// Moments cut the source's event times into up to so many equally full spans, for sorts by time.
	Moments []int64
}

// A spread is what a cluster holds of one source.
type spread struct {
	layout
	shards cluster.Set

	// These are set once its units are numbered.
	places cluster.Set
	before []int64 // the units before each span of time, and last all of them
	ends   map[world.Run]uint64
	// positions holds, for each stream whose runs are known, the sets that locate its numbers.
	positions map[world.ID][]cluster.Set
}

// Frame implements [dataset.Remote].
func (d *Driver) Frame(ctx context.Context, key string) ([]arrow.Record, error) {
	return d.cluster.Frame(ctx, key)
}

// Check refuses a resolved study that cannot run on a cluster.
func Check(s *study.Study) error {
	const alone = ", or run without Spark, which takes a log of any size"
	if s.OwnFeatures() {
		return s.Errorf("", "your own features do not work on Spark, as they must be given all events at once: run without it")
	}
	for _, p := range s.Policies {
		if !p.Builtin() {
			return s.Errorf("policies", "%s is Go code, which Spark's executors do not have", p.Name)
		}
	}
	for _, source := range s.EventSources() {
		if source.FixClocks != "" {
			return s.Errorf(source.Key+".fix_clocks", "this does not work on Spark: correct the clocks first"+alone)
		}
		if source.Synthetic() || slices.Contains(source.Path, "-") {
			return s.Errorf(source.Key, "Spark can read neither standard input nor a log that is built in: save it to a file"+alone)
		}
		for k, d := range source.Delays {
			switch {
			case d.Value.Use == "custom":
				return s.Errorf(source.DelayKey(k), "this model is Go code, which Spark's executors do not have")
			case source.Shuffles(k):
				return s.Errorf(source.DelayKey(k), "shuffle deals out all delays at once, so it does not work on Spark: use resample"+alone)
			}
		}
	}
	return nil
}
