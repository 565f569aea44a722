package setting

import (
	"fmt"
	"regexp"
)

// An Error is a fault in one setting. Each front end spells settings in its own way.
type Error struct {
	Setting string
	words   func(spell func(name string) string) string
}

var mention = regexp.MustCompile(`\{[a-z-]+\}`)

// Errorf blames a setting. In format, a name in braces, such as {idle}, mentions a setting.
func Errorf(setting, format string, args ...any) *Error {
	return &Error{setting, func(spell func(string) string) string {
		return fmt.Sprintf(mention.ReplaceAllStringFunc(format, func(m string) string { return spell(m[1 : len(m)-1]) }), args...)
	}}
}

// Spell words the error, with each setting as spell writes it.
func (e *Error) Spell(spell func(name string) string) string { return e.words(spell) }

// Error spells settings as flags.
func (e *Error) Error() string { return e.words(func(name string) string { return "--" + name }) }
