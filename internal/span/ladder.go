package span

import (
	"slices"
	"time"
)

// Ladder returns the round durations, which a person would put in a job's
// settings. From a second on, each is at most half as long again as the one before.
func Ladder() []time.Duration {
	rungs := []time.Duration{0}
	for _, stretch := range []struct {
		unit   time.Duration
		counts []time.Duration
	}{
		{time.Millisecond, []time.Duration{1, 2, 5, 10, 20, 50, 100, 150, 200, 250, 300, 400, 500, 750, 1000, 1500}},
		{time.Second, []time.Duration{2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 35, 40, 45, 50, 60, 75, 90, 120, 150}},
		{time.Minute, []time.Duration{3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 35, 40, 45, 50, 60, 75, 90, 120, 150}},
		{time.Hour, []time.Duration{3, 4, 5, 6, 8, 10, 12, 15, 18, 24, 30, 36, 48, 60}},
		{Day, []time.Duration{3, 4, 5, 6, 7, 8, 10, 12, 14, 18, 21, 25, 30, 35, 40, 45, 50, 60, 75, 90, 120, 150, 180, 240, 300}},
		{365 * Day, []time.Duration{1, 2, 3, 5, 10, 20, 50, 100}},
	} {
		for _, count := range stretch.counts {
			rungs = append(rungs, count*stretch.unit)
		}
	}
	return rungs
}

// LadderUpTo returns the ladder as far as its first rung of at least d.
func LadderUpTo(d time.Duration) []time.Duration {
	rungs := Ladder()
	i, _ := slices.BinarySearch(rungs, d)
	return rungs[:min(i+1, len(rungs))]
}

// RoundUp returns the first rung of at least d, or the top one.
func RoundUp(d time.Duration) time.Duration {
	rungs := LadderUpTo(d)
	return rungs[len(rungs)-1]
}

// RoundDown returns the last rung of at most d, which is not negative.
func RoundDown(d time.Duration) time.Duration {
	rungs := Ladder()
	i, _ := slices.BinarySearch(rungs, d+1)
	return rungs[i-1]
}
