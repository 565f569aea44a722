package cell

import "encoding/binary"

// An ISOReader reads the commonest spelling of a time, 2026-03-28T18:08:23 with
// an optional fraction and offset, as [Time] does but sooner: it keeps the last
// date, which the times of a column mostly share.
type ISOReader struct {
	yearMonth uint64 // the first eight bytes of the last date; 0 for none
	day       uint16 // and its last two
	midnight  int64
}

// Read reports false for any other spelling.
func (r *ISOReader) Read(b []byte) (t Stamp, ok bool) {
	if len(b) < 19 || b[10] != 'T' && b[10] != ' ' {
		return t, false
	}
	yearMonth, day := binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint16(b[8:])
	if (yearMonth != r.yearMonth || day != r.day || yearMonth == 0) && !r.setDate(b) {
		return t, false
	}
	// Each byte of 18:08:23 less that of 00:00:00 is a digit, or 0 for a colon.
	const zeros, limits, highs = 0x30303a30303a3030, 0x767a7f767a7f767d, 0x8080808080808080
	digits := binary.LittleEndian.Uint64(b[11:19]) ^ zeros
	pairs := digits*10 + digits>>8
	hour, minute, seconds := int64(pairs&0xff), int64(pairs>>24&0xff), int64(pairs>>48&0xff)
	if (digits|(digits+limits))&highs != 0 || hour > 23 {
		return t, false
	}
	t.Micros = r.midnight + (hour*3600+minute*60+seconds)*second
	if b = b[19:]; len(b) > 1 && b[0] == '.' {
		n, micros := 1, int64(0)
		for ; n < len(b) && b[n]-'0' <= 9; n++ {
			if n <= 6 {
				micros = micros*10 + int64(b[n]-'0')
			}
		}
		if n == 1 {
			return t, false
		}
		t.Micros, b = t.Micros+micros*fractionScale[min(n-1, 6)], b[n:]
	}
	if t.Zoned = len(b) > 0; !t.Zoned || len(b) == 1 && b[0] == 'Z' {
		return t, true
	}
	east, rest, ok := offset(b)
	t.Micros, t.Offset = t.Micros-int64(east)*second, east != 0
	return t, ok && len(rest) == 0
}

// fractionScale turns a fraction of so many digits into microseconds.
var fractionScale = [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}

func (r *ISOReader) setDate(b []byte) bool {
	century, year := pair(b), pair(b[2:])
	date := civil{year: century*100 + year, month: pair(b[5:]), day: pair(b[8:])}
	t, err := date.stamp()
	if err != nil || century|year < 0 || b[4] != '-' || b[7] != '-' {
		return false
	}
	*r = ISOReader{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint16(b[8:]), t.Micros}
	return true
}
