package main

import (
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

func (a *app) chooseCommand() *cobra.Command {
	var (
		budget   results.Budget
		schedule string
		policy   string
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:   "choose RUN",
		Short: "Name the shortest watermark within a budget, as engine settings",
		Long: `For each policy of a run, choose names the shortest watermark whose whole
interval is within budget: under every delay model, on every schedule and in
every segment (but alerts and bad days go by all rows).
Where answers go out on time, it names the one that costs least.
A pipeline that still holds results when the log ends never qualifies, nor does
a figure without an interval. With no limit given, it takes the study's budget.

It exits 0 if any policy qualifies. Otherwise it shows the nearest miss and what
to try next, and exits 3.`,
		Example: `  latelab demo --out shop-run
  latelab choose shop-run --max-loss 0.005
  latelab choose shop-run --max-loss 0.005 --policy dropped
  latelab choose shop-run --max-differ 5% --max-wait 6h --json`,
		Args: operands("a run folder", 1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.choose(args[0], budget, policy, schedule, asJSON)
		},
	}
	flags := cmd.Flags()
	for _, bound := range budget.Bounds() {
		flags.Func(bound.Flag(), bound.Help, func(s string) error {
			x, err := parseLimit(bound.Kind, s)
			*bound.Allowed = &x
			return err
		})
	}
	flags.StringVar(&schedule, "schedule", "", "judge only the schedule of this `name`")
	flags.StringVar(&policy, "policy", "", "judge only the policy of this `name`, so that the exit code is its own")
	flags.BoolVar(&asJSON, "json", false, "print the decision as JSON")
	return cmd
}

func (a *app) choose(dir string, budget results.Budget, policy, schedule string, asJSON bool) error {
	run, err := results.Read(dir)
	if err != nil {
		return err
	}
	if budget.IsZero() {
		budget = run.Budget
	}
	if budget.IsZero() {
		return usagef("the study has no budget, so give one: --max-loss 0.001, --max-differ 1%% or --max-wait 1h, in any mix")
	}
	decision, err := run.ChooseFor(policy, budget, schedule)
	if err != nil {
		return usageError{err}
	}
	if asJSON {
		err = a.printJSON(decision)
	} else {
		err = report.Terminal{W: a.stdout, Color: a.color()}.Decision(run, decision)
	}
	if err == nil && !decision.Qualifies() {
		return errNo
	}
	return err
}

// warnBeside is warn beside a verdict that states some doubts on stdout. Those are not told twice.
func (a *app) warnBeside(stated results.Doubts, warnings ...string) {
	for _, w := range warnings {
		if !slices.Contains(stated.Sentences(), w) {
			a.warn(w)
		}
	}
}

func parseLimit(kind results.Limit, s string) (float64, error) {
	switch kind {
	case results.LimitLoss:
		return parseLoss(s)
	case results.LimitWait:
		return span.ParseSeconds(s)
	default:
		return text.ParseLimit(s)
	}
}

func parseLoss(s string) (float64, error) {
	x, err := strconv.ParseFloat(s, 64)
	if err != nil || !(x >= 0) {
		return 0, errors.New("write the loss in the metric's own unit, as a number from 0 up, such as 0.001")
	}
	return x, nil
}
