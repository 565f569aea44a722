package source

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/latelab/latelab/lab/eventlog/internal/cell"
)

// openCells fills c with the fields that a step wants from inside cells, and
// adds any others to spare.
func openCells(c *Chunk, s *step, first, last *Vector, rows int, spare *fieldSet) {
	scanner := jsonScanner{columns: c.own, spare: spare, watchful: spare != nil, data: c.text[:0]}
	c.reserve(rows)
	for row := range rows {
		start := len(scanner.data)
		if s.view.Way == InHeaders {
			scanner.data = appendHeaders(scanner.data, first.textAt(row), last.textAt(row), len(s.view.From) == 2, s.view.From[0].Name)
		} else {
			b := first.textAt(row)
			if scanner.data = appendObject(scanner.data, b); len(scanner.data) == start && s.root.needed {
				if fault := unopened(s.view.From[0].Name, b); fault != "" {
					c.breakRow(b, fault)
				}
			}
		}
		if end := len(scanner.data); end > start {
			switch fault := scanner.record(start, end, s.root, row); {
			case fault == "":
			case s.root.needed:
				c.breakRow(scanner.data[start:end], inColumn(s.view.From[0].Name, fault))
			default:
				scanner.clearRow() // a cell that is only carried gives all of its fields or none
			}
		}
		c.endReserved(0)
	}
	c.text = scanner.data
	c.show(scanner.data)
}

func inColumn(name, fault string) string { return fmt.Sprintf("in column %q, %s", name, fault) }

var payloadName = regexp.MustCompile(`(?i)(^|\.)(payload|value|data|body|column_\d+)$`)

// unopened says what is wrong with a cell that holds no JSON object, if it is a message and no tombstone.
func unopened(column string, b []byte) (fault string) {
	switch {
	case cell.Null(cell.Trim(b)) || !payloadName.MatchString(column):
		return ""
	case bytes.HasPrefix(b, []byte(kplStart)), bytes.HasPrefix(b, []byte(kplMagic)):
		return inColumn(column, "it is an aggregate of the Kinesis Producer Library, which is unpacked only if it is whole, and in an answer of GetRecords")
	}
	return inColumn(column, "it is not a JSON object, so its fields cannot be read")
}

// appendObject appends the JSON object that a cell holds, whole or not, or
// nothing if it holds none. The object may be in base64, as Kinesis and Pub/Sub have it, and
// may follow the number of a schema, as Confluent's serializers write it.
func appendObject(dst, b []byte) []byte {
	start := len(dst)
	b = bytes.TrimLeft(b, " \t\r\n")
	if len(b) >= 4 && (b[0] == 'e' || b[0] == 'A') { // as { and a zero byte begin in base64
		alphabet := base64.RawStdEncoding
		if bytes.IndexByte(b, '-') >= 0 || bytes.IndexByte(b, '_') >= 0 {
			alphabet = base64.RawURLEncoding
		}
		dst, _ = alphabet.AppendDecode(dst, bytes.TrimRight(b, "=")) // what comes before a fault is a cut-off object
		b = dst[start:]
	}
	const schemaMark = 5 // a zero, then four bytes
	if len(b) > schemaMark && b[0] == 0 {
		b = b[schemaMark:]
	}
	if !startsObject(b) {
		return dst[:start]
	}
	return append(dst[:start], b...)
}

// startsObject tells a JSON object, even one that is cut off, from other text in braces.
func startsObject(b []byte) bool {
	if len(b) == 0 || b[0] != '{' {
		return false
	}
	at := skipSpace(b, 1)
	return at == len(b) || b[at] == '"' || b[at] == '}'
}

// joinTimes fills c's one column with each date, a space and its time of day.
func joinTimes(c *Chunk, dates, clocks *Vector, rows, clockDigits int) {
	v := &c.own[0]
	c.Len = rows
	var date, clock []byte
	for row := range rows {
		date, clock = appendPart(date[:0], dates, row), appendPart(clock[:0], clocks, row)
		if cell.Null(date) || cell.Null(clock) {
			v.addSpan(0, 0, Null)
			continue
		}
		start := len(v.Data)
		v.Data = append(append(v.Data, withoutMidnight(date)...), ' ')
		if digits := bytes.TrimSuffix(clock, []byte(".0")); isDigits(digits) && clockDigits > 0 {
			v.Data, clock = append(v.Data, "000000"[:max(0, clockDigits-len(digits))]...), digits
		}
		v.Data = append(v.Data, clock...)
		v.addSpan(start, len(v.Data), Given)
	}
	c.show(v.Data)
}

// joinSeconds fills c's one column with the instants that whole seconds and their nanoseconds make.
func joinSeconds(c *Chunk, name string, seconds, nanos *Vector, rows int) {
	v := &c.own[0]
	var b []byte
	for row := range rows {
		t, mark := int64(0), Null
		if b = appendPart(b[:0], seconds, row); len(b) > 0 {
			whole, err := strconv.ParseInt(string(b), 10, 40) // so that microseconds fit
			n := len(b)
			b = appendPart(append(b, " 0"...), nanos, row) // protobuf leaves a zero out
			part, errPart := strconv.ParseUint(string(b[n+1:]), 10, 32)
			if t, mark = whole*1e6+int64(part/1e3), Given; err != nil || errPart != nil || part >= 1e9 {
				c.breakRow(b, inColumn(name, "these are not seconds and nanoseconds"))
			}
		}
		v.Ints, v.Marks = append(v.Ints, t), append(v.Marks, mark)
		c.Len++
	}
	c.Columns[0] = Vector{Form: Instant, Ints: v.Ints, Marks: v.Marks}
}

func appendPart(dst []byte, v *Vector, row int) []byte {
	if v, i := v.At(row); v != nil {
		return cell.Trim(v.AppendText(dst, i))
	}
	return dst
}

func isDigits(b []byte) bool {
	return len(b) > 0 && !slices.ContainsFunc(b, func(c byte) bool { return c-'0' > 9 })
}

// withoutMidnight takes off a date the time that pandas and spreadsheets give it.
func withoutMidnight(date []byte) []byte {
	for _, midnight := range [...]string{"T00:00:00", " 00:00:00", "T00:00:00Z", "T00:00:00.000", "T00:00:00.000Z"} {
		if day, ok := bytes.CutSuffix(date, []byte(midnight)); ok {
			return day
		}
	}
	return date
}

// nameTimestampTypes fills c's one column with the names of Kafka's TimestampType.
func nameTimestampTypes(c *Chunk, numbers *Vector, rows int) {
	v := &c.own[0]
	c.Len = rows
	var number []byte
	for row := range rows {
		switch number = appendPart(number[:0], numbers, row); string(number) {
		case "0":
			v.addBytes([]byte(createTime), Given)
		case "1":
			v.addBytes([]byte(logAppendTime), Given)
		default:
			v.addSpan(0, 0, Null)
		}
	}
	c.show(v.Data)
}
