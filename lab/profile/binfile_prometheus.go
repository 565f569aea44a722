package profile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
)

func isExposition(data []byte) bool {
	return leLabel.Match(data) || bytes.Contains(data, []byte("# TYPE "))
}

var leLabel = regexp.MustCompile(`[{,]\s*"?le"?\s*=\s*"`)

var errNativeHistogram = errors.New("this is a native histogram of Prometheus, which has no le buckets: export the metric's classic buckets, or write its bins as a table with the header lower,upper,count")

// bucketSeries gathers cumulative buckets: by metric, then by the other labels, then by le as written.
type bucketSeries map[string]map[string]map[string]float64

func (s bucketSeries) add(metric, labels, le, value string) error {
	metric = strings.TrimSuffix(metric, "_bucket")
	_, edgeErr := new(edgeReader).parse(le, 0)
	count, countErr := parseCount(value)
	if err := errors.Join(edgeErr, countErr); err != nil {
		return err
	}
	if s[metric] == nil {
		s[metric] = map[string]map[string]float64{}
	}
	series := s[metric]
	if series[labels] == nil {
		series[labels] = map[string]float64{}
	}
	if _, seen := series[labels][le]; seen {
		return fmt.Errorf("the histogram's edges do not rise: le=%q comes twice in one series", le)
	}
	series[labels][le] = count
	return nil
}

// sortBuckets returns the edges of one series in rising order, with their
// counts. Like Prometheus, it adds up two spellings of one edge, such as 1 and 1.0.
func sortBuckets(series map[string]float64, reader *edgeReader, perSecond float64) (edges, totals []float64, err error) {
	byEdge := map[float64]float64{}
	for _, le := range slices.Sorted(maps.Keys(series)) {
		edge, err := reader.parse(le, perSecond)
		if err != nil {
			return nil, nil, err
		}
		byEdge[edge] += series[le]
	}
	edges = slices.Sorted(maps.Keys(byEdge))
	for _, edge := range edges {
		totals = append(totals, byEdge[edge])
	}
	return edges, totals, nil
}

// level raises a count that dips under the one before it, as Prometheus does:
// buckets are not all scraped at one instant. It reports whether any dip was more
// than rounding. A deep one is left, since those counts cannot be cumulative.
func level(totals []float64) (dipped bool) {
	const deepest = 0.05
	for i := 1; i < len(totals); i++ {
		if dip := totals[i-1] - totals[i]; dip > 0 && dip <= deepest*totals[i-1] {
			dipped = dipped || dip > roundingSlack*(totals[i-1]+totals[i])
			totals[i] = totals[i-1]
		}
	}
	return dipped
}

// bins adds up the series of one metric. Buckets may come in any order.
func (s bucketSeries) bins(metric string, reader *edgeReader) (Bins, []string, error) {
	names := slices.Sorted(maps.Keys(s))
	switch metric = strings.TrimSuffix(metric, "_bucket"); {
	case len(names) == 0:
		return Bins{}, nil, errors.New("the histogram has no counts: no sample has an le label")
	case metric == "" && len(names) > 1:
		return Bins{}, nil, fmt.Errorf("the file holds %d histograms (%s): pick one with --metric", len(names), text.List(names, "and"))
	case metric == "":
		metric = names[0]
	case s[metric] == nil:
		return Bins{}, nil, fmt.Errorf("the file has no histogram %q: %s", metric, text.Suggest(metric, names))
	}
	var edges []float64
	var sum Bins
	var dipped bool
	_, perSecond := cutUnit(metric)
	for i, labels := range slices.Sorted(maps.Keys(s[metric])) {
		own, totals, err := sortBuckets(s[metric][labels], reader, perSecond)
		if err != nil {
			return Bins{}, nil, err
		}
		if i > 0 && !slices.Equal(own, edges) {
			return Bins{}, nil, fmt.Errorf("the series {%s} has other buckets than the rest, so they cannot be added up: keep one series in the file", labels)
		}
		dipped = level(totals) || dipped
		b, err := fromCumulative(own, totals)
		if err != nil {
			return Bins{}, nil, err
		}
		for bin, count := range sum.Counts {
			b.Counts[bin] += count
		}
		edges, sum = own, b
	}
	if len(edges) == 1 && math.IsInf(edges[0], 1) {
		return Bins{}, nil, fmt.Errorf(`the only bucket is le="+Inf", so %w`, errNativeHistogram)
	}
	var notes []string
	if dipped {
		notes = append(notes, "A bucket's count was under that of the bucket before it, and was raised to it, as Prometheus does.")
	}
	if n := len(s[metric]); n > 1 {
		notes = append(notes, fmt.Sprintf("Added up the %d series of the histogram.", n))
	}
	if perSecond != 0 && perSecond != 1 {
		notes = append(notes, fmt.Sprintf("Took the unit of the edges from the name %s.", metric))
	}
	if !math.IsInf(edges[len(edges)-1], 1) {
		notes = append(notes, `There is no le="+Inf" bucket, so no lag was taken to be past the last edge.`)
	}
	return sum, notes, nil
}

