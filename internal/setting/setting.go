// Package setting declares a setting once, for every front end: the flags of a
// command, the keys of a job file or a study, and the controls of a page.
package setting

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// A Setting reads and writes one field, as text.
type Setting struct {
	Name string // of the flag, and of the key in a job file
	// Help is the flag's help. A word in backticks names the value.
	Help string
	Kind Kind
	// Get spells the field, or returns "" if it has its default.
	Get func() string
	Set func(string) error

	Choices  []string
	StudyKey string // in a study's policy, if studies have the setting
	Listed   bool   // replay compares a list of values
	OneDump  bool   // it is about one dump, so no job file holds it
}

// A Kind is the type of a setting's value.
type Kind string

// The kinds of value.
const (
	TextKind     Kind = "text"
	ColumnsKind  Kind = "columns" // with commas between them
	DurationKind Kind = "duration"
	CountKind    Kind = "number"
	SwitchKind   Kind = "bool"
)

// Zero stands for a duration of 0 in a field whose own zero means its default.
const Zero time.Duration = -1

// None stands for no column in a field whose own zero means the log's choice.
const None = "\x00"

// Text declares a setting that is any text, or one of some choices.
func Text[S ~string](name string, field *S, help string, choices ...string) Setting {
	return Setting{Name: name, Help: help, Kind: TextKind, Choices: choices,
		Get: func() string { return string(*field) },
		Set: func(value string) error {
			if choices != nil {
				value = strings.ToLower(strings.TrimSpace(value))
			}
			if choices != nil && value != "" && !slices.Contains(choices, value) {
				return fmt.Errorf("there is no %q: use %s", value, text.List(choices, "or"))
			}
			*field = S(value)
			return nil
		}}
}

// Columns declares a list of columns.
func Columns(name string, field *string, help string) Setting {
	s := Text(name, field, help)
	s.Kind = ColumnsKind
	return s
}

// OrNone makes an empty value mean [None].
func (s Setting) OrNone() Setting {
	set := s.Set
	s.Set = func(value string) error {
		if value == "" {
			value = None
		}
		return set(value)
	}
	return s
}

// Duration declares a length of time, which is not negative.
func Duration(name string, field *time.Duration, help string) Setting {
	return Setting{Name: name, Help: help, Kind: DurationKind,
		Get: func() string {
			if *field == 0 {
				return ""
			}
			return span.Compact(max(*field, 0))
		},
		Set: (*span.Flag)(field).Set}
}

// Defaulted declares a duration whose default is not 0. A value of 0 is kept as [Zero].
func Defaulted(name string, field *time.Duration, help string) Setting {
	s := Duration(name, field, help)
	s.Set = func(value string) error {
		err := (*span.Flag)(field).Set(value)
		if *field == 0 {
			*field = Zero
		}
		return err
	}
	return s
}

// Count declares a whole number above 0.
func Count(name string, field *int, help string) Setting {
	return Setting{Name: name, Help: help, Kind: CountKind,
		Get: func() string {
			if *field == 0 {
				return ""
			}
			return strconv.Itoa(*field)
		},
		Set: func(value string) (err error) {
			if *field, err = strconv.Atoi(strings.TrimSpace(value)); err != nil || *field < 1 {
				return fmt.Errorf("%q is not a whole number above 0", value)
			}
			return nil
		}}
}

// Switch declares a setting that is on or off.
func Switch(name string, field *bool, help string) Setting {
	return Setting{Name: name, Help: help, Kind: SwitchKind,
		Get: func() string {
			if *field {
				return "true"
			}
			return ""
		},
		Set: func(value string) (err error) {
			if *field, err = strconv.ParseBool(value); err != nil {
				return errors.New("it is true or false")
			}
			return nil
		}}
}

// InStudy gives the setting its key in a study's policy.
func (s Setting) InStudy(key string) Setting {
	s.StudyKey = key
	return s
}

// InLists lets replay compare several values.
func (s Setting) InLists() Setting {
	s.Listed = true
	return s
}

// OfOneDump keeps the setting out of job files.
func (s Setting) OfOneDump() Setting {
	s.OneDump = true
	return s
}

// A Table is some settings, in the order in which to show and to set them.
type Table []Setting

// Find returns the setting of a name.
func (t Table) Find(name string) (Setting, bool) {
	i := slices.IndexFunc(t, func(s Setting) bool { return s.Name == name })
	if i < 0 {
		return Setting{}, false
	}
	return t[i], true
}

// Names lists the settings' names.
func (t Table) Names() (names []string) {
	for _, s := range t {
		names = append(names, s.Name)
	}
	return names
}

// Values spell settings by their names.
type Values map[string]string

// Set sets each setting that has a value. Its error is an [*Error].
func (t Table) Set(values Values) error {
	for _, s := range t {
		if value, given := values[s.Name]; given {
			if err := s.Set(value); err != nil {
				return Errorf(s.Name, "{"+s.Name+"}: %s", err)
			}
		}
	}
	return nil
}

// Values returns the settings that do not have their defaults.
func (t Table) Values() Values {
	values := Values{}
	for _, s := range t {
		if value := s.Get(); value != "" {
			values[s.Name] = strings.TrimPrefix(value, None)
		}
	}
	return values
}
