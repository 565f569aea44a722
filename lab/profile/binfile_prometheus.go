package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/latelab/latelab/internal/text"
)

func isExposition(data []byte) bool {
	return leLabel.Match(data) || bytes.Contains(data, []byte("# TYPE "))
}

var leLabel = regexp.MustCompile(`[{,]\s*"?le"?\s*=\s*"`)

var errNativeHistogram = errors.New("this is a native histogram of Prometheus, which has no le buckets: export the metric's classic buckets, or write its bins as a table with the header lower,upper,count")

// bucketSeries gathers cumulative buckets: by metric, then by the other labels, then by le as written.
type bucketSeries map[string]map[string]map[string]float64

// add passes over a sample that is no bucket.
func (s bucketSeries) add(sample model.Metric, value string) error {
	edge, isBucket := sample[model.BucketLabel]
	if !isBucket {
		return nil
	}
	others := model.LabelSet(sample.Clone())
	delete(others, model.BucketLabel)
	delete(others, model.MetricNameLabel)
	metric, labels, le := strings.TrimSuffix(string(sample[model.MetricNameLabel]), "_bucket"), others.String(), string(edge)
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
			return Bins{}, nil, fmt.Errorf("the series %s has other buckets than the rest, so they cannot be added up: keep one series in the file", labels)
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

// readExposition reads Prometheus's text format, or OpenMetrics, which ends in # EOF.
func readExposition(data, metric string, reader *edgeReader) (Bins, []string, error) {
	format := expfmt.NewFormat(expfmt.TypeTextPlain)
	if strings.HasSuffix(data, "# EOF") {
		format = expfmt.NewFormat(expfmt.TypeOpenMetrics)
	}
	decoder := expfmt.SampleDecoder{Dec: expfmt.NewDecoder(strings.NewReader(data+"\n"), format.WithEscapingScheme(model.NoEscaping)), Opts: new(expfmt.DecodeOptions)}
	all := bucketSeries{}
	for {
		var samples model.Vector
		if err := decoder.Decode(&samples); errors.Is(err, io.EOF) {
			return all.bins(metric, reader)
		} else if err != nil {
			return Bins{}, nil, err
		}
		for _, s := range samples {
			if err := all.add(s.Metric, s.Value.String()); err != nil {
				return Bins{}, nil, err
			}
		}
	}
}

// A querySample is one series in the answer to an instant query.
type querySample struct {
	Metric model.Metric
	Value  []jsonFigure // a time and a value
	// A native histogram has one of these in place of a value.
	Histogram, Histograms json.RawMessage
}

func readQuery(samples []querySample, metric string, reader *edgeReader) (Bins, []string, error) {
	all, native := bucketSeries{}, false
	for _, s := range samples {
		native = native || s.Histogram != nil || s.Histograms != nil
		if _, ok := s.Metric[model.BucketLabel]; !ok {
			continue
		}
		if len(s.Value) != 2 {
			return Bins{}, nil, errors.New("a series has no single value: use an instant query, such as sum by (le) (increase(lag_seconds_bucket[7d]))")
		}
		if err := all.add(s.Metric, string(s.Value[1])); err != nil {
			return Bins{}, nil, err
		}
	}
	if native && len(all) == 0 {
		return Bins{}, nil, errNativeHistogram
	}
	return all.bins(metric, reader)
}