// readExposition reads Prometheus's text format, and OpenMetrics.
func readExposition(data, metric string, reader *edgeReader) (Bins, []string, error) {
	all, native := bucketSeries{}, false
	for i, line := range strings.Split(data, "\n") {
		name, rest, labelled := strings.Cut(strings.TrimSpace(line), "{")
		name = strings.TrimSpace(name)
		if !labelled || strings.HasPrefix(name, "#") {
			continue
		}
		if strings.Contains(line, "{count:") { // how OpenMetrics 2 and promtool spell a native histogram
			native = true
			continue
		}
		labels, value, err := cutLabels(rest)
		if le, ok := labels["le"]; ok && err == nil {
			err = all.add(cmp.Or(name, labels["__name__"]), otherLabels(labels), le, value)
		}
		if err != nil {
			return Bins{}, nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if native && len(all) == 0 {
		return Bins{}, nil, errNativeHistogram
	}
	return all.bins(metric, reader)
}

// labelPattern matches a label, whose name may be quoted, or else a quoted name
// alone, which is the metric's.
var labelPattern = regexp.MustCompile(`^(?:"((?:[^"\\]|\\.)*)"|([^\s"=,}]+))\s*(=\s*"((?:[^"\\]|\\.)*)")?`)

// cutLabels reads `a="x",le="1"} 12 …`, which follows a sample's opening brace.
func cutLabels(s string) (labels map[string]string, value string, err error) {
	labels = map[string]string{}
	for {
		if s = strings.TrimLeft(s, " \t,"); strings.HasPrefix(s, "}") {
			if fields := strings.Fields(s[1:]); len(fields) > 0 {
				return labels, fields[0], nil
			}
			return nil, "", errors.New("the sample has no value after its labels")
		}
		match := labelPattern.FindStringSubmatch(s)
		if match == nil || match[1] == "" && match[3] == "" {
			return nil, "", errors.New(`the labels are cut off, or are not like {le="0.5"}`)
		}
		quoted, bare, assignment, text := match[1], match[2], match[3], match[4]
		if assignment == "" {
			labels["__name__"] = quoted
		} else {
			labels[quoted+bare] = text
		}
		s = s[len(match[0]):]
	}
}

func otherLabels(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if name != "le" && name != "__name__" {
			pairs = append(pairs, fmt.Sprintf("%s=%q", name, labels[name]))
		}
	}
	return strings.Join(pairs, ",")
}

// A querySample is one series in the answer to an instant query.
type querySample struct {
	Metric map[string]string
	Value  []jsonFigure // a time and a value
	// A native histogram has one of these in place of a value.
	Histogram, Histograms json.RawMessage
}

func readQuery(samples []querySample, metric string, reader *edgeReader) (Bins, []string, error) {
	all, native := bucketSeries{}, false
	for _, s := range samples {
		native = native || s.Histogram != nil || s.Histograms != nil
		le, ok := s.Metric["le"]
		if !ok {
			continue
		}
		if len(s.Value) != 2 {
			return Bins{}, nil, errors.New("a series has no single value: use an instant query, such as sum by (le) (increase(lag_seconds_bucket[7d]))")
		}
		if err := all.add(s.Metric["__name__"], otherLabels(s.Metric), le, string(s.Value[1])); err != nil {
			return Bins{}, nil, err
		}
	}
	if native && len(all) == 0 {
		return Bins{}, nil, errNativeHistogram
	}
	return all.bins(metric, reader)
}
