package cell

import (
	"bytes"
	"strings"
	"time"
)

// spelling gathers the parts of a time in whatever order they come.
type spelling struct {
	civil
	numbers  [3]int // the date's numbers, as written
	widths   [3]int
	count    int
	dashed   bool
	hasClock bool
	hasShift bool // a numeric offset, which overrules any zone name
	half     byte // 'a' or 'p'
	oddZone  bool
	zone     *time.Location // one that is named in full
}

// spelledTime reads any spelling made of a date's numbers, a month's name, a
// clock and a zone, with the punctuation and small words that go between.
func spelledTime(b []byte, order Order) (Stamp, error) {
	if len(b) > 100 {
		return Stamp{}, ErrTime
	}
	if digits(b) == len(b) {
		return compactTime(b)
	}
	var s spelling
	b = narrow(b)
	for len(b) > 0 {
		var ok bool
		switch c := b[0]; {
		case s.hasClock && zoneNameLength(b) > 0:
			n := zoneNameLength(b)
			s.zone = namedZone(bytes.Trim(b[:n], "[]()"))
			b, ok, s.oddZone = b[n:], true, s.zone == nil
		case c-'0' <= 9:
			b, ok = s.number(b)
		case c|0x20-'a' < 26:
			b, ok = s.word(b)
		default:
			b, ok = s.mark(b)
		}
		if !ok {
			return Stamp{}, ErrTime
		}
	}
	if s.half != 0 {
		if !s.hasClock || s.hour > 12 && s.half == 'a' {
			return Stamp{}, ErrTime
		}
		if s.hour %= 12; s.half == 'p' {
			s.hour += 12
		}
	}
	shows, err := s.date(order)
	if err != nil {
		return Stamp{}, err
	}
	if s.oddZone && !s.hasShift {
		return Stamp{}, ErrZoneName
	}
	t, err := s.stamp()
	if t.Shows = shows; s.zone != nil && !t.Zoned && err == nil {
		instant, sure := (&Clock{Zone: s.zone}).Instant(t.Micros)
		t.Micros, t.Zoned, t.Offset, t.Unsure = instant, true, instant != t.Micros, !sure
	}
	return t, err
}

func (s *spelling) dateIsWhole() bool { return s.count == 3 || s.count == 2 && s.month != 0 }

func (s *spelling) number(b []byte) ([]byte, bool) {
	n := digits(b)
	rest := b[n:]
	switch {
	case !s.hasClock && n <= 2 && len(rest) > 0 && (rest[0] == ':' || s.dateIsWhole() && rest[0] == '.'):
		return s.clock(b, n)
	case !s.hasClock && s.dateIsWhole() && (n == 6 || n == 4):
		s.hasClock = true
		s.compactClock(b[:n])
		return s.fraction(rest), true
	case !s.hasClock && s.dateIsWhole() && n <= 2 && len(rest) > 0: // 6 PM
		s.hasClock, s.hour = true, atoi(b[:n])
		next := bytes.TrimLeft(rest, " ")
		return rest, len(next) > 0 && (next[0]|0x20 == 'a' || next[0]|0x20 == 'p')
	case s.count == 0 && n == 8:
		s.numbers, s.widths, s.count = [3]int{atoi(b[:4]), pair(b[4:]), pair(b[6:])}, [3]int{4, 2, 2}, 3
		return rest, len(rest) > 0 && strings.IndexByte("T _-", rest[0]) >= 0
	case s.dateIsWhole() || n > 4 || n == 3:
		return nil, false
	}
	s.numbers[s.count], s.widths[s.count] = atoi(b[:n]), n
	s.count++
	if s.dateIsWhole() && len(rest) > 0 && rest[0] == ':' { // 28/Mar/2026:18:08:23
		rest = rest[1:]
	}
	return rest, true
}

// clock reads h:mm, h:mm:ss or h:mm:ss.fff, where the hour has n digits.
func (s *spelling) clock(b []byte, n int) ([]byte, bool) {
	s.hasClock, s.hour = true, atoi(b[:n])
	colon := b[n]
	b = b[n+1:]
	if digits(b) != 2 {
		return nil, false
	}
	s.minute, b = pair(b), b[2:]
	if len(b) == 0 || b[0] != colon {
		return b, true
	}
	if digits(b[1:]) != 2 {
		return nil, false
	}
	s.second = pair(b[1:])
	return s.fraction(b[3:]), true
}

func (s *spelling) fraction(b []byte) []byte {
	if len(b) < 2 || b[0] != '.' && b[0] != ',' || b[1]-'0' > 9 {
		return b
	}
	n := digits(b[1:])
	s.micro = int(billionths(b[1:1+n]) / 1000)
	return b[1+n:]
}

