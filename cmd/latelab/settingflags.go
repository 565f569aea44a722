package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/latelab/latelab/internal/setting"
)

// A settingFlag keeps the text that the command line gives for a setting.
type settingFlag struct {
	kind  setting.Kind
	value string
	adds  bool // each use adds to a list
}

func (f *settingFlag) String() string { return f.value }
func (f *settingFlag) Type() string   { return string(f.kind) }

func (f *settingFlag) Set(value string) error {
	if f.adds {
		return (*columnsFlag)(&f.value).Set(value)
	}
	f.value = value
	return nil
}

// Repeats reports whether the flag may be given more than once.
func (f *settingFlag) Repeats() bool { return f.adds }

// addSettings adds a flag for each setting of a table that the command does not have yet:
// those that are named, or else all. With lists, those that replay can compare take several values.
func addSettings(cmd *cobra.Command, table setting.Table, lists bool, names ...string) {
	flags := cmd.Flags()
	if names == nil {
		names = table.Names()
	}
	for _, name := range names {
		s, known := table.Find(name)
		if !known {
			panic(fmt.Sprintf("there is no setting %q", name))
		}
		if flags.Lookup(name) != nil {
			continue
		}
		if s.Listed && lists {
			s.Help += "; a list compares them"
		}
		flag := flags.VarPF(&settingFlag{kind: s.Kind, adds: s.Kind == setting.ColumnsKind || s.Listed}, name, "", s.Help)
		if s.Kind == setting.SwitchKind {
			flag.NoOptDefVal, flag.DefValue = "true", "false"
		}
		offer(cmd, name, s.Choices...)
	}
}

// givenSettings returns those that are on the command line.
func givenSettings(flags *pflag.FlagSet) setting.Values {
	given := setting.Values{}
	flags.Visit(func(f *pflag.Flag) {
		if value, is := f.Value.(*settingFlag); is {
			given[f.Name] = value.value
		}
	})
	return given
}

// hide keeps some flags out of the help.
func hide(cmd *cobra.Command, names ...string) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = f.Hidden || slices.Contains(names, f.Name) })
}

// A columnsFlag lists columns with commas between them. Each use of the flag adds to the list.
type columnsFlag string

func (c *columnsFlag) String() string { return string(*c) }
func (c *columnsFlag) Type() string   { return "columns" }

// Repeats reports that the flag may be given more than once.
func (c *columnsFlag) Repeats() bool { return true }

func (c *columnsFlag) Set(value string) error {
	if *c != "" && value != "" {
		*c += ","
	}
	*c += columnsFlag(value)
	return nil
}
