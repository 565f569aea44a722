package exact

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"
)

// FuzzNumeral holds the parts of a number to math/big.
func FuzzNumeral(f *testing.F) {
	for _, seed := range []string{"-0.0", "1.10", "2E3", "007", "+4", "1.", "1200e-3", "0.10000000000000001", "9007199254740993"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		n, ok := ParseNumeral(s)
		if ok && !json.Valid([]byte(s)) {
			t.Fatalf("%q is no JSON", s)
		}
		if !ok || len(n.Exponent) > 3 {
			return
		}
		value := func(s string) *big.Rat {
			r, _ := new(big.Rat).SetString(strings.TrimPrefix(s, "-"))
			return r
		}
		digits, power := n.Scientific()
		x, err := strconv.ParseFloat(s, 64)
		isFloat := err == nil && value(strconv.FormatFloat(x, 'g', -1, 64)).Cmp(value(s)) == 0
		if value("0"+digits+"e"+strconv.Itoa(power)).Cmp(value(s)) != 0 || n.IsFloat(x) != isFloat {
			t.Fatalf("%s is %s × 10^%d; a float: %v", s, digits, power, n.IsFloat(x))
		}
	})
}

func FuzzTime(f *testing.F) {
	f.Add(int64(1774721303), uint32(123456789))
	f.Add(int64(9089380393200), uint32(0))
	f.Add(int64(-70000000000), uint32(5))
	f.Fuzz(func(t *testing.T, seconds int64, nanos uint32) {
		want := time.Unix(seconds%1e13, int64(nanos)).UTC()
		if got, shape := ParseTime(want.Format(time.RFC3339Nano)); shape != UTCShape || !got.Equal(want) {
			t.Fatalf("%v is read as %v", want, got)
		}
	})
}

func TestGuess(t *testing.T) {
	for _, c := range []struct {
		Type
		values, want string
	}{
		{Untyped, "1|-2", "int64"},
		{Untyped, "21|21.5|1e-07", "float64"},
		{Untyped, "21.0|21.5", "float64"},
		{Untyped, "597.60|0.05", "decimal(5, 2)"},
		{Untyped, "1.10|1.1", "utf8"},
		{Untyped, "21|21.0", "utf8"},
		{Untyped, "1|9007199254740993", "utf8"},
		{Untyped, "True|false", "bool"},
		{Number, "1|9007199254740993", "int64"},
		{Number, "1.10|2E3", "float64"},
		{Number, "1.000000000000000001|20", "decimal(20, 18)"},
		{Text, "1", "utf8"},
		{Time, "2026-03-28", "date32"},
		{Time, "2026-03-28 18:08:23", "timestamp[us]"},
		{Time, "2026-03-28T18:08:23.123456789Z", "timestamp[ns, tz=UTC]"},
		{Time, "2026-03-28T18:08:23.123456789Z|9999-12-31T00:00:00Z", "utf8"},
		{Time, "2026-03-28T18:08:23+01:00", "utf8"},
	} {
		var g Guess
		for s := range strings.SplitSeq(c.values, "|") {
			g.See(Value{Type: c.Type, Spelling: s})
		}
		if got := g.Type().String(); got != c.want {
			t.Errorf("%s of type %c: got %s, want %s", c.values, c.Type, got, c.want)
		}
	}
}
