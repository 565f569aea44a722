package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab"
)

// writeTrainingSet is run, for those who want the rows and no figures.
func (a *app) writeTrainingSet(cmd *cobra.Command, f *studyFlags, study *lab.Study, pipeline string) error {
	if f.options.ExportRows {
		return usagef("--training-set writes no run folder, so it cannot go with --export-rows")
	}
	o, end, err := f.begin(a, cmd)
	if err != nil {
		return err
	}
	defer end() //nolint:errcheck // the call below has its error
	out := cmp.Or(f.out, "training-set.parquet")
	if keepsInputs(out, slices.Concat(f.inputs, o.Log)...) != nil {
		return usagef("the study reads %s, which would be replaced: choose another --out", out)
	}
	set, err := study.WriteTrainingSet(cmd.Context(), out, pipeline, o)
	if err = cmp.Or(err, end()); err != nil {
		return err
	}
	a.note(set.Notes...)
	arrivals := "the logged arrivals"
	if set.Simulated {
		arrivals = "simulated arrivals (" + set.Pipeline.Delays + ")"
	}
	_, err = fmt.Fprintf(a.stdout, "Wrote %s to %s, as %s at watermark %s would have served them with %s. %s of them differ from the truth.\n",
		text.Plural(set.Rows, "row"), out, text.Plain(set.Pipeline.Policy), span.Exact(set.Pipeline.Watermark), text.Plain(arrivals), text.Percent(float64(set.Differ)/float64(set.Rows)))
	a.warn(set.Doubts.Sentences()...)
	return err
}
