package settings

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/latelab/latelab/policies"
)

// This file spells what the three APIs in Java have in common. Their code has
// a Kafka record named record, and its value as a JsonNode named row.

// A javaReader writes the code that reads one input's records. A null is read as "".
type javaReader struct {
	input
	row string // the value, in the stages
	// These read parts of the record, and recordKey reads a field of its key or the whole of it.
	timestamp, topic, partition, offset, headers string
	recordKey                                    func(field) string
	// keepsRecord says that the stages are given the record. If not, the parts that they use are copied into the row.
	keepsRecord bool
	// flat says that the stages are given a map of the texts that they use, in place of the row.
	flat   bool
	copied []field
}

// consumerRecordReader reads the ConsumerRecord of Kafka's own client.
func consumerRecordReader(in input, key func(field) string) *javaReader {
	return &javaReader{input: in, row: "row", recordKey: key,
		timestamp: "record.timestamp()", topic: "record.topic()", partition: "record.partition()", offset: "record.offset()", headers: "record.headers()"}
}

func jsonText(node string, f field) string {
	pointer := "/" + strings.NewReplacer("~", "~0", "/", "~1", ".", "/").Replace(f.path)
	return fmt.Sprintf(`%s.at(%s).asText("")`, node, javaString(pointer))
}

// read spells a field's text where both the record and the row are at hand.
func (r *javaReader) read(f field) string {
	switch f.part {
	case inValue:
		return jsonText("row", f)
	case inKey:
		return r.recordKey(f)
	case inHeader:
		return fmt.Sprintf(`Optional.ofNullable(%s.lastHeader(%s)).map(Header::value).map(bytes -> new String(bytes, StandardCharsets.UTF_8)).orElse("")`, r.headers, javaString(f.path))
	}
	return "String.valueOf(" + r.own(f) + ")"
}

func (r *javaReader) own(f field) string {
	return map[part]string{itsTimestamp: r.timestamp, itsTopic: r.topic, itsPartition: r.partition, itsOffset: r.offset, theClock: "System.currentTimeMillis()"}[f.part]
}

// carried spells a field's text in a stage.
func (r *javaReader) carried(f field) string {
	switch {
	case r.flat:
		r.copied = appendNew(r.copied, f)
		return "event.get(" + javaString(f.label()) + ")"
	case f.part == inValue:
		return jsonText(r.row, f)
	case r.keepsRecord:
		return r.read(f)
	}
	r.copied = appendNew(r.copied, f)
	return "row.get(" + javaString(f.label()) + ").asText()"
}

// keyText spells a key as latelab does, so that Kafka gives it the task that was simulated.
func (r *javaReader) keyText(key []field) string {
	switch parts := each(key, r.carried); len(parts) {
	case 0:
		return javaString(policies.OnlyKey)
	case 1:
		return parts[0]
	default:
		return "Stream.of(" + strings.Join(parts, ", ") + `).map(part -> part.matches("[^,\"]*") ? part : '"' + part.replace("\"", "\"\"") + '"').collect(Collectors.joining(","))`
	}
}

// keyIsNull spells whether a key is null: in a join if any of its parts is, and else if all are.
func (r *javaReader) keyIsNull(key []field, join bool) string {
	if len(key) == 1 {
		return r.carried(key[0]) + ".isEmpty()"
	}
	if join {
		return "List.of(" + strings.Join(each(key, r.carried), ", ") + `).contains("")`
	}
	return "(" + strings.Join(each(key, r.carried), " + ") + ").isEmpty()"
}

// millis spells a time in milliseconds since 1970.
func (r *javaReader) millis(at timeField) string {
	// java.time's classes are named in full, since Beam's code has Joda's too.
	const inZone = ".atZone(java.time.ZoneId.of(%s)).toInstant().toEpochMilli()"
	text, millis := r.read(at.fields[0]), ""
	switch shift := 3 - at.form.digits(); {
	case at.builtIn():
		millis = r.own(at.fields[0])
	case len(at.fields) > 1:
		return fmt.Sprintf(`java.time.LocalDateTime.parse(%s + "T" + %s)`+inZone, text, r.read(at.fields[1]), javaString(at.zoneName()))
	case at.form == LocalTime:
		return fmt.Sprintf("java.time.LocalDateTime.parse(%s.replace(' ', 'T'))"+inZone, text, javaString(at.zoneName()))
	case at.form == InstantTime:
		millis = "java.time.OffsetDateTime.parse(" + text + ".replace(' ', 'T')).toInstant().toEpochMilli()"
	case shift == 0:
		millis = "new BigDecimal(" + text + ").longValue()"
	default:
		millis = fmt.Sprintf("new BigDecimal(%s).scaleByPowerOfTen(%d).longValue()", text, shift)
	}
	if at.zone == "" {
		return millis
	}
	return fmt.Sprintf("java.time.Instant.ofEpochMilli(%s).atOffset(java.time.ZoneOffset.UTC).toLocalDateTime()"+inZone, millis, javaString(at.zone))
}

