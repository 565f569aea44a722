package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

func (a *app) runCommand() *cobra.Command {
	var (
		f           studyFlags
		trainingSet string
	)
	cmd := &cobra.Command{
		Use:   "run STUDY",
		Short: "Run a study into a run folder",
		Long: `run replays the study's log through each of its delay models, policies and
watermarks, and measures what each pipeline costs. It prints a table and a
verdict, and writes every figure, the plots and report.html to the run folder.`,
		Example: `  latelab generate shop --out shop.parquet
  latelab init shop.parquet > study.yaml
  latelab run study.yaml --out first-run`,
		Args: operands("a study file", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			study, err := a.readStudy(cmd, args[0])
			if err != nil {
				return err
			}
			f.inputs = slices.Concat(args, study.Paths())
			if cmd.Flags().Changed("training-set") {
				return a.writeTrainingSet(cmd, &f, study, trainingSet)
			}
			return a.writeRun(cmd, args, &f, study.Name(), func(o lab.Options) (*results.Run, error) { return study.Run(cmd.Context(), o) })
		},
	}
	f.addRun(cmd)
	cmd.Flags().StringVar(&trainingSet, "training-set", "", "in place of a run, write all rows as this `pipeline`, such as dropped@15m, would have served them, to the file --out (default: training-set.parquet)")
	cmd.Flags().StringVar(&f.sample, "sample", "", "keep only this `share` of the entities, such as 5%, for a quick look at a large log")
	f.addLog(cmd, "a file, glob or folder to read in place of the study's log, or - for standard input; may be repeated")
	f.addScorer(cmd)
	f.addMachine(cmd)
	cmd.Flags().StringVar(&f.options.Spark, "spark", "", "run on Apache Spark with this `master`, such as yarn, through the spark-submit on the PATH; it changes no result")
	addPathFlag(cmd)
	f.reading.add(cmd)
	return cmd
}

// writeRun claims the run folder, fills it with what study makes, and shows the run.
func (a *app) writeRun(cmd *cobra.Command, args []string, f *studyFlags, name string, study func(lab.Options) (*results.Run, error)) error {
	o, end, err := f.begin(a, cmd)
	if err != nil {
		return err
	}
	defer end() //nolint:errcheck // the call below has its error
	out := cmp.Or(f.out, filepath.Join("runs", folderName(name)))
	a.out = out
	if err := keepsInputs(out, slices.Concat(f.inputs, o.Log)...); err != nil {
		return err
	}
	draft, err := folder.Begin(out, results.IsRun)
	if err != nil {
		return err
	}
	defer draft.Discard()
	o.Dir = draft.Dir
	run, err := study(o)
	if err = cmp.Or(err, end()); err != nil {
		return err
	}
	run.Command = commandLine(cmd, args)
	if err := saveRun(draft.Dir, run); err != nil {
		return fmt.Errorf("cannot write %s, so it is left as it was: %w", out, err)
	}
	if err := draft.Commit(cmd.Context()); err != nil {
		return err
	}
	draft.Discard() // now, since a closed pipe may end the process at the first line printed
	a.note(run.Notes...)
	a.warnBeside(run.Verdict().Doubts, run.Doubts.Sentences()...)
	terminal := report.Terminal{W: a.stdout, Color: a.color()}
	if err = terminal.Run(run); run.Findings != nil {
		err = errors.Join(err, terminal.Published(run.Findings))
	}
	a.note("The report is " + filepath.Join(out, "report.html"))
	return err
}

func saveRun(dir string, run *results.Run) error {
	if err := run.Write(dir); err != nil {
		return err
	}
	return report.Write(dir, run)
}

// folderName makes one harmless folder name of a study's name.
func folderName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	joined := []rune(strings.Join(words, "-"))
	return cmp.Or(string(joined[:min(len(joined), 50)]), "study")
}
