package settings

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
)

// This file spells what the three APIs in Java have in common.

// A javaRow is how Java code reads the fields of a variable named row.
type javaRow struct {
	dialect
	// Each is a format that takes a column's quoted name.
	text, whole, fraction, instantTime, localTime string
}

func flinkRow() javaRow {
	return javaRow{
		dialect:     dialect{"//", javaString, "an Instant", "a LocalDateTime"},
		text:        "String.valueOf(row.getField(%s))",
		whole:       "row.<Number>getFieldAs(%s).longValue()",
		fraction:    "row.<Number>getFieldAs(%s).doubleValue()",
		instantTime: "row.<Instant>getFieldAs(%s)",
		localTime:   "row.<LocalDateTime>getFieldAs(%s)",
	}
}

// jsonRow names java.time's classes in full, since Beam's code has Joda's too.
func jsonRow() javaRow {
	return javaRow{
		dialect:     dialect{"//", javaString, "ISO 8601 text with an offset", "ISO 8601 text with no offset"},
		text:        "row.get(%s).asText()",
		whole:       "row.get(%s).asLong()",
		fraction:    "row.get(%s).asDouble()",
		instantTime: "java.time.OffsetDateTime.parse(row.get(%s).asText().replace(' ', 'T')).toInstant()",
		localTime:   "java.time.LocalDateTime.parse(row.get(%s).asText().replace(' ', 'T'))",
	}
}

func (r javaRow) textOf(column string) string { return fmt.Sprintf(r.text, javaString(column)) }

// millis spells the row's event time in milliseconds since 1970.
func (r javaRow) millis(at TimeColumn) string {
	field := func(format string) string { return fmt.Sprintf(format, javaString(at.name())) }
	inZone := fmt.Sprintf(".atZone(java.time.ZoneId.of(%s)).toInstant().toEpochMilli()", javaString(at.zone()))
	switch {
	case at.split():
		return fmt.Sprintf(`java.time.LocalDateTime.parse(%s + "T" + %s)%s`, field(r.text), r.textOf(at.Names[1]), inZone)
	case at.Form == LocalTime:
		return field(r.localTime) + inZone
	case at.Form == EpochSeconds: // 1.001 × 1000 falls short of 1001 in a double
		return fmt.Sprintf("Math.round(%s * 1e6) / 1000", field(r.fraction))
	case at.Form == EpochMillis:
		return field(r.whole)
	case at.Form == EpochMicros:
		return field(r.whole) + " / 1000"
	case at.Form == EpochNanos:
		return field(r.whole) + " / 1_000_000"
	}
	return field(r.instantTime) + ".toEpochMilli()"
}

// javaString quotes s. Java reads \u escapes before all else, even in a comment,
// so a line break must be given in octal.
func javaString(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r <= unicode.MaxLatin1:
			fmt.Fprintf(&b, `\%03o`, r)
		default:
			for _, unit := range utf16.Encode([]rune{r}) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		}
	}
	return `"` + b.String() + `"`
}

func javaLong(n int64) string {
	if n < math.MinInt32 || n > math.MaxInt32 {
		return strconv.FormatInt(n, 10) + "L"
	}
	return strconv.FormatInt(n, 10)
}

func javaDuration(d time.Duration) string {
	if d == 0 {
		return "Duration.ZERO"
	}
	n, unit := wholeUnits(d)
	return fmt.Sprintf("Duration.of%s(%s)", unit, javaLong(n))
}

func jodaDuration(d time.Duration) string {
	n, unit := wholeUnits(d)
	switch {
	case d == 0:
		return "Duration.ZERO"
	case unit == "Millis":
		return fmt.Sprintf("Duration.millis(%s)", javaLong(n))
	}
	return fmt.Sprintf("Duration.standard%s(%s)", unit, javaLong(n))
}
