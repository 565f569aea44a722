package settings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// This file spells what Flink SQL and Spark have in common. Both declare each
// field of the value as text, which takes any JSON value whether or not it is quoted.

// An sqlReader gathers what the code reads of one input's records.
type sqlReader struct {
	input
	quote func(string) string
	place func(field) string // a field, as the record has it
	used  []field
	named []field // those that the stages need as columns
}

// text spells a field, with the empty text as a null.
func (r *sqlReader) text(f field) string { return "NULLIF(" + r.raw(f) + ", '')" }

func (r *sqlReader) raw(f field) string {
	r.used = appendNew(r.used, f)
	return r.place(f)
}

// column returns the name under which the stages find a field.
func (r *sqlReader) column(f field) string {
	r.used, r.named = appendNew(r.used, f), appendNew(r.named, f)
	if f.part == inValue && len(f.steps()) > 1 { // apart from any field with underscores in its name
		return strings.Join(f.steps(), "__")
	}
	return f.name()
}

func (r *sqlReader) quotedColumn(f field) string { return backticks(r.column(f)) }

// timeText spells a time that is written out.
func (r *sqlReader) timeText(at timeField) string {
	return strings.Join(each(at.fields, r.text), " || ' ' || ")
}

// count spells a time that is a count, as a whole number of a unit with so many decimal places of a second.
func (r *sqlReader) count(at timeField, digits int) string {
	count := "CAST(" + r.text(at.fields[0]) + " AS DECIMAL(28, 7))"
	if more := digits - at.form.digits(); more > 0 {
		count += " * 1" + strings.Repeat("0", more)
	} else if more < 0 {
		count += " / 1" + strings.Repeat("0", -more)
	}
	return "CAST(" + count + " AS BIGINT)"
}

// guarded spells the event time, and the conditions on which a record is read at all.
// since spells a time as a count of some unit since 1970.
func (r *sqlReader) guarded(since func(timeField) string, unit time.Duration) (eventTime string, conditions []string) {
	if r.where != "" {
		conditions = append(conditions, r.language().condition(r.where, r.Topic))
	}
	eventTime = since(r.eventTime())
	if sent, shifts := r.sent(); shifts {
		eventTime = fmt.Sprintf("%s + COALESCE(%s - %s, 0)", eventTime, since(r.arrival()), since(sent))
	}
	if r.ahead > 0 {
		conditions = append(conditions, fmt.Sprintf("%s <= %s + %d", eventTime, since(r.arrival()), r.ahead/unit))
	}
	return eventTime, conditions
}

func (r *sqlReader) language() language {
	formats := commonFormats()
	maps.Copy(formats, map[string]string{
		"null": "%s IS NULL", "present": "%s IS NOT NULL", "number": "CAST(%s AS DOUBLE)", "truth": "CAST(%s AS BOOLEAN)",
		"&&": "%s AND %s", "||": "(%s OR %s)", "!": "NOT (%s)", "if": "CASE WHEN %s THEN %s ELSE %s END", "==": "%s = %s", "!=": "%s <> %s",
		"/": "(CAST(%s AS DOUBLE) / %s)", "%": "(%[1]s - %[2]s * CAST(%[1]s / %[2]s AS BIGINT))", "abs": "ABS(%s)", "lower": "LOWER(%s)", "upper": "UPPER(%s)",
		"contains": "POSITION(%[2]s IN %[1]s) > 0", "startsWith": "POSITION(%[2]s IN %[1]s) = 1", "endsWith": "RIGHT(%[1]s, CHAR_LENGTH(%[2]s)) = %[2]s",
	})
	for _, operator := range []string{"==", "!=", "<", "<=", ">", ">="} {
		formats["text"+operator] = formats[operator]
	}
	return language{r.text, r.quote, formats}
}

// schema declares the fields of the value that have been used. nested is the format of a type with fields.
func (r *sqlReader) schema(nested string) []string {
	var paths [][]string
	for _, f := range r.used {
		if f.part == inValue {
			paths = append(paths, f.steps())
		}
	}
	return declare(paths, nested)
}

func declare(paths [][]string, nested string) (fields []string) {
	var names []string
	inner := map[string][][]string{}
	for _, path := range paths {
		if names = appendNew(names, path[0]); len(path) > 1 {
			inner[path[0]] = append(inner[path[0]], path[1:])
		}
	}
	return each(names, func(name string) string {
		if inner[name] == nil {
			return backticks(name) + " STRING"
		}
		return backticks(name) + " " + fmt.Sprintf(nested, strings.Join(declare(inner[name], nested), ", "))
	})
}

func (r *sqlReader) uses(p part) bool {
	return slices.ContainsFunc(r.used, func(f field) bool { return f.part == p })
}

// rowTime names the column that has the watermark, apart from any of the log's.
func (j job) rowTime() string {
	name := "row_time"
	for _, in := range j.inputs {
		columns := slices.Concat(slices.Collect(maps.Keys(in.Numbers)), in.EventTime.Names, slices.Concat(in.Keys...))
		for slices.ContainsFunc(in.fields(columns), func(f field) bool { return strings.EqualFold(f.steps()[0], name) }) {
			name += "_"
		}
	}
	return name
}

// joinConditions spells when the tables l and r match. The empty text is a null, which matches nothing.
func joinConditions(j job, left, right *sqlReader, interval func(time.Duration) string) (conditions []string) {
	for i, f := range left.key() {
		conditions = append(conditions, fmt.Sprintf("NULLIF(l.%s, '') = r.%s", left.quotedColumn(f), right.quotedColumn(right.key()[i])))
	}
	bound := func(d time.Duration) string {
		if d < 0 {
			return "l." + j.rowTime() + " - " + interval(-d)
		}
		return "l." + j.rowTime() + " + " + interval(d)
	}
	return append(conditions, "r."+j.rowTime()+" >= "+bound(j.Join.Lower), "r."+j.rowTime()+" <= "+bound(j.Join.Upper))
}

// dedupFields returns those of a deduplication's id, apart from the event time.
func (in input) dedupFields() []field {
	return in.fields(slices.DeleteFunc(slices.Clone(in.Dedup), func(column string) bool { return column == strings.Join(in.EventTime.Names, "+") }))
}

// aggregates spells what each window gives.
func aggregates(j job, r *sqlReader) []string {
	if j.Value == "" {
		return []string{"COUNT(*) AS events"}
	}
	return []string{"COUNT(*) AS events", "SUM(CAST(NULLIF(" + r.quotedColumn(r.field(r.spell(j.Value))) + ", '') AS DOUBLE)) AS total"}
}

func backticks(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func dotted(f field) string { return strings.Join(each(f.steps(), backticks), ".") }
