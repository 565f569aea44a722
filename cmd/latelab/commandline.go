package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/latelab/latelab/internal/text"
)

// commandLine spells the command that was run, for a POSIX shell, without the
// flags that change no result, and without any secret.
func commandLine(cmd *cobra.Command, operands []string) string {
	words := []string{cmd.CommandPath()}
	for _, operand := range operands {
		words = append(words, word(operand))
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		switch list, repeats := f.Value.(pflag.SliceValue); {
		case slices.Contains([]string{"jobs", "quiet", "memory", "temp-dir", "shards"}, f.Name):
		case f.Name == "job": // its flags are spelled out
		case repeats:
			for _, value := range list.GetSlice() {
				words = append(words, "--"+f.Name, word(value))
			}
		case f.NoOptDefVal == "":
			words = append(words, "--"+f.Name, shownValue(f, f.Value.String()))
		case f.Value.String() == f.NoOptDefVal:
			words = append(words, "--"+f.Name)
		default:
			words = append(words, "--"+f.Name+"="+word(f.Value.String()))
		}
	})
	return strings.Join(words, " ")
}

// shownValue spells a flag's value. Of a shell command, which may hold a password, it gives only the program.
func shownValue(f *pflag.Flag, value string) string {
	if kind, _ := pflag.UnquoteUsage(f); kind == "command" {
		value = text.Program(value)
	}
	return word(value)
}

func word(s string) string { return text.ShellWord(text.WithoutSecrets(s)) }

// ignoredFlags returns a warning for each value on the command line that a later
// one replaced. Flags that take lists keep all of their values.
func ignoredFlags(cmd *cobra.Command, args []string) (warnings []string) {
	given := map[*pflag.Flag][]string{}
	again := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	again.SetOutput(io.Discard)
	again.AddFlagSet(cmd.Flags())
	// These arguments have been parsed once without an error, and nothing is set this time.
	_ = again.ParseAll(args, func(f *pflag.Flag, value string) error {
		given[f] = append(given[f], value)
		return nil
	})
	again.VisitAll(func(f *pflag.Flag) {
		values := given[f]
		_, isSlice := f.Value.(pflag.SliceValue)
		adder, mayAdd := f.Value.(interface{ Repeats() bool })
		if isSlice || mayAdd && adder.Repeats() || len(values) == 0 {
			return
		}
		last := values[len(values)-1]
		for _, value := range values {
			if value != last {
				warnings = append(warnings, fmt.Sprintf("--%s takes one value, so %s is ignored and %s is used.", f.Name, shownValue(f, value), shownValue(f, last)))
			}
		}
	})
	return warnings
}
