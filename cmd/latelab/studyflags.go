package main

import (
	"cmp"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab"
)

// studyFlags are the flags of the commands that run a study, or look into one again.
type studyFlags struct {
	options         lab.Options
	reading         logFlags
	out             string
	inputs          []string // files besides those of --log that --out must not replace
	sample          string
	memory          string
	scorer          string
	scorerTimeout   time.Duration
	features        string
	featuresTimeout time.Duration
}

// addMachine adds the flags that say what to work with. None changes a result.
func (f *studyFlags) addMachine(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.options.Jobs, "jobs", 0, "cores to use, which changes no result (default: all)")
	flags.StringVar(&f.memory, "memory", "", "the most memory to use, as a `size` such as 2GiB; a larger study goes to disk (default: what is free)")
	flags.StringVar(&f.options.TempDir, "temp-dir", "", "the `folder` for what does not fit in memory (default: the system's)")
	flags.IntVar(&f.options.Shards, "shards", 0, "work on the keys in this many parts, whatever the memory; it changes no result")
}

func (f *studyFlags) addLog(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArrayVar(&f.options.Log, "log", nil, usage)
}

// addScorer adds the flags of the user's programs: the scorer, and the feature code.
func (f *studyFlags) addScorer(cmd *cobra.Command) {
	f.scorerTimeout, f.featuresTimeout = time.Minute, time.Hour
	cmd.Flags().StringVar(&f.scorer, "scorer", "", "your model, as a shell `command` that trades Arrow IPC streams")
	cmd.Flags().Var((*span.Flag)(&f.scorerTimeout), "scorer-timeout", "how long the scorer may take to start, and over each batch")
	cmd.Flags().StringVar(&f.features, "features", "", "your feature code in place of the study's features, as a shell `command` that trades Arrow IPC streams")
	cmd.Flags().Var((*span.Flag)(&f.featuresTimeout), "features-timeout", "how long the feature code may take over each request")
}

func (f *studyFlags) addRedraws(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.options.Seeds, "seeds", 0, "how many seeds to run (default: the study's)")
	cmd.Flags().IntVar(&f.options.Draws, "draws", 0, "redraws behind each interval; 0 gives none (default: the study's)")
}

// addRun adds the first flags of every command that writes a run folder.
func (f *studyFlags) addRun(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.out, "out", "", "the run `folder`; the files of an earlier run there are replaced (default: runs/NAME)")
	f.addRedraws(cmd)
	cmd.Flags().BoolVar(&f.options.ExportRows, "export-rows", false, "also write the true and the served rows as Parquet, to rows/ in the run folder")
}

// begin checks the flags and returns them as options. The caller must call end
// before it uses a result, since a scorer may yet fail; later calls do nothing.
func (f *studyFlags) begin(a *app, cmd *cobra.Command) (o lab.Options, end func() error, err error) {
	o, given := f.options, cmd.Flags().Changed
	switch {
	case given("seeds") && o.Seeds < 1, given("jobs") && o.Jobs < 1:
		return o, nil, usagef("--seeds and --jobs must be at least 1")
	case given("shards") && o.Shards < 1:
		return o, nil, usagef("--shards must be at least 1")
	case given("spark") && o.Spark == "":
		return o, nil, usagef("--spark needs a master, such as yarn or 'local[4]'")
	case o.Draws < 0:
		return o, nil, usagef("--draws cannot be negative")
	case given("scorer") && (f.scorer == "" || f.scorerTimeout == 0):
		return o, nil, usagef("--scorer needs a command, and --scorer-timeout a time above zero")
	case given("features") && (f.features == "" || f.featuresTimeout == 0):
		return o, nil, usagef("--features needs a command, and --features-timeout a time above zero")
	case given("draws") && o.Draws == 0:
		o.Draws = -1
	}
	if err := f.reading.check(); err != nil {
		return o, nil, err
	}
	if o.Reading = f.reading.options; given("sample") {
		if o.Sample, err = text.ParseShare(f.sample); err != nil || o.Sample == 0 {
			return o, nil, usagef("--sample takes a share above zero, such as 5%%, not %q", f.sample)
		}
	}
	o.Memory = int64(memory.Free())
	if given("memory") {
		if o.Memory, err = parseMemory(f.memory); err != nil {
			return o, nil, err
		}
	}
	o.Jobs = min(o.Jobs, 1024)
	tuneRuntime(o)
	bar, endScorer, endFeatures := a.progress(), func() error { return nil }, func() error { return nil }
	o.Stdin, o.Progress = a.stdin, bar.update
	if f.scorer != "" {
		o.Scorer, endScorer = lab.ProgramScorer(f.scorer, f.scorerTimeout)
	}
	if f.features != "" {
		o.Features, endFeatures = lab.ProgramFeatures(f.features, f.featuresTimeout)
	}
	return o, sync.OnceValue(func() error { bar.clear(); return cmp.Or(endScorer(), endFeatures()) }), nil
}

// leastMemory is what the program and its readers need, whatever the study.
const leastMemory = 128 << 20

func parseMemory(size string) (int64, error) {
	number, err := memory.Parse(size)
	if err != nil || number < leastMemory || number >= 1<<60 {
		return 0, usagef("--memory takes a size of at least 128MiB, such as 2GiB, not %q", size)
	}
	return int64(number), nil
}

// tuneRuntime holds the whole process to the cores and the memory of a study.
func tuneRuntime(o lab.Options) {
	if o.Jobs > 0 {
		runtime.GOMAXPROCS(min(o.Jobs, runtime.GOMAXPROCS(0)))
	}
	debug.SetMemoryLimit(min(max(o.Memory-memory.Code, o.Memory/2), debug.SetMemoryLimit(-1)))
	// A study's heap is a few large arrays, which cost little to collect often.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
}
