package profile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

// A binColumn is a part that a column of a table plays.
type binColumn int

const (
	lowerColumn binColumn = iota
	upperColumn
	edgeColumn // lower edges, then the last upper one with no count
	leColumn
	countColumn
	binColumns
)

const tableShapes = "a table needs the header lower,upper,count (a count in each bin), edge,count (one more edge than counts) or le,count (cumulative counts)"

// A binTable is a table of bins being read.
type binTable struct {
	index        [binColumns]int // -1 for a column that it lacks
	perSecond    [binColumns]float64
	edges        *edgeReader
	decimalComma bool
	bins         Bins
	closed       bool // the last edge has been read
}

func readTableBins(data string, edges *edgeReader) (Bins, error) {
	r := csv.NewReader(strings.NewReader(data))
	r.Comment, r.FieldsPerRecord = '#', -1
	if i := strings.IndexAny(firstRow(data), ";\t"); i >= 0 {
		r.Comma = rune(firstRow(data)[i])
	} else if !strings.Contains(firstRow(data), ",") {
		r.Comma, r.TrimLeadingSpace = ' ', true
	}
	var t *binTable
	for {
		row, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Bins{}, err
		}
		if strings.TrimSpace(strings.Join(row, "")) == "" {
			continue
		}
		if t == nil {
			t, err = newBinTable(row, r.Comma == ';', edges)
		} else {
			err = t.add(row)
		}
		if err != nil {
			line, _ := r.FieldPos(0)
			return Bins{}, fmt.Errorf("line %d: %w", line, err)
		}
	}
	switch {
	case t == nil:
		return Bins{}, nil
	case t.index[leColumn] >= 0:
		return fromCumulative(t.bins.Edges, t.bins.Counts)
	case t.index[edgeColumn] >= 0 && !t.closed && len(t.bins.Counts) > 0:
		return Bins{}, errors.New("every edge has a count, so it is not clear whether the edges start their bins or end them: add the last edge with no count, or name the column lower or upper")
	case t.index[upperColumn] < 0 && !t.closed:
		t.bins.Edges = append(t.bins.Edges, math.Inf(1))
	}
	return t.bins, nil
}

func firstRow(data string) string {
	for line := range strings.Lines(data) {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			return line
		}
	}
	return ""
}

func newBinTable(header []string, decimalComma bool, edges *edgeReader) (*binTable, error) {
	t := &binTable{index: [binColumns]int{-1, -1, -1, -1, -1}, edges: edges, decimalComma: decimalComma}
	for i, title := range header {
		words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return r < 'a' || r > 'z' })
		name, perSecond := cutUnit(strings.Join(words, "_"))
		var c binColumn
		switch strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(name, "lag_"), "bin_"), "_edge"), "_bound") {
		case "lower", "low", "lo", "from", "start", "left", "min":
			c = lowerColumn
		case "upper", "high", "hi", "to", "end", "right", "max":
			c = upperColumn
		case "edge", "edges":
			c = edgeColumn
		case "le":
			c = leColumn
		case "count", "counts", "events", "n", "value", "frequency":
			c = countColumn
		default:
			continue
		}
		if t.index[c] >= 0 {
			return nil, fmt.Errorf("the columns %q and %q mean the same: keep one", header[t.index[c]], title)
		}
		t.index[c], t.perSecond[c] = i, perSecond
	}
	if t.index[countColumn] < 0 && t.index[leColumn] >= 0 && len(header) == 2 { // beside le, any name means its cumulative count
		t.index[countColumn] = 1 - t.index[leColumn]
	}
	kinds := 0
	for _, at := range []int{max(t.index[lowerColumn], t.index[upperColumn]), t.index[edgeColumn], t.index[leColumn]} {
		if at >= 0 {
			kinds++
		}
	}
	if kinds == 1 && t.index[countColumn] >= 0 {
		return t, nil
	}
	if len(header) == 3 { // three figures can only be a bin
		t.index = [binColumns]int{lowerColumn: 0, upperColumn: 1, edgeColumn: -1, leColumn: -1, countColumn: 2}
		if t.add(header) == nil {
			return t, nil
		}
	}
	return nil, errors.New(tableShapes)
}

func (t *binTable) cell(row []string, c binColumn) string {
	if t.index[c] >= len(row) {
		return ""
	}
	s := strings.TrimSpace(row[t.index[c]])
	if t.decimalComma {
		s = strings.Replace(s, ",", ".", 1)
	}
	return s
}

func (t *binTable) add(row []string) error {
	if t.closed {
		return errors.New("a row follows the one with no count, which must be the last")
	}
	var edges []float64
	for c := lowerColumn; c < countColumn; c++ {
		if t.index[c] < 0 {
			continue
		}
		cell := t.cell(row, c)
		if cell == "" && c == upperColumn {
			cell = "+Inf"
		}
		edge, err := t.edges.parse(cell, t.perSecond[c])
		if err != nil {
			return err
		}
		edges = append(edges, edge)
	}
	b := &t.bins
	switch n := len(b.Edges); {
	case len(edges) == 2 && n > 0 && edges[0] == b.Edges[n-1]:
		edges = edges[1:]
	case len(edges) == 2 && n > 0: // empty bins were left out
		b.Counts = append(b.Counts, 0)
	case n == 0 && t.index[upperColumn] >= 0 && t.index[lowerColumn] < 0:
		b.Edges = []float64{0}
	}
	for _, edge := range edges {
		if n := len(b.Edges); n > 0 && edge <= b.Edges[n-1] {
			return fmt.Errorf("the histogram's edges do not rise: %v follows %v", edge, b.Edges[n-1])
		}
		b.Edges = append(b.Edges, edge)
	}
	cell := t.cell(row, countColumn)
	if t.closed = cell == "" && t.index[upperColumn] < 0 && t.index[leColumn] < 0; t.closed {
		return nil
	}
	count, err := parseCount(cell)
	b.Counts = append(b.Counts, count)
	return err
}
