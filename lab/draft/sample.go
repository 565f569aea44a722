package draft

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
)

// sampleCells bounds the first rows on which columns are judged.
const sampleCells = 1_000_000

// A column is what the first rows show of one.
type column struct {
	eventlog.Column
	words            []string
	rows             int
	filled, distinct int
	numbers, whole   int // among the distinct values
	dates, clocks    int // likewise: values with no time of day, and with nothing else
	long             bool
	likely           bool    // to be a time, by its values alone
	startsAtZero     bool    // it is named like a time and is 0 throughout the sample, but not after it
	times            []int64 // by row, once it has been read as times
}

var errEnough = errors.New("enough has been read")

var partOfTime = regexp.MustCompile(`\._?(seconds|epochSecond|nano|nanos|nanoseconds)$`)

func sampleColumns(ctx context.Context, log *eventlog.Log) ([]*column, error) {
	all, err := log.AllColumns(ctx)
	if err != nil {
		return nil, err
	}
	opened := map[string]bool{} // the cells whose fields are listed
	var times []string
	for _, c := range all {
		if c.Kind == eventlog.Time {
			times = append(times, c.Name)
		}
		for name := c.Name; eventlog.InMessage(name); {
			name = name[:strings.LastIndexByte(name, '.')]
			opened[name] = true
		}
	}
	want := slices.DeleteFunc(all, func(c eventlog.Column) bool { return opened[c.Name] && c.Kind != eventlog.Time })
	want = slices.DeleteFunc(want, func(c eventlog.Column) bool {
		part := partOfTime.FindStringIndex(c.Name)
		return part != nil && slices.Contains(times, c.Name[:part[0]])
	})
	columns := make([]*column, len(want))
	for i, c := range want {
		columns[i], want[i].Kind = &column{Column: c, words: ownWords(c.Name)}, eventlog.Text
	}
	limit := max(100, min(100_000, sampleCells/max(1, len(want))))
	keys, rows := make([]eventlog.Keys, len(want)), 0
	var codes []int32
	_, err = log.Scan(ctx, want, func(b *eventlog.Batch) error {
		for i, c := range columns {
			codes = keys[i].Codes(b, i, codes[:0])
			c.filled += len(slices.DeleteFunc(codes, func(code int32) bool { return code < 0 }))
		}
		if rows += b.Len(); rows >= limit {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	if rows == 0 {
		return nil, fmt.Errorf("%s has no rows; check that it is the whole log", log.Name())
	}
	likely := log.LikelyTimes(ctx)
	for i, c := range columns {
		c.likely = slices.Contains(likely, c.Name)
		c.describe(rows, keys[i].Values())
		if slices.Equal(keys[i].Values(), []string{"0"}) && timeWords.weight(c.words) > 0 && rows >= limit {
			c.startsAtZero = hasOtherNumbers(ctx, log, c.Name)
		}
	}
	return joinSplitTimes(columns), nil
}

// hasOtherNumbers reports whether a column holds any number but 0. A table's
// snapshot may stamp 0 on more rows than are sampled.
func hasOtherNumbers(ctx context.Context, log *eventlog.Log, name string) bool {
	_, err := log.Scan(ctx, []eventlog.Column{{Name: name, Kind: eventlog.Number}}, func(b *eventlog.Batch) error {
		if slices.ContainsFunc(b.Numbers(0), func(x float64) bool { return x > 0 }) {
			return errEnough
		}
		return nil
	})
	return errors.Is(err, errEnough)
}

func (c *column) describe(rows int, values []string) {
	c.rows, c.distinct = rows, len(values)
	for _, value := range values {
		c.long = c.long || len(value) > 100 || strings.HasPrefix(value, "[") || strings.HasPrefix(value, "{")
		if isDate(value) {
			c.dates++
		}
		if timeOfDay.MatchString(value) {
			c.clocks++
		}
		x, err := strconv.ParseFloat(value, 64)
		if err != nil {
			continue
		}
		if c.numbers++; x == math.Trunc(x) {
			c.whole++
		}
	}
}

// mayBeTime goes by the values, and by the name where they are small numbers.
func (c *column) mayBeTime() bool {
	named := timeWords.weight(c.words[max(0, len(c.words)-1):]) > 0
	return c.Kind == eventlog.Time || c.startsAtZero || c.likely && idWords.weight(c.words) == 0 || named && c.numbers > 0 && 10*c.numbers >= 9*c.distinct
}

// readTimes reads the sampled rows of the column as times.
func (c *column) readTimes(ctx context.Context, log *eventlog.Log) error {
	times := slices.Repeat([]int64{eventlog.NoTime}, c.rows)
	_, err := log.Scan(ctx, []eventlog.Column{{Name: c.Name, Kind: eventlog.Time}}, func(b *eventlog.Batch) error {
		for i, t := range b.Times(0) {
			if b.Row(i) >= int64(len(times)) {
				return errEnough
			}
			times[b.Row(i)] = t
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	c.times = times
	return nil
}
