package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/report"
)

// A jobCommand is what the commands share that run a job over a log and write a folder.
type jobCommand struct {
	*app
	cmd          *cobra.Command
	jobFile, out string
	json         bool
	*stream.Config
}

// addFirst adds the flags that most people need, so that the help lists them first.
func (j *jobCommand) addFirst(cmd *cobra.Command, lists bool, names ...string) {
	j.cmd = cmd
	addSettings(cmd, new(stream.Config).Settings(), lists, names...)
}

func (j *jobCommand) addJobFile() {
	j.cmd.Flags().StringVar(&j.jobFile, "job", "", "take settings from this YAML `file`, as tune --save writes it; a flag overrules it")
}

// addRest adds the flags of a whole job, and of its output.
func (j *jobCommand) addRest(lists bool) {
	var c stream.Config
	j.addJobFile()
	j.cmd.Flags().BoolVar(&j.json, "json", false, "print summary.json")
	j.addOut()
	for _, table := range []setting.Table{c.Budget.Settings(), c.Job.Settings(nil)} {
		addSettings(j.cmd, table, lists)
	}
	reading := c.Reading.Settings().Names()
	addSettings(j.cmd, c.Settings(), lists, append(slices.DeleteFunc(c.Settings().Names(), func(name string) bool { return slices.Contains(reading, name) }), reading...)...)
	hide(j.cmd, c.Normal.Settings().Names()[1:]...) // a job file gives them
}

func (j *jobCommand) addOut() {
	j.cmd.Flags().StringVar(&j.out, "out", "latelab-"+j.cmd.Name(), "the `folder` to write")
}

// configure reads the job file and the flags. Its errors are mistakes on the command line.
func (j *jobCommand) configure() (err error) {
	if j.Config, err = stream.Configure(j.jobFile, givenSettings(j.cmd.Flags())); err != nil {
		return usageError{err}
	}
	return nil
}

// process opens the logs, and has fill write the output folder.
func (j *jobCommand) process(ctx context.Context, paths []string, fill func(*eventlog.Log) error) error {
	if err := keepsInputs(j.out, append(slices.Clone(paths), j.RightPath, j.jobFile)...); err != nil {
		return err
	}
	log, err := j.open(ctx, paths)
	if err != nil {
		return err
	}
	if j.RightPath != "" {
		if j.Right, err = j.open(ctx, []string{j.RightPath}); err != nil {
			return err
		}
	}
	draft, err := folder.Begin(j.out, func(dir string) bool { return stream.IsOutput(j.cmd.Name(), dir) })
	if err != nil {
		return err
	}
	defer draft.Discard()
	bar := j.progress()
	defer bar.clear()
	j.Dir, j.Progress = draft.Dir, bar.update
	if err := fill(log); err != nil {
		return err
	}
	return draft.Commit(ctx)
}

func (j *jobCommand) open(ctx context.Context, paths []string) (*eventlog.Log, error) {
	return j.openLog(ctx, paths, j.Reading, eventlog.Selection{From: j.From, To: j.To}, j.TempDir)
}

// commandLine spells the command with the settings of its job file in place of that file, which may change.
func (j *jobCommand) commandLine(paths []string) string {
	line := commandLine(j.cmd, paths)
	for _, name := range slices.Sorted(maps.Keys(j.Values)) {
		if flag := j.cmd.Flags().Lookup(name); flag != nil && !flag.Changed {
			line += " --" + name + "=" + word(j.Values[name])
		}
	}
	return line
}

// answer prints the summary if --json asks for it, and else has show print the verdict. The notes come after it.
func (j *jobCommand) answer(summary json.Marshaler, notes []string, show func(report.Terminal) error) (err error) {
	if j.json {
		err = j.printJSON(summary)
	} else {
		err = show(report.Terminal{W: j.stdout, Color: j.color()})
	}
	j.note(slices.DeleteFunc(notes, func(note string) bool { return note == "" })...)
	j.note("Wrote " + filepath.Join(j.out, "report.html") + ".")
	return err
}

// withCommand adds the command to run to an error that asks which column is meant.
func withCommand(err error, args []string) error {
	unclear, ok := errors.AsType[*eventlog.Unclear](err)
	if !ok {
		return err
	}
	words := []string{"latelab"}
	for _, arg := range args {
		words = append(words, word(arg))
	}
	if len(unclear.Choices) > 0 && !strings.Contains(err.Error(), "the right log") {
		return usagef("%w. For example:\n  %s --%s %s", err, strings.Join(words, " "), unclear.Flag, word(unclear.Choices[0]))
	}
	return usageError{err}
}