func (s *spelling) mark(b []byte) ([]byte, bool) {
	switch c := b[0]; {
	case (c == '+' || c == '-') && s.hasClock && (s.dateIsWhole() || s.month != 0):
		if s.hasShift { // Go repeats the offset where a zone has no name
			east, rest, ok := offset(b)
			return rest, ok && east == s.offset
		}
		s.offset, b, s.hasShift = offset(b)
		s.zoned = true
		return b, s.hasShift
	case (c == '(' || c == '[') && s.hasShift: // the zone's name, after its offset
		return nil, b[len(b)-1] == ')' || b[len(b)-1] == ']'
	case c == '-':
		s.dashed = true
		return b[1:], true
	case c == ' ' || c == '/' || c == '.' || c == ',' || c == '_' || c == '@':
		return b[1:], true
	}
	for _, filler := range [...]string{"\u00a0", "\u202f", "年", "月", "日", "년", "월", "일"} {
		if rest, ok := bytes.CutPrefix(b, []byte(filler)); ok {
			return rest, true
		}
	}
	return nil, false
}

func (s *spelling) word(b []byte) ([]byte, bool) {
	var buf [12]byte
	n := 0
	for ; n < len(b) && b[n]|0x20-'a' < 26; n++ {
		if n == len(buf) {
			return nil, false
		}
		buf[n] = b[n] | 0x20
	}
	word, rest := view(buf[:n]), b[n:]
	switch word {
	case "t", "at", "of", "st", "nd", "rd", "th":
		return rest, true
	case "am", "pm":
		s.half = word[0]
		return rest, true
	case "a", "p":
		s.half = word[0]
		return rest[min(2, len(rest)):], len(rest) >= 2 && rest[0] == '.' && rest[1]|0x20 == 'm'
	}
	if month := named(word, "january february march april may june july august september october november december"); month > 0 {
		first := s.month == 0
		s.month = month
		return rest, first
	}
	if named(word, "monday tuesday wednesday thursday friday saturday sunday") > 0 {
		return rest, true
	}
	if east, known := zoneOffset(word); !known {
		s.oddZone = true
	} else if !s.hasShift {
		s.offset, s.zoned = east, true
	}
	return rest, s.hasClock
}

// named gives the position, from 1, of the name that word is short for.
func named(word, names string) int {
	position := 0
	for name := range strings.SplitSeq(names, " ") {
		if position++; len(word) >= 3 && strings.HasPrefix(name, word) {
			return position
		}
	}
	return 0
}

// zoneOffset knows the abbreviations with one common meaning. CST, IST and
// BST each have several.
func zoneOffset(name string) (east int, known bool) {
	const hour = 3600
	switch name {
	case "z", "utc", "ut", "gmt", "wet":
		return 0, true
	case "cet", "west":
		return 1 * hour, true
	case "cest", "eet":
		return 2 * hour, true
	case "eest":
		return 3 * hour, true
	case "jst", "kst":
		return 9 * hour, true
	case "aest":
		return 10 * hour, true
	case "aedt":
		return 11 * hour, true
	case "edt":
		return -4 * hour, true
	case "est", "cdt":
		return -5 * hour, true
	case "mdt":
		return -6 * hour, true
	case "mst", "pdt":
		return -7 * hour, true
	case "pst":
		return -8 * hour, true
	}
	return 0, false
}

// date settles which number is the year, the month and the day.
func (s *spelling) date(order Order) (shows Order, err error) {
	n, w := s.numbers, s.widths
	switch {
	case !s.dateIsWhole() || s.month != 0 && s.count != 2:
		return 0, ErrTime
	case s.month != 0 && w[0] == 4:
		s.year, s.day = n[0], n[1]
	case s.month != 0:
		s.day, s.year = n[0], fullYear(n[1], w[1])
	case w[0] == 4 || order == YearFirst:
		s.year, s.month, s.day = fullYear(n[0], w[0]), n[1], n[2]
	case w[2] == 1 || w[1] == 4:
		return 0, ErrTime
	default:
		// 26-03-28 is as often year first as day first, so it shows nothing.
		open := s.dashed && w[2] == 2
		switch {
		case open:
		case n[0] > 12:
			shows = DayFirst
		case n[1] > 12:
			shows = MonthFirst
		}
		if order == AnyOrder {
			if order = shows; order == AnyOrder && (open || n[0] != n[1]) {
				return 0, ErrDateOrder
			}
		}
		s.day, s.month, s.year = n[0], n[1], fullYear(n[2], w[2])
		if order == MonthFirst {
			s.day, s.month = s.month, s.day
		}
	}
	return shows, nil
}

// fullYear puts a two-digit year between 1969 and 2068, as POSIX does.
func fullYear(year, width int) int {
	switch {
	case width == 4:
		return year
	case width == 1:
		return 0
	case year >= 69:
		return 1900 + year
	}
	return 2000 + year
}
