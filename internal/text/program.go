package text

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Any word of a user's shell command may be a password, and none can be told
// from the others. So only the name of its program is ever stored or shown.

var (
	shellToken = regexp.MustCompile(`(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s;&|'"\\])+|[;&|\n]`)
	assignment = regexp.MustCompile(`^\w+=`)
	plainName  = regexp.MustCompile(`^[\w.+-]+$`)
	unquote    = strings.NewReplacer(`'`, "", `"`, "")
	scorerFlag = regexp.MustCompile(` --scorer ((?:'[^']*'|\\.|[^\s'\\])+)`)
)

// Program returns what may be shown of a shell command: its program's name, and "…" if there is more.
func Program(command string) string {
	words := shellToken.FindAllString(command, -1)
	for _, word := range words {
		if assignment.MatchString(word) {
			if strings.ContainsAny(word, "(`{") { // the next word may be part of its value
				break
			}
			continue
		}
		word = unquote.Replace(word)
		name := word[strings.LastIndexAny(word, `/\`)+1:]
		switch {
		case !plainName.MatchString(name) || strings.Contains(word, "://"):
			return "…"
		case len(words) == 1:
			return name
		}
		return name + " …"
	}
	return "…"
}

// WithoutScorer cuts the --scorer of a stored command line down to its [Program].
func WithoutScorer(commandLine string) string {
	return scorerFlag.ReplaceAllStringFunc(commandLine, func(flag string) string {
		word := strings.TrimPrefix(flag, " --scorer ")
		return " --scorer " + ShellWord(Program(strings.ReplaceAll(strings.Trim(word, "'"), `'\''`, "'")))
	})
}

// WithoutArguments blanks the values of a shell command in what that command printed,
// as a usage message or a failed login repeats them. The names of programs, flags and files stay.
func WithoutArguments(printed, command string) string {
	const shortest = 4 // shorter ones are counts and the like, and would be found everywhere
	var values []string
	program := ""
	for _, word := range shellToken.FindAllString(command, -1) {
		word = unquote.Replace(word)
		_, missing := os.Stat(word)
		switch _, value, paired := strings.Cut(word, "="); {
		case strings.Contains(";&|\n", word):
			program = ""
		case program == "" && !assignment.MatchString(word) && !strings.Contains(word, "://"):
			program = word
		case missing == nil, program == "echo", program == "printf":
		case strings.HasPrefix(word, "--"):
			values = append(values, value)
		case strings.HasPrefix(word, "-") && len(word) > 1:
			values = append(values, word[2:], value)
		case paired:
			values = append(values, word, value)
		default:
			values = append(values, word)
		}
	}
	for _, value := range values {
		if !strings.Contains(value, " ") { // the parts of an address
			values = append(values, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(":@?&=;,", r) })...)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, value := range values {
		if len(value) >= shortest {
			printed = strings.ReplaceAll(printed, value, "…")
		}
	}
	return printed
}
