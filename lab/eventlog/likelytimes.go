package eventlog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
)

// LikelyTimes lists the columns that could say when a row's event happened or arrived,
// the earliest first. It goes by their first values. Times that lie over a year before
// the latest column's, such as dates of birth, are left out.
func (l *Log) LikelyTimes(ctx context.Context) (names []string) {
	const year = 366 * 24 * 3600 * 1_000_000
	all, _ := l.AllColumns(ctx) // with an error there are none
	from, to := time.Date(2001, 9, 9, 0, 0, 0, 0, time.UTC).UnixMicro(), time.Now().AddDate(10, 0, 0).UnixMicro()
	means, latest := map[string]float64{}, float64(span.Always)
	for _, c := range all {
		if c.Kind != Time && !l.holdsLargeNumbers(c.Name) {
			continue
		}
		l.firstBatch(ctx, []Column{{c.Name, Time}}, func(b *Batch) {
			times := slices.DeleteFunc(slices.Sorted(slices.Values(b.Times(0))), func(t int64) bool { return t == NoTime })
			if 2*len(times) <= b.Len() {
				return
			}
			middle := times[len(times)/10 : len(times)-len(times)/10]
			if first, last := middle[0], middle[len(middle)-1]; c.Kind == Time || first >= from && last <= to && last-first < 5*year {
				for _, t := range middle {
					means[c.Name] += float64(t-first) / float64(len(middle))
				}
				means[c.Name] += float64(first)
				names, latest = append(names, c.Name), max(latest, means[c.Name])
			}
		})
	}
	names = slices.DeleteFunc(names, func(name string) bool { return means[name] < latest-year })
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(means[a], means[b]) })
	return names
}

// holdsLargeNumbers reports whether a column's first values are numbers that could count time from 1970.
func (l *Log) holdsLargeNumbers(name string) bool {
	const year2001 = 1e9 // in seconds, and so less than any recent time in a finer unit
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.surveys[name]
	return s != nil && len(s.sizes) > 0 && s.numbers == s.values && s.sizes[len(s.sizes)/2] >= year2001
}

// An Unclear says that a log does not show which column plays a part.
type Unclear struct {
	Flag    string   // that names the column
	Choices []string // the columns that could be meant, the likeliest first
	Problem string
}

func (u *Unclear) Error() string { return u.Problem }
