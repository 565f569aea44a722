package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/report"
	"github.com/latelab/latelab/results"
)

const auditFile = "audit.json"

type auditFlags struct {
	studyFlags
	audit    lab.AuditOptions
	table    logFlags // how to read --served
	served   []string
	minMatch string
	asJSON   bool
}

func (a *app) auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit STUDY --served TABLE",
		Short: "Check a study against the features that production really served",
		Long: `audit takes a table of the features that production logged, and holds each against
the truth and against every pipeline of the study. It says which features lateness
cannot explain, since when and where, and what each costs.

It writes a page. It exits 3 if a feature does not match, and 1 if too little could
be checked to tell. The flags for reading a file apply to the table.`,
		Example: `  latelab study shop > shop.yaml
  latelab run shop.yaml --seeds 1 --export-rows --out shop-run
  latelab audit shop.yaml --seeds 1 --served shop-run/rows/true.parquet`,
		Args: operands("a study file", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.audit(cmd, args, &f) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.served, "served", nil, "the `table` of served features: a file, glob or folder; may be repeated")
	flags.StringVar(&f.audit.ID, "served-id", "", "the table's `column` of the rows' ids (default: the one named as in the study)")
	flags.StringVar(&f.audit.Entity, "served-entity", "", "the table's `column` of entities (default: the one named as in the study)")
	flags.StringVar(&f.audit.Time, "served-time", "", "the table's `column` of when each row was asked for")
	flags.StringVar(&f.audit.Schedule, "schedule", "", "the schedule's `name` (default: the one that shares most rows with the table)")
	flags.StringVar(&f.audit.Delays, "delays", "", "the delay model's `name` (default: the logged arrivals)")
	flags.StringSliceVar(&f.audit.Skip, "skip", nil, "`features` to leave unchecked, such as those that production does not log")
	flags.Float64Var(&f.audit.Tolerance, "tolerance", 1e-6, "the relative difference within which two values agree")
	flags.StringVar(&f.minMatch, "min-match", "99%", "the `share` of rows in which a feature must agree with the nearest pipeline")
	flags.StringVar(&f.out, "out", "latelab-audit", "the `folder` for the page and "+auditFile)
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	_ = cmd.MarkFlagRequired("served") // it fails only for a flag that does not exist
	f.addRedraws(cmd)
	f.addMachine(cmd)
	f.addLog(cmd, "a file, glob or folder to read in place of the study's log; may be repeated")
	addPathFlag(cmd)
	f.addScorer(cmd)
	f.table.add(cmd)
	return cmd
}

func isAudit(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, auditFile))
	return err == nil
}

func (a *app) audit(cmd *cobra.Command, args []string, f *auditFlags) (err error) {
	if f.audit.MinMatch, err = text.ParseShare(f.minMatch); err != nil || f.audit.MinMatch == 0 {
		return usagef("--min-match takes a share above zero, such as 99%%, not %q", f.minMatch)
	}
	if !(f.audit.Tolerance > 0 && f.audit.Tolerance < 1) {
		return usagef("--tolerance takes a number between 0 and 1, such as 1e-6")
	}
	study, err := a.readStudy(cmd, args[0])
	if err != nil {
		return err
	}
	o, end, err := f.begin(a, cmd)
	if err != nil {
		return err
	}
	defer end() //nolint:errcheck // the call below has its error
	if err := cmp.Or(f.table.check(), keepsInputs(f.out, slices.Concat(args, study.Paths(), f.served, o.Log)...)); err != nil {
		return err
	}
	draft, err := folder.Begin(f.out, isAudit)
	if err != nil {
		return err
	}
	defer draft.Discard()
	served, err := f.table.open(cmd.Context(), a, f.served)
	if err != nil {
		return err
	}
	defer served.Close() //nolint:errcheck // only read
	audit, err := study.Audit(cmd.Context(), served, f.audit, o)
	if err = cmp.Or(err, end()); err != nil {
		return err
	}
	if err := saveAudit(draft.Dir, audit, commandLine(cmd, args)); err != nil {
		return err
	}
	if err := draft.Commit(cmd.Context()); err != nil {
		return err
	}
	draft.Discard() // now, since a closed pipe may end the process at the first line printed
	return a.showAudit(audit, f)
}

func saveAudit(dir string, audit *results.Audit, command string) error {
	err := folder.WriteFile(filepath.Join(dir, auditFile), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(audit)
	})
	return cmp.Or(err, report.WriteAudit(dir, audit, command))
}

func (a *app) showAudit(audit *results.Audit, f *auditFlags) (err error) {
	if f.asJSON {
		err = a.printJSON(audit)
		a.warn(audit.Doubts.Sentences()...)
	} else {
		err = report.Terminal{W: a.stdout, Color: a.color()}.Audit(audit)
	}
	a.note(audit.Notes...)
	a.note("Wrote " + filepath.Join(f.out, "report.html") + ".")
	switch {
	case err != nil || audit.Matches:
		return err
	case audit.Verdict == results.AuditCannotTell:
		return errors.New("cannot tell whether production matches the study, as " + audit.CannotTell[0])
	}
	return errNo
}
