package plain

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// judged are the scores of all test rows and, if the metric is of alerts, their decisions.
type judged struct{ scores, decisions []float64 }

func (sc *schedule) hasAlerts() bool {
	return sc.Study.Metric.Kind == "recall" || sc.Study.Metric.Kind == "precision"
}

// reachedBy returns the score of the last row that is needed to make up a share of all, from the highest down.
func reachedBy(scores []float64, share float64) float64 {
	threshold := math.Inf(1)
	for taken, score := range slices.SortedFunc(slices.Values(scores), func(a, b float64) int { return cmp.Compare(b, a) }) {
		if float64(taken) < share*float64(len(scores))-1e-9 && !math.IsNaN(score) {
			threshold = score
		}
	}
	return threshold
}

// threshold returns NaN if the study has none.
func (sc *schedule) threshold(trueScores []float64) float64 {
	switch given := sc.Study.Metric.Threshold; {
	case given == nil:
		return math.NaN()
	case given.Score == nil:
		return reachedBy(trueScores, float64(given.AlertRate))
	default:
		return *given.Score
	}
}

// decide goes by a threshold or, if that is NaN, by the study's alert rate.
func (sc *schedule) decide(scores []float64, threshold float64) judged {
	if !sc.hasAlerts() {
		return judged{scores: scores}
	}
	decisions := make([]float64, len(scores))
	for row, score := range scores {
		if score >= threshold {
			decisions[row] = 1
		}
	}
	if math.IsNaN(threshold) {
		for _, group := range sc.groups(sc.lines[key{file: summaryFile}]) {
			sc.queue(group, scores, sc.weights[0], decisions)
		}
	}
	return judged{scores, decisions}
}

// groups splits rows by cutoff, unless they are pooled.
func (sc *schedule) groups(rows []int) (groups [][]int) {
	byCutoff := map[int64][]int{}
	for _, row := range rows {
		cutoff := sc.test.rows[row].time
		if sc.pooled {
			cutoff = 0
		}
		byCutoff[cutoff] = append(byCutoff[cutoff], row)
	}
	for _, cutoff := range slices.Sorted(maps.Keys(byCutoff)) {
		groups = append(groups, byCutoff[cutoff])
	}
	return groups
}

// ranked returns the rows of each score, from the highest down to NaN.
func ranked(rows []int, scores []float64) (ties [][]int) {
	for _, row := range slices.SortedFunc(slices.Values(rows), func(a, b int) int { return cmp.Compare(scores[b], scores[a]) }) {
		if n := len(ties); n == 0 || !same(scores[ties[n-1][0]], scores[row]) {
			ties = append(ties, nil)
		}
		ties[len(ties)-1] = append(ties[len(ties)-1], row)
	}
	return ties
}

func sumOver(rows []int, of []float64) (sum float64) {
	for _, row := range rows {
		sum += of[row]
	}
	return sum
}

// queue sets the decisions of some rows, each of which stands in the queue as often as copies says.
func (sc *schedule) queue(rows []int, scores, copies, decisions []float64) {
	left := float64(sc.Study.Metric.AlertRate) * sumOver(rows, copies)
	for _, tied := range ranked(rows, scores) {
		size := sumOver(tied, copies)
		for _, row := range tied {
			if decisions[row] = 0; left > 0 {
				decisions[row] = math.Min(left/size, 1)
			}
		}
		left -= size
	}
}

// metric returns that of a line's rows, true and served, as they are and in each redraw. It is
// the mean over the cutoffs at which the true one has a value, unless the rows are pooled.
func (sc *schedule) metric(at key, truth, served judged) (ofTruth, ofServed []float64) {
	groups := sc.groups(sc.lines[at])
	var redecided []float64 // all rows together form their queue afresh in each redraw
	if at.file == summaryFile && sc.Study.Metric.AlertRate > 0 {
		redecided = make([]float64, len(sc.test.rows))
	}
	for _, copies := range sc.weights {
		var trueSum, servedSum, count float64
		for _, group := range groups {
			times, copies := 1.0, copies
			if sc.Study.Redraw == "day" && !sc.pooled { // a redraw repeats whole cutoffs
				times, copies = copies[group[0]], sc.weights[0]
			}
			of := func(j judged) float64 {
				if redecided != nil {
					sc.queue(group, j.scores, copies, redecided)
					j.decisions = redecided
				}
				return sc.ofGroup(group, j, copies)
			}
			trueValue, value := of(truth), of(served)
			if math.IsNaN(value) { // the precision of no alerts
				value = 0
			}
			if !math.IsNaN(trueValue) {
				trueSum, servedSum, count = trueSum+times*trueValue, servedSum+times*value, count+times
			}
		}
		ofTruth, ofServed = append(ofTruth, trueSum/count), append(ofServed, servedSum/count)
	}
	return ofTruth, ofServed
}

// ofGroup returns the metric of rows that are judged together.
func (sc *schedule) ofGroup(rows []int, j judged, copies []float64) float64 {
	// sum adds up a function of each row's label, as much as the row counts.
	sum := func(rows []int, of func(y float64, row int) float64) (sum float64) {
		for _, row := range rows {
			weight := copies[row]
			if sc.weight != nil {
				weight *= sc.weight.numberOf(&sc.test.rows[row])
			}
			sum += weight * of(sc.test.table.Label[row], row)
		}
		return sum
	}
	one, label := func(float64, int) float64 { return 1 }, func(y float64, _ int) float64 { return y }
	caught := func(y float64, row int) float64 { return y * j.decisions[row] }
	all, positives := sum(rows, one), sum(rows, label)
	switch sc.Study.Metric.Kind {
	case "mae":
		return sum(rows, func(y float64, row int) float64 { return math.Abs(y - j.scores[row]) }) / all
	case "rmse":
		return math.Sqrt(sum(rows, func(y float64, row int) float64 { return (y - j.scores[row]) * (y - j.scores[row]) }) / all)
	case "log_loss":
		return sum(rows, func(y float64, row int) float64 {
			return -math.Log(math.Min(math.Max(y*j.scores[row]+(1-y)*(1-j.scores[row]), 0x1p-52), 1-0x1p-52))
		}) / all
	case "recall":
		return sum(rows, caught) / positives
	case "precision":
		return sum(rows, caught) / sum(rows, func(_ float64, row int) float64 { return j.decisions[row] })
	}
	var seen, found, precisions, pairs float64
	for _, tied := range ranked(rows, j.scores) {
		size, hits := sum(tied, one), sum(tied, label)
		if size > 0 {
			precisions, pairs = precisions+hits*(found+hits)/(seen+size), pairs+(size-hits)*(found+hits/2)
		}
		seen, found = seen+size, found+hits
	}
	if sc.Study.Metric.Kind == "roc_auc" {
		return pairs / (positives * (all - positives))
	}
	return precisions / positives
}
