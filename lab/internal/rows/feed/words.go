package feed

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/latelab/latelab/lab/eventlog"
)

// HoldsWords reports whether a column is text, or times, that cannot stand for numbers.
// One that only seems text is not: its numbers are in quotes, have leading zeros,
// or have a few faults among them. Most of its first values decide.
func (c *Columns) HoldsWords(ctx context.Context, name string) (bool, error) {
	spelled := c.KindOf(name) == eventlog.Text || c.KindOf(name) == eventlog.Time
	if _, derived := c.derived[name]; derived || !spelled {
		return spelled, nil
	}
	column, err := c.Log.Find(name)
	if err != nil {
		return false, nil //nolint:nilerr // Named reports a missing column
	}
	const enough = 1000
	values, words := 0, 0
	_, err = c.Log.Scan(ctx, []eventlog.Column{{Name: column.Name, Kind: eventlog.Text}}, func(b *eventlog.Batch) error {
		codes, texts := b.Texts(0)
		for _, code := range codes {
			if code < 0 {
				continue
			}
			if values++; isWord(texts[code], column.Kind) {
				words++
			}
			if values == enough {
				return errEnough
			}
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return 2*words > values, err
}

// separators takes out what may part a number's digits, in any country.
var separators = strings.NewReplacer(",", "", ".", "", " ", "", "\u00a0", "")

func isWord(s string, seems eventlog.Kind) bool {
	if seems == eventlog.Text {
		s = separators.Replace(s)
	}
	_, err := strconv.ParseFloat(s, 64)
	return errors.Is(err, strconv.ErrSyntax) && !strings.EqualFold(s, "true") && !strings.EqualFold(s, "false")
}
