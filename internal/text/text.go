// Package text keeps users' text harmless in spreadsheets and terminals, and
// spells counts, shares and suggestions for messages.
package text

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Cell returns s as a CSV cell that a spreadsheet shows as text: whatever it
// would take for a formula gets a leading apostrophe. [Uncell] undoes it.
func Cell(s string) string {
	if formulaLike(s) {
		return "'" + s
	}
	return s
}

// Uncell returns the text that [Cell] was given.
func Uncell(s string) string {
	if strings.HasPrefix(s, "'") && formulaLike(s) {
		return s[1:]
	}
	return s
}

func formulaLike(s string) bool {
	if s == "" || s[0] > '@' {
		return false
	}
	s = strings.TrimLeft(s, "' ")
	if s == "" || !strings.Contains("=+-@\t\r\n", s[:1]) {
		return false
	}
	_, err := strconv.ParseFloat(s, 64)
	return err != nil || strings.Trim(s, "0123456789+-.eE") != ""
}

// Plain returns s on one line, with control characters, direction marks and
// broken UTF-8 written as escapes, so that it cannot steer a terminal.
func Plain(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError && size == 1 {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// Lines is [Plain] for a message of several lines.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Plain(line)
	}
	return strings.Join(lines, "\n")
}

// Count spells n with thousands separators: 1,067,371.
func Count[N ~int | ~int32 | ~int64](n N) string { return grouped(strconv.FormatInt(int64(n), 10)) }

// Plural spells a count with its noun: 1 row, 2,000 rows, 3 entities.
func Plural[N ~int | ~int32 | ~int64](n N, noun string) string {
	return Count(n) + " " + Noun(n, noun)
}

// Noun is [Plural] without the count.
func Noun[N ~int | ~int32 | ~int64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "y") && !strings.HasSuffix(noun, "ay") && !strings.HasSuffix(noun, "ey"):
		noun = noun[:len(noun)-1] + "ies"
	case strings.HasSuffix(noun, "ch") || strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return noun
}

// Percent spells a share to three figures, and never rounds up to 100%.
func Percent(share float64) string {
	if share == 0 || math.IsNaN(share) || math.IsInf(share, 0) {
		return fmt.Sprint(share) + "%"
	}
	decimals := max(0, 2-int(math.Floor(math.Log10(math.Abs(100*share)))))
	for {
		scale := math.Pow10(decimals)
		rounded := math.Round(100*share*scale) / scale
		if rounded != 100 || share >= 1 || decimals > 8 {
			return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
		}
		decimals++
	}
}

// ParseShare reads a share from 0 to 1, written as 0.05 or as 5%.
func ParseShare(s string) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(s), "%")
	if number = strings.TrimSpace(number); percent {
		number += "e-2"
	}
	share, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(share) || share < 0 || share > 1 {
		return 0, fmt.Errorf("%q is not a share: write 0 to 1, such as 0.05, or a percentage, such as 5%%", s)
	}
	return share, nil
}

// List joins names for a sentence, "a, b and c", and cuts a long list short.
func List(names []string, conjunction string) string {
	names = Few(names, 20)
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
}

// Few returns the first of some names, and then "3 more" for any others.
func Few(names []string, most int) []string {
	if len(names) <= most+1 {
		return names
	}
	return append(names[:most:most], Count(len(names)-most)+" more")
}

// Suggest ends a message about an unknown name: it asks whether the nearest
// known one was meant, and where none is near it lists them as well.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return "there are none to choose from"
	}
	for _, k := range known {
		if strings.HasSuffix(k, "."+name) { // the same field, nested
			return fmt.Sprintf("did you mean %q?", k)
		}
	}
	nearest, least := Nearest(name, known)
	if least <= max(2, len(name)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("the nearest is %q; choose from %s", nearest, List(known, "or"))
}

// Nearest returns the first of the known names that takes the fewest edits to make from name, whatever their case.
func Nearest(name string, known []string) (nearest string, edits int) {
	const longest = 200 // keeps the edit distance cheap
	fold := func(s string) string { return strings.ToLower(s[:min(len(s), longest)]) }
	edits = math.MaxInt
	for _, k := range known {
		if d := levenshtein.ComputeDistance(fold(name), fold(k)); d < edits {
			nearest, edits = k, d
		}
	}
	return nearest, edits
}

// ParseLimit is [ParseShare] for a limit. It refuses a bare 1, which would pass everything.
func ParseLimit(s string) (float64, error) {
	share, err := ParseShare(s)
	if err == nil && share == 1 && !strings.Contains(s, "%") {
		return 0, errors.New("1 would allow everything. Is 1% meant? Write 1%, or 100%")
	}
	return share, err
}
