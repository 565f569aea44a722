package clocks

import (
	"cmp"
	"slices"

	"github.com/latelab/latelab/internal/span"
)

// Offsets returns, for each of keyCount keys, the microseconds to add to
// its event times to take a steady clock offset out, or 0 if its clock is
// fine. Event i belongs to keys[i]; one with a negative key, or with an
// arrival of math.MaxInt64, is ignored. The order of the events does not matter.
//
// A key's floor is the 10th percentile of its lags, and its spread the distance
// from there to the 75th. Its clock is behind if its floor is above the
// median key's by over a second and by five spreads: a slow link is seldom that
// steady. It is ahead if most of its events arrive before they happen, by a
// steady amount. The offset moves its floor to the median key's.
func Offsets(keys []int32, keyCount int, times, arrivals []int64) []int64 {
	var order []int
	for i, key := range keys {
		if key >= 0 && arrivals[i] != span.Never {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(arrivals[a], arrivals[b]) })
	var finder Finder
	for _, i := range order {
		finder.Add(keys[i], times[i], arrivals[i])
	}
	return finder.Offsets(keyCount)
}
