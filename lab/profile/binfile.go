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
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/latelab/latelab/internal/text"
)

const maxHistogramBytes = 16 << 20

var lineEnd = regexp.MustCompile(` *(\r\n?|\n)`)

// HistogramOptions say how to read a histogram. Both may be empty.
type HistogramOptions struct {
	Metric string // picks one of several Prometheus histograms
	Unit   string // of edges that are bare numbers: ns, us, ms, s, min, h or d
}

// Validate refuses an unknown unit.
func (o HistogramOptions) Validate() error {
	if o.Unit != "" && unitsPerSecond(o.Unit) == 0 {
		return fmt.Errorf("--unit is ns, us, ms, s, min, h or d, not %q", o.Unit)
	}
	return nil
}

// A HistogramFile is a file of lags in bins, as it was understood.
type HistogramFile struct {
	Bins  Bins
	Notes []string
	// AssumedSeconds is set if neither the file nor the options gave the unit of the edges.
	AssumedSeconds bool
}

// Read reads lags in bins: from Prometheus's text format or its query API, from
// JSON with edges and counts, or from a table. The package's comment lists the forms.
func (o HistogramOptions) Read(r io.Reader) (HistogramFile, error) {
	if err := o.Validate(); err != nil {
		return HistogramFile{}, err
	}
	data, err := readText(r, maxHistogramBytes)
	if err != nil {
		return HistogramFile{}, err
	}
	data = lineEnd.ReplaceAll(data, []byte("\n"))
	var h HistogramFile
	edges := &edgeReader{stated: unitsPerSecond(o.Unit)}
	switch start := bytes.TrimSpace(data); {
	case len(start) == 0:
		err = errors.New("the file is empty, so the histogram has no counts")
	case isExposition(start):
		h.Bins, h.Notes, err = readExposition(string(data), o.Metric, edges)
	case start[0] == '{':
		h.Bins, h.Notes, err = readJSONBins(data, o.Metric, edges)
	default:
		h.Bins, err = readTableBins(string(data), edges)
	}
	if err != nil {
		return HistogramFile{}, err
	}
	h.AssumedSeconds = edges.assumed
	return h, h.Bins.Validate()
}

func parseCount(s string) (float64, error) {
	x, err := strconv.ParseFloat(s, 64)
	if err != nil || !(x >= 0) || math.IsInf(x, 0) {
		return 0, fmt.Errorf("the count %.40q is not a number of 0 or more", s)
	}
	return x, nil
}

// roundingSlack is the share of a count by which Prometheus lets the next differ
// from it, and still takes the two as equal.
const roundingSlack = 1e-12

// fromCumulative turns counts of lags up to each edge into bins.
func fromCumulative(edges, totals []float64) (Bins, error) {
	if len(edges) != len(totals) {
		return Bins{}, fmt.Errorf("there are %s but %s", text.Plural(len(edges), "le edge"), text.Plural(len(totals), "count"))
	}
	b, below := Bins{Edges: []float64{0}}, 0.0
	for i, edge := range edges {
		total := totals[i]
		if math.Abs(total-below) <= roundingSlack*(total+below) {
			total = below
		}
		switch {
		case i > 0 && edge <= edges[i-1]:
			return Bins{}, fmt.Errorf("the histogram's edges do not rise: %v follows %v", edge, edges[i-1])
		case total < below:
			return Bins{}, fmt.Errorf("the count falls from %v to %v at le=%v, but le buckets are cumulative. For a count in each bin, use the columns lower, upper and count", below, total, edge)
		case i == 0 && edge < 0:
			b.Edges[0] = math.Inf(-1)
		case i == 0 && edge == 0:
			edge = 1e-9 // the bucket of lags that are exactly zero
		}
		b.Edges, b.Counts, below = append(b.Edges, edge), append(b.Counts, total-below), total
	}
	return b, nil
}

// A jsonFigure is a JSON number or string, as written.
type jsonFigure string

func (f *jsonFigure) UnmarshalJSON(data []byte) error {
	*f = jsonFigure(strings.Trim(string(data), `"`))
	return nil
}

func parseAll(figures []jsonFigure, parse func(string) (float64, error)) ([]float64, error) {
	values := make([]float64, len(figures))
	for i, f := range figures {
		var err error
		if values[i], err = parse(string(f)); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func readJSONBins(data []byte, metric string, reader *edgeReader) (Bins, []string, error) {
	var file struct {
		Edges, Le, Counts []jsonFigure
		BinEdges          []jsonFigure `json:"bin_edges"`
		Buckets           map[string]jsonFigure
		Data              struct{ Result []querySample }
	}
	const shapes = `JSON must be {"edges": […], "counts": […]}, {"le": […], "counts": […]}, {"buckets": {"0.5": 12, …}} or the answer to a Prometheus instant query`
	if err := json.Unmarshal(data, &file); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return Bins{}, nil, fmt.Errorf("line %d: %w", 1+bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n")), err)
		}
		return Bins{}, nil, errors.New(shapes)
	}
	if file.Data.Result != nil {
		return readQuery(file.Data.Result, metric, reader)
	}
	if file.Buckets != nil {
		all := bucketSeries{}
		for _, le := range slices.Sorted(maps.Keys(file.Buckets)) {
			if err := all.add(model.Metric{model.BucketLabel: model.LabelValue(le)}, string(file.Buckets[le])); err != nil {
				return Bins{}, nil, err
			}
		}
		return all.bins("", reader)
	}
	given := slices.Concat(file.Edges, file.BinEdges, file.Le)
	if len(given) == 0 {
		return Bins{}, nil, errors.New("the histogram has no edges and so no counts: " + shapes)
	}
	edges, edgeErr := parseAll(given, func(s string) (float64, error) { return reader.parse(s, 0) })
	counts, countErr := parseAll(file.Counts, parseCount)
	if err := errors.Join(edgeErr, countErr); err != nil || file.Le == nil {
		return Bins{Edges: edges, Counts: counts}, nil, err
	}
	bins, err := fromCumulative(edges, counts)
	return bins, nil, err
}