// readTime writes the statements that give a row its time, or skip it. It must be
// called after the stages are written, as it copies what they use.
func (r *javaReader) readTime(c *code, indent, value, skip string, where bool) {
	add := func(format string, args ...any) { c.add(indent+format, args...) }
	add("JsonNode row = %s;", value)
	at, unwanted := r.eventTime(), []string{"row == null"}
	if at.fields[0].part != inValue {
		unwanted = append(unwanted, "!row.isObject()")
	}
	unwanted = append(unwanted, r.missing(at)...)
	if where && r.where != "" {
		unwanted = append(unwanted, "!("+java(r.read).condition(r.where, r.Topic)+")")
	}
	sent, shifts := r.sent()
	arrival := r.arrival()
	if shifts || r.ahead > 0 {
		unwanted = append(unwanted, r.missing(arrival)...)
	}
	add("if (%s) %s;", strings.Join(unwanted, " || "), skip)
	add("long time = %s;", r.millis(at))
	if shifts || r.ahead > 0 {
		add("long arrival = %s;", r.millis(arrival))
	}
	if missing := r.missing(sent); shifts {
		shift := "time += arrival - " + r.millis(sent) + ";"
		if missing != nil {
			shift = "if (!(" + strings.Join(missing, " || ") + ")) " + shift
		}
		add("%s", shift)
	}
	if r.ahead > 0 {
		add("if (time > arrival + %s) %s;", javaLong(r.ahead.Milliseconds()), skip)
	}
	into := "((ObjectNode) row)"
	if r.flat {
		into = "event"
		add(`var event = new HashMap<>(Map.of("$time", String.valueOf(time), "$value", row.toString()));`)
	}
	for _, f := range r.copied {
		add("%s.put(%s, %s);", into, javaString(f.label()), r.read(f))
	}
}

// label names a field that has been copied.
func (f field) label() string {
	if f.part == inValue {
		return f.path
	}
	return "$" + f.name()
}

// missing lists the ways in which a record can lack a time.
func (r *javaReader) missing(at timeField) []string {
	if at.builtIn() {
		return nil
	}
	return each(at.fields, func(f field) string { return r.read(f) + ".isEmpty()" })
}

// topics spells the input's topics as arguments.
func (r *javaReader) topics() string {
	if len(r.Names) == 0 {
		return javaTopic(r.input)
	}
	return strings.Join(each(r.Names, javaString), ", ")
}

func javaTopic(in input) string { return in.camel("topic") }

func java(text func(field) string) language {
	formats := commonFormats()
	maps.Copy(formats, map[string]string{
		"null": "%s.isEmpty()", "present": "!%s.isEmpty()", "number": "Double.parseDouble(%s)", "truth": "Boolean.parseBoolean(%s)",
		"&&": "%s && %s", "||": "(%s || %s)", "!": "!(%s)", "if": "(%s ? %s : %s)", "==": "%s == %s", "!=": "%s != %s",
		"/": "((double) %s / %s)", "%": "(%s %% %s)", "abs": "Math.abs(%s)", "lower": "%s.toLowerCase(Locale.ROOT)", "upper": "%s.toUpperCase(Locale.ROOT)",
		"text==": "%s.equals(%s)", "text!=": "!%s.equals(%s)", "contains": "%s.contains(%s)", "startsWith": "%s.startsWith(%s)", "endsWith": "%s.endsWith(%s)",
	})
	for _, operator := range []string{"<", "<=", ">", ">="} {
		formats["text"+operator] = "%s.compareTo(%s) " + operator + " 0"
	}
	return language{text, javaString, formats}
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
