// Command bench runs latelab beside its peers, on the same input and cores. It checks that their
// answers agree, and prints the time and peak memory of each, with the ratios.
//
//	go run ./cmd/bench --retail online_retail_ii.parquet --python python3
//	go run ./cmd/bench --scale 0.01 replay reorder
//
// Run it inside the checkout, on a quiet machine. It exits 1 if a row fails or its answers
// differ; a missed target is only printed.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/text"
)

// A row is one piece of work, and what it is measured against.
type row struct {
	name, about    string
	python, retail bool // what it needs
	run            func(*bench) (outcome, error)
}

func rows() []row {
	return []row{
		{name: "retail", about: "the retail study, against Polars, NumPy and scikit-learn", python: true, retail: true, run: retail},
		{name: "release", about: "the same, against the build that --release names", retail: true, run: againstRelease},
		{name: "training", about: "its 40 models, against scikit-learn", python: true, retail: true, run: training},
		{name: "profile", about: "profile --by on 100 million events, against DuckDB", python: true, run: profile},
		{name: "parquet", about: "profile --by on 10 million events, whose percentiles are exact, against DuckDB", python: true, run: profileParquet},
		{name: "jsonl", about: "the same in JSON Lines", python: true, run: profileJSON},
		{name: "kcat", about: "the same on a dump by kcat -J", python: true, run: profileKcat},
		{name: "csv", about: "the same in CSV", python: true, run: profileCSV},
		{name: "replay", about: "replay of 10 million events in Parquet by the minute, against reading their columns", run: replayByMinute},
		{name: "replay-hour", about: "the same by the hour, which writes a sixtieth of the windows", run: replayByHour},
		{name: "tune", about: "tune of 10 million events in Parquet, against a running maximum for ten watermarks in DuckDB", python: true, run: tuneAgainstDuckDB},
		{name: "tune-replay", about: "the same, against one replay", run: tuneAgainstReplay},
		{name: "tune-memory", about: "tune of 50 million events, against a fifth", run: tuneAgainstAFifth},
		{name: "tune-sessions", about: "tune of a million events in sessions, against one replay", run: tuneBySearch("--key", "device", "--engine", "flink", "--window", "session:5s")},
		{name: "tune-dedup", about: "the same for a deduplication", run: tuneBySearch("--engine", "flink-sql", "--dedup", "device,seq")},
		{name: "tune-dedup-time", about: "the same with the time in its id", run: tuneBySearch("--engine", "spark", "--trigger", "1s", "--dedup", "device,seq,event_time")},
		{name: "tune-kafka-io", about: "the same for Beam's KafkaIO", run: tuneBySearch("--key", "device", "--engine", "beam", "--kafka-io", "--window", "tumbling:1m")},
		{name: "tune-sliding", about: "tune of 200,000 events in sliding:10m/1s, against 1m/1s", run: longSlide("tune", 2)},
		{name: "replay-sliding", about: "the same with replay", run: longSlide("replay", 10, "--watermark", "1m")},
		{name: "sessions", about: "replay of 2 million events in sessions that never close, against a fifth", run: sessionsThatStay},
		{name: "reorder", about: "reorder of 10 million events in JSON Lines, against sorting them in DuckDB", python: true, run: reorder},
		{name: "unsorted", about: "reorder of 25 million events that must be sorted, against a fifth", run: reorderUnsorted},
		{name: "unsorted-replay", about: "the same with replay", run: replayUnsorted},
		{name: "study", about: "a study of 100 million events, against a tenth of it", run: largeStudy},
		{name: "on-disk", about: "the same under --memory 1GiB, against itself in memory", run: studyOnDisk},
		{name: "on-disk-5x", about: "500 million events under --memory 2GiB, against a fifth under 1GiB", run: largerOnDisk},
		{name: "spark", about: "a study of 10 million events on two Spark workers and on one, against one machine", python: true, run: onSpark(10_000_000, "")},
		{name: "spark-10x", about: "the same with 100 million events", python: true, run: onSpark(100_000_000, "")},
		{name: "spark-engine", about: "the first with simulated delays and Flink's watermark", python: true, run: onSpark(10_000_000, simulatedFlink)},
		{name: "scored", about: "a million scored events with a boosted model and 20 seeds, against a fifth", run: scoredEvents},
		{name: "hot-entity", about: "10 million events, half of them one entity's, against a fifth", run: hotEntity},
		{name: "long-key", about: "1.5 million events of one key, within the memory that a refusal at 128MiB names", run: longKey},
		{name: "verify-hot", about: "verify of 500,000 scored events on two keys, against a tenth", run: verifyHotKeys},
		{name: "one-event", about: "5 million entities with one event each, against a fifth", run: oneEventEntities},
		{name: "cutoffs", about: "10,000 cutoffs, against a fifth", run: manyCutoffs},
		{name: "watermarks", about: "50 watermarks, against a fifth", run: manyWatermarks},
		{name: "features", about: "100 features, against a fifth", run: manyFeatures},
		{name: "files", about: "10,000 small files, against a fifth", run: manyFiles},
	}
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b := &bench{ctx: ctx, log: stderr}
	var list strings.Builder
	for _, r := range rows() {
		fmt.Fprintf(&list, "\n  %-15s %s", r.name, r.about)
	}
	cmd := &cobra.Command{
		Use:               "bench [ROW...]",
		Long:              "Run latelab beside its peers, check that they agree, and print time and peak memory.\nName some rows, or none for all:\n" + list.String(),
		Args:              cobra.ArbitraryArgs,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE:              func(_ *cobra.Command, names []string) error { return b.runRows(names, stdout) },
	}
	flags := cmd.Flags()
	flags.StringVar(&b.retail, "retail", "", "the Online Retail II data, as a Parquet `file`")
	flags.StringVar(&b.release, "release", "", "the `binary` of an earlier release (default: this one)")
	flags.StringVar(&b.python, "python", os.Getenv("LATELAB_PYTHON"), "a Python with NumPy, Polars, scikit-learn, DuckDB and PySpark")
	flags.StringVar(&b.latelab, "latelab", "", "the `binary` to measure (default: build this checkout)")
	flags.StringVar(&b.work, "work", "", "a `folder` that keeps the inputs, about 5 GB, for the next run (default: a temporary one)")
	flags.Float64Var(&b.scale, "scale", 1, "multiply the events, entities, cutoffs, files and retail seeds by this; targets hold only at 1")
	flags.IntVar(&b.repeat, "repeat", 1, "run each side this often, and keep its quickest run")
	flags.BoolVar(&b.verify, "verify", false, "also check the smaller study of each pair with latelab verify, which is slow")
	cmd.AddCommand(helpers()...)
	cmd.SetArgs(args)
	cmd.SetOut(stdout)
	cmd.SetErr(stderr)
	if cmd.ExecuteContext(ctx) != nil {
		return 1
	}
	return 0
}

