package lab

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study/inspect"
	"github.com/latelab/latelab/results"
)

//go:embed studies/*.yaml
var studies embed.FS

// BuiltinNames lists the study files that come with latelab.
func BuiltinNames() []string {
	files, _ := fs.ReadDir(studies, "studies") // it is embedded
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	slices.Sort(names)
	return names
}

// Builtin returns the text of a study file that comes with latelab, for [ParseStudy].
func Builtin(name string) (string, error) {
	yaml, err := studies.ReadFile("studies/" + name + ".yaml")
	if err != nil {
		return "", fmt.Errorf("there is no built-in study %q: %s", name, text.Suggest(name, BuiltinNames()))
	}
	return string(yaml), nil
}

func builtinStudy(name string) (*Study, error) {
	yaml, err := Builtin(name)
	if err != nil {
		return nil, err
	}
	return parseStudy("the built-in study "+name, []byte(yaml))
}

// Reproduce runs the published retail study, and holds its figures beside the
// published ones in the run's Findings. Without o.Log it downloads the data into
// the user's cache, once. The second run is the follow-up on stale features.
func Reproduce(ctx context.Context, o Options) (run, stale *results.Run, err error) {
	published, err := builtinStudy("retail")
	if err != nil {
		return nil, nil, err
	}
	followUp, err := builtinStudy("retail-stale")
	if err != nil {
		return nil, nil, err
	}
	r, err := published.load(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	if run, err = measure(ctx, r, o); err != nil {
		return nil, nil, err
	}
	customer, err := inspect.Story(ctx, r, run, "15977", Focus{Schedule: "midnight", Delays: "main", Cutoff: "2011-11-01"})
	if err != nil {
		return nil, nil, fmt.Errorf("the log is not Online Retail II, or not all of it: %w", err)
	}

	// The follow-up reads the same columns and trains the same models, so it shares both.
	resolved, err := followUp.resolve(o)
	if err != nil {
		return nil, nil, err
	}
	next, err := r.Follow(ctx, resolved)
	if err != nil {
		return nil, nil, err
	}
	if stale, err = measure(ctx, next, Options{}); err != nil {
		return nil, nil, err
	}
	run.Findings = results.CompareRetail(run, stale, customer)
	return run, stale, nil
}
