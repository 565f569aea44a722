package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/internal/version"
)

// errNo is returned by a check that ran and whose answer is no. The command
// has already said why.
var errNo = errors.New("the answer is no")

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// run carries out one command line and returns its exit code.
func run(args []string, stdout, stderr io.Writer) (code int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	defer func() {
		if r := recover(); r != nil {
			fmt.Fprintf(stderr, "latelab: internal error: %s\n", text.Lines(fmt.Sprint(r)))
			code = 1
		}
	}()

	a := &app{stdin: os.Stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	a.args = args
	root.SetArgs(args)
	defer func() {
		for _, cleanUp := range slices.Backward(a.cleanUps) {
			_ = cleanUp() // it only removes a temporary file
		}
	}()
	cmd, err := root.ExecuteContextC(ctx)
	err = withCommand(err, args)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNo):
		return 3
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "latelab: interrupted")
		return 1
	}
	a.outdate(cmd, err)
	fmt.Fprintf(stderr, "latelab: %s\n", text.Lines(text.WithoutSecrets(err.Error())))
	if !a.started || errors.As(err, new(usageError)) || errors.As(err, new(*setting.Error)) {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "latelab",
		Short: "See what a watermark and a policy for late events cost, before production does",
		Example: `  latelab generate fleet --out fleet.csv
  latelab tune fleet.csv --engine flink --key device --max-lost 1%

  latelab demo
  latelab generate shop --out events.parquet
  latelab init events.parquet > study.yaml
  latelab run study.yaml`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
		// Whatever fails before this point is a mistake on the command line.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			a.started = err == nil
			a.warn(ignoredFlags(cmd, a.args)...)
			return err
		},
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().BoolVarP(&a.quiet, "quiet", "q", false, "print no progress or notes, only results, warnings and errors")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up a stream job, from its log:", []*cobra.Command{a.tuneCommand(), a.replayCommand(), a.workbenchCommand()}},
		{"Measure and mend a log:", []*cobra.Command{a.profileCommand(), a.reorderCommand()}},
		{"Find what late events cost a model:", []*cobra.Command{a.demoCommand(), a.initCommand(), a.runCommand(), a.chooseCommand(), a.compareCommand(), a.reportCommand()}},
		{"Check a study's answer:", []*cobra.Command{a.explainCommand(), a.verifyCommand(), a.auditCommand(), a.reproduceCommand()}},
		{"Get something to start from:", []*cobra.Command{a.recordCommand(), a.generateCommand(), a.studyCommand(), a.schemaCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			cmd.Flags().SortFlags = false // each adds first the flags that most people need
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(a.sparkWorkerCommand())
	return root
}

// operands checks that a command was given from least to most operands, which
// what describes: "a run folder". A negative most means any number.
func operands(what string, least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usagef("%s takes %s, but was given %s", cmd.Name(), what, text.Plural(len(args), "argument"))
		}
		return nil
	}
}

// offer lists a flag's values for shell completion.
func offer(cmd *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that does not exist or is registered twice.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// keepsInputs refuses to replace a folder that holds one of the command's own inputs.
func keepsInputs(out string, paths ...string) error {
	folder, err := filepath.Abs(out)
	for _, path := range paths {
		in, inErr := filepath.Abs(path)
		if inside, relErr := filepath.Rel(folder, in); errors.Join(err, inErr, relErr) == nil && filepath.IsLocal(inside) && path != "-" && path != "" {
			return usagef("%s is in %s, whose files this command replaces: choose another --out", path, out)
		}
	}
	return nil
}