// pick returns the named rows, or all of them.
func pick(names []string) ([]row, error) {
	var picked []row
	var known []string
	for _, r := range rows() {
		if known = append(known, r.name); len(names) == 0 || slices.Contains(names, r.name) {
			picked = append(picked, r)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no row %q; use one of %s", name, strings.Join(known, ", "))
		}
	}
	return picked, nil
}

func (b *bench) runRows(names []string, stdout io.Writer) error {
	picked, err := pick(names)
	if err != nil {
		return err
	}
	if !(b.scale > 0 && b.scale <= 10) || b.repeat < 1 {
		return errors.New("--scale must be above 0 and at most 10, and --repeat 1 or more")
	}
	if b.work == "" {
		if b.work, err = os.MkdirTemp("", "latelab-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.work) //nolint:errcheck // the figures matter more than a leftover folder
	}
	if err := b.prepare(); err != nil {
		return err
	}
	sheet := newSheet(b.scale)
	var failed []string
	for _, r := range picked {
		if lacks := b.lacks(r); lacks != "" && len(names) == 0 {
			sheet.note(r.name, "skipped: it needs "+lacks)
		} else if o, err := b.runRow(r); err != nil {
			fmt.Fprintf(b.log, "%s failed: %v\n", r.name, err)
			sheet.note(r.name, "FAILED: see above")
			failed = append(failed, r.name)
		} else {
			sheet.add(r.name, o)
		}
		if b.ctx.Err() != nil {
			break
		}
	}
	if err := sheet.print(stdout); err != nil || len(failed) == 0 {
		return err
	}
	return fmt.Errorf("%s failed", text.List(failed, "and"))
}

// lacks names the flag that a row cannot run without, if it was not given.
func (b *bench) lacks(r row) string {
	switch {
	case r.python && b.python == "":
		return "--python"
	case r.retail && b.retail == "":
		return "--retail"
	}
	return ""
}

func (b *bench) runRow(r row) (outcome, error) {
	if lacks := b.lacks(r); lacks != "" {
		return outcome{}, fmt.Errorf("it needs %s", lacks)
	}
	fmt.Fprintf(b.log, "%s: %s\n", r.name, r.about)
	return r.run(b)
}
