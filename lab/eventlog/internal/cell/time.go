package cell

import (
	"bytes"
	"encoding/json"
	"errors"
)

// An Order says how to read a date whose year does not come first in full.
type Order uint8

// The orders. With AnyOrder a date must speak for itself.
const (
	AnyOrder Order = iota
	DayFirst
	MonthFirst
	YearFirst
)

// Errors of Time.
var (
	ErrTime      = errors.New("is not a date or time")
	ErrCalendar  = errors.New("is not on the calendar")
	ErrZoneName  = errors.New("has a zone name that is unknown or means several zones")
	ErrDateOrder = errors.New("could be day first or month first")
)

// A Stamp is a time as it was written.
type Stamp struct {
	Micros int64 // since the Unix epoch; a wall-clock reading unless Zoned
	Zoned  bool
	Offset bool  // its zone is not UTC
	Unsure bool  // a clock change in its named zone repeats or skips it
	Shows  Order // the only order in which the date makes sense, if it has one
}

// Time reads a date, with or without a time of day and a zone. Digits past
// the microsecond are dropped.
func Time(b []byte, order Order) (Stamp, error) {
	if t, ok := new(ISOReader).Read(b); ok {
		return t, nil
	}
	if len(b) > 6 && b[0] == '[' && bytes.IndexByte(b, ',') > 0 && len(bytes.Trim(b, "[], 0123456789")) == 0 {
		return listedTime(b)
	}
	return spelledTime(b, order)
}

// listedTime reads Java's LocalDateTime as Jackson writes it: [2026,3,28,18,8,23,250000000],
// less the seconds and nanoseconds if they are 0. A LocalDate has only three numbers.
func listedTime(b []byte) (Stamp, error) {
	var n []int
	if json.Unmarshal(b, &n) != nil || len(n) < 3 || len(n) == 4 || len(n) > 7 || n[0] < 1000 || n[0] > 9999 {
		return Stamp{}, ErrTime
	}
	if n = append(n, 0, 0, 0, 0); n[6] >= 1e9 {
		return Stamp{}, ErrTime
	}
	c := civil{year: n[0], month: n[1], day: n[2], hour: n[3], minute: n[4], second: n[5], micro: n[6] / 1000}
	return c.stamp()
}

// pair reads two digits, or gives -1.
func pair(b []byte) int {
	tens, ones := b[0]-'0', b[1]-'0'
	if tens > 9 || ones > 9 {
		return -1
	}
	return int(tens)*10 + int(ones)
}

// offset reads +1, +01, +0100 or +01:00 as seconds east of Greenwich.
func offset(b []byte) (east int, rest []byte, ok bool) {
	if len(b) < 2 || b[0] != '+' && b[0] != '-' {
		return 0, b, false
	}
	n := digits(b[1:])
	hours, minutes, rest := 0, 0, b[1+n:]
	switch n {
	case 1, 2:
		hours = atoi(b[1 : 1+n])
		if len(rest) >= 3 && rest[0] == ':' {
			minutes, rest = pair(rest[1:]), rest[3:]
		}
	case 4:
		hours, minutes = pair(b[1:]), pair(b[3:])
	default:
		return 0, b, false
	}
	if hours > 18 || minutes < 0 || minutes > 59 {
		return 0, b, false
	}
	east = hours*3600 + minutes*60
	if b[0] == '-' {
		east = -east
	}
	return east, rest, true
}

func atoi(b []byte) int {
	n := 0
	for _, c := range b {
		n = n*10 + int(c-'0')
	}
	return n
}

// compactTime reads 20260328, 202603281808 or 20260328180823.
func compactTime(b []byte) (Stamp, error) {
	if n := len(b); n != 8 && n != 12 && n != 14 || digits(b) != n {
		return Stamp{}, ErrTime
	}
	c := civil{year: atoi(b[:4]), month: pair(b[4:]), day: pair(b[6:])}
	c.compactClock(b[8:])
	return c.stamp()
}

// civil is a reading of a calendar and a clock.
type civil struct {
	year, month, day            int
	hour, minute, second, micro int
	offset                      int
	zoned                       bool
}

func (c *civil) compactClock(b []byte) {
	if len(b) >= 4 {
		c.hour, c.minute = pair(b), pair(b[2:])
	}
	if len(b) == 6 {
		c.second = pair(b[4:])
	}
}

// stamp checks the reading and counts it from the epoch. It takes 24:00:00
// and a leap second as the moment that follows them.
func (c *civil) stamp() (Stamp, error) {
	endOfDay := c.hour == 24 && c.minute|c.second|c.micro == 0
	if c.year < 1 || c.month < 1 || c.month > 12 || c.day < 1 || c.day > monthLength(c.year, c.month) ||
		c.hour > 23 && !endOfDay || c.minute > 59 || c.second > 60 {
		return Stamp{}, ErrCalendar
	}
	// Counting years from March puts the leap day last.
	year, month := c.year, c.month-3
	if month < 0 {
		year, month = year-1, month+12
	}
	days := year*365 + year/4 - year/100 + year/400 + (153*month+2)/5 + c.day - 719_469
	seconds := int64(days)*86_400 + int64(c.hour*3600+c.minute*60+c.second-c.offset)
	return Stamp{Micros: seconds*second + int64(c.micro), Zoned: c.zoned, Offset: c.offset != 0}, nil
}

func monthLength(year, month int) int {
	if month != 2 {
		return 30 + (month+month/8)&1
	}
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return 28
}
