package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

type explainFlags struct {
	studyFlags
	focus  lab.Focus
	entity string
	top    int
	asJSON bool
}

func (a *app) explainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain RUN",
		Short: "Follow one entity through every pipeline, or list those hurt most",
		Long: `With --entity, explain shows that entity's events with both times, which
pipelines had each, its true and served features, and its score and rank under
each. Without it, it lists the entities whose rows were served worst.`,
		Example: `  latelab demo --seeds 2 --out shop-run
  latelab explain shop-run
  latelab explain shop-run --entity C0042 --delays heavy --cutoff 2025-11-01`,
		Args: operands("a run folder", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.explain(cmd, args[0], &f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.entity, "entity", "", "the `id` of the entity to follow")
	flags.StringVar(&f.focus.Cutoff, "cutoff", "", "the test cutoff, as a date or `time` (default: where the entity is hurt most)")
	flags.StringVar(&f.focus.Schedule, "schedule", "", "the schedule's `name` (default: the first that fits)")
	flags.StringVar(&f.focus.Delays, "delays", "", "the delay model's `name` (default: the first; all in a list)")
	flags.IntVar(&f.focus.Seed, "seed", 0, "the seed of the delays and the model")
	flags.IntVar(&f.top, "top", 10, "how many entities to list, without --entity")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	f.addLog(cmd, "where the run's log is now, if it has moved")
	f.addScorer(cmd)
	f.addMachine(cmd)
	return cmd
}

func (a *app) explain(cmd *cobra.Command, dir string, f *explainFlags) error {
	if f.top < 1 {
		return usagef("--top must be at least 1")
	}
	o, end, err := f.begin(a, cmd)
	if err != nil {
		return err
	}
	defer end() //nolint:errcheck // the call below has its error
	run, err := results.Read(dir)
	if err != nil {
		return err
	}
	terminal := report.Terminal{W: a.stdout, Color: a.color()}
	if !cmd.Flags().Changed("entity") {
		hurt, err := lab.MostHurt(cmd.Context(), run, f.top, f.focus, o)
		if err = cmp.Or(err, end()); err != nil {
			return err
		} else if f.asJSON {
			return a.printJSON(append([]results.Hurt{}, hurt...))
		}
		return terminal.Hurt(hurt)
	}
	story, err := lab.Explain(cmd.Context(), run, f.entity, f.focus, o)
	if err = cmp.Or(err, end()); err != nil {
		return err
	} else if f.asJSON {
		return a.printJSON(story)
	}
	return terminal.Story(story)
}
