package span

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var durationPart = regexp.MustCompile(`^(\d{1,20}(?:\.\d{1,20})?|\.\d{1,20}) ?([a-zµ]+) ?`)

func unitLength(name string) time.Duration {
	switch name {
	case "us", "µs":
		return time.Microsecond
	case "ms":
		return time.Millisecond
	case "s":
		return time.Second
	case "m", "min":
		return time.Minute
	case "h":
		return time.Hour
	case "d":
		return Day
	case "w":
		return 7 * Day
	}
	return 0
}

// Parse reads a duration such as 0, 250ms, 1h30m, 1.5d or -12h, to the microsecond.
func Parse(s string) (time.Duration, error) {
	rest, negative := strings.CutPrefix(strings.TrimSpace(s), "-")
	if rest == "0" {
		return 0, nil
	}
	total := new(big.Rat)
	for first := true; first || rest != ""; first = false {
		part := durationPart.FindStringSubmatch(rest)
		if part != nil && part[2] == "mo" {
			return 0, fmt.Errorf("%q has no fixed length, as months differ, and only a fixed length can be used here", s)
		}
		if part == nil || unitLength(part[2]) == 0 {
			return 0, fmt.Errorf("%q is not a duration: write a number and a unit (us, ms, s, m, h, d, w), such as 250ms, 1h30m or 7d", s)
		}
		count, _ := new(big.Rat).SetString(part[1]) // the pattern admits only decimals
		total.Add(total, count.Mul(count, big.NewRat(unitLength(part[2]).Microseconds(), 1)))
		rest = rest[len(part[0]):]
	}
	if !total.IsInt() {
		return 0, fmt.Errorf("%q is finer than a microsecond, the smallest step of time here", s)
	}
	if total.Cmp(big.NewRat(math.MaxInt64/1000, 1)) > 0 {
		return 0, fmt.Errorf("%q is longer than the limit of 292 years", s)
	}
	d := Duration(total.Num().Int64())
	if negative {
		d = -d
	}
	return d, nil
}

// Compact spells d exactly, as [Parse] reads it: 0, 250ms, 1h30m, 48h, 7d.
func Compact(d time.Duration) string {
	if d = d.Truncate(time.Microsecond); d == 0 {
		return "0"
	}
	if d < 0 {
		return "-" + Compact(-d)
	}
	units := []string{"d", "h", "m", "s", "ms", "us"}
	if d < 3*Day {
		units = units[1:]
	}
	var b strings.Builder
	for _, name := range units {
		if unit := unitLength(name); d >= unit {
			fmt.Fprintf(&b, "%d%s", d/unit, name)
			d %= unit
		}
	}
	return b.String()
}

// Words spells d for a reader, to three figures: 0, 250 ms, 15 min, 1.5 h, 48 h, 7 d.
func Words(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	if d < 0 {
		return "-" + Words(d.Abs())
	}
	name := "µs"
	switch {
	case d >= 3*Day:
		name = "d"
	case d >= time.Hour:
		name = "h"
	case d >= 2*time.Minute || d == time.Minute:
		name = "min"
	case d >= time.Second:
		name = "s"
	case d >= time.Millisecond:
		name = "ms"
	}
	count := float64(d) / float64(unitLength(name))
	scale := math.Pow10(max(0, 2-int(math.Floor(math.Log10(count)))))
	return strconv.FormatFloat(math.Round(count*scale)/scale, 'f', -1, 64) + " " + name
}

// SecondsWords is [Words] for a count of seconds.
func SecondsWords(s float64) string { return Words(FromSeconds(s)) }

// Flag is a duration as a command-line flag: cmd.Flags().Var((*span.Flag)(&d), …).
type Flag time.Duration

// Set reads the flag's value, which may not be negative.
func (f *Flag) Set(s string) error {
	d, err := Parse(s)
	if err == nil && d < 0 {
		err = fmt.Errorf("%q is negative: give 0 or more", s)
	}
	*f = Flag(d)
	return err
}

func (f *Flag) String() string { return Compact(time.Duration(*f)) }

// Type names the value in --help.
func (f *Flag) Type() string { return "duration" }

// ParseSeconds reads a duration as a [Flag] does, and gives it in seconds.
func ParseSeconds(s string) (float64, error) {
	var d Flag
	err := d.Set(s)
	return float64(time.Duration(d).Microseconds()) / 1e6, err
}
