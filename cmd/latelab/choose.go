package main

import (
	"errors"
	"slices"
	"strconv"
	"time"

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
every segment. Where answers go out on time, it names the one that costs least.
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
	flags.Func("max-loss", "the most that the metric may lose: a `number` such as 0.001", limit(&budget.MaxLoss, parseLoss))
	flags.Func("max-differ", "the largest `share` of rows that may differ from the truth, such as 1%", limit(&budget.MaxDiffer, text.ParseLimit))
	flags.Func("max-flips", "the largest `share` of rows whose decision may differ from the true one", limit(&budget.MaxFlips, text.ParseLimit))
	flags.Func("max-alerts", "the largest `share` of rows that may raise an alert", limit(&budget.MaxAlerts, text.ParseLimit))
	flags.Func("max-wait", "the longest that a result may wait: a `duration` such as 1h", limit(&budget.MaxWaitS, parseWait))
	flags.Func("max-worst-loss", "the most that the metric may lose at the worst cutoff or day: a `number`", limit(&budget.MaxWorstLoss, parseLoss))
	flags.Func("max-p95-loss", "the same at the 95th percentile of the cutoffs or days: a `number`", limit(&budget.MaxP95Loss, parseLoss))
	flags.Func("max-worst-differ", "the largest `share` of rows that may differ at the worst cutoff or day", limit(&budget.MaxWorstDiffer, text.ParseLimit))
	flags.Func("max-p95-differ", "the same `share` at the 95th percentile of the cutoffs or days", limit(&budget.MaxP95Differ, text.ParseLimit))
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

// limit returns the setter of a flag that fills one field of a budget.
func limit(field **float64, parse func(string) (float64, error)) func(string) error {
	return func(s string) error {
		x, err := parse(s)
		*field = &x
		return err
	}
}

func parseLoss(s string) (float64, error) {
	x, err := strconv.ParseFloat(s, 64)
	if err != nil || !(x >= 0) {
		return 0, errors.New("write the loss in the metric's own unit, as a number from 0 up, such as 0.001")
	}
	return x, nil
}

func parseWait(s string) (float64, error) {
	var d span.Flag
	err := d.Set(s)
	return float64(time.Duration(d).Microseconds()) / 1e6, err
}
