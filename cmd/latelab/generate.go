package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/synth"
)

const generateFormats = "parquet, arrow, xlsx, csv, tsv or jsonl, the last three also with .gz or .zst"

func (a *app) generateCommand() *cobra.Command {
	var o synth.Options
	var out, format string
	cmd := &cobra.Command{
		Use:   "generate shop|cards|fleet|deliveries|traffic",
		Short: "Write a seeded synthetic log, with arrival times",
		Long: `Write a seeded synthetic log, in arrival order. The same flags give the same bytes.

  shop        a year of order lines; one region has a much worse link
  cards       four weeks of card payments, with bursts of fraud
  fleet       three hours of sensor readings, with gateways, outages and wrong clocks
  deliveries  four weeks of a city's deliveries, each known once it is handed over
  traffic     the same city's road sensors, to join to its deliveries by zone`,
		Example: `  latelab generate shop --out shop.parquet
  latelab generate cards --events 100000 --seed 7 --out cards.csv.gz
  latelab generate fleet --upload 2 --out fleet.jsonl`,
		Args:      operands("one kind of log: "+text.List(synth.Kinds(), "or"), 1, 1),
		ValidArgs: synth.Kinds(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(synth.Kinds(), args[0]) {
				return usagef("there is no synthetic log %q; use %s", args[0], text.List(synth.Kinds(), "or"))
			}
			for _, name := range []string{"events", "entities"} {
				if f := cmd.Flag(name); f.Changed && f.Value.String() == "0" {
					return usagef("--%s must be 1 or more; leave it out for the default", name)
				}
			}
			if err := o.Validate(); err != nil {
				return usageError{err}
			}
			return a.generate(cmd.Context(), args[0], out, format, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&out, "out", "o", "", "the `file` to write, in the format that its ending names, or - for stdout (default KIND.parquet)")
	flags.IntVar(&o.Events, "events", 0, "rows to write (default: shop 100,000, cards 200,000, fleet 215,366, deliveries 60,000, traffic 48,384)")
	flags.IntVar(&o.Entities, "entities", 0, "customers, cards, devices, couriers or sensors (default: one for 40 events; 200 devices, 400 couriers, 12 sensors)")
	flags.IntVar(&o.Seed, "seed", 0, "another seed gives other events")
	flags.IntVar(&o.Upload, "upload", 0, "another upload gives the same events with other arrival times")
	flags.StringVar(&format, "format", "", generateFormats+" (default: by --out; csv on stdout)")
	return cmd
}

func (a *app) generate(ctx context.Context, kind, out, format string, o synth.Options) error {
	if out == "" {
		out = kind + "." + cmp.Or(format, "parquet")
		if _, err := os.Lstat(out); err == nil {
			return fmt.Errorf("%s exists; name it with --out to replace it, or name another file", out)
		}
	}
	named := out
	if format != "" || out == "-" {
		named = kind + "." + cmp.Or(format, "csv")
	}
	stated := format
	format, err := synth.FormatOf(named)
	if err != nil && stated != "" {
		return usagef("--format %s is unknown; use %s", stated, generateFormats)
	} else if err != nil {
		return usageError{err}
	}
	if out == "-" {
		return synth.Write(ctx, a.stdout, format, kind, o)
	}
	bar, rows := a.progress(), int64(0)
	o.Progress = func(done, total int64) {
		rows = done
		bar.update("generating", done, total)
	}
	err = folder.WriteFile(out, func(w io.Writer) error { return synth.Write(ctx, w, format, kind, o) })
	if bar.clear(); err != nil {
		return err
	}
	a.note(fmt.Sprintf("Wrote %s to %s.", text.Plural(rows, "synthetic event"), out))
	return nil
}
