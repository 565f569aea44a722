package stream

import (
	"math"
	"strconv"

	"github.com/latelab/latelab/lab/internal/table"
	"github.com/latelab/latelab/policies"
)

// A parcel is some results on their way to the file, with the texts that they refer to.
type parcel struct {
	results          []policies.Result
	keys, partitions []string
}

// emit hands a result to the goroutine that writes them.
func (t *tables) emit(result *policies.Result) {
	const full = 2048
	p := t.results.Parcel
	if p.results = append(p.results, *result); len(p.results) == full {
		t.label(p)
		t.results.Send()
	}
}

func (t *tables) label(p *parcel) {
	if p.keys = t.in.WindowKeys(); t.perTask && p.partitions == nil && !t.job.Repartitions && !t.job.Staged() {
		p.partitions = t.in.Partitions()
	}
}

func (t *tables) windowColumns() []table.Column {
	columns := []table.Column{
		{Name: "key", Kind: table.Text}, {Name: "start", Kind: table.Time}, {Name: "end", Kind: table.Time},
		{Name: "revision", Kind: table.Int}, {Name: "count", Kind: table.Int},
		{Name: "sum", Kind: table.Number}, {Name: "mean", Kind: table.Number}, {Name: "min", Kind: table.Number}, {Name: "max", Kind: table.Number},
		{Name: "emitted_at", Kind: table.Time}, {Name: "cause", Kind: table.Text},
	}
	if t.batched {
		columns = append(columns, table.Column{Name: "batch", Kind: table.Int})
	}
	if t.perTask {
		columns = append(columns, table.Column{Name: "partition", Kind: table.Text})
	}
	return columns
}

func (t *tables) writeResults(p *parcel) error {
	w := t.windows
	for i := range p.results {
		result := &p.results[i]
		w.Text(p.keys[result.Key])
		w.Time(result.Start)
		w.Time(result.End)
		w.Int(int64(result.Revision))
		w.Int(result.Count)
		if !t.valued {
			w.Null()
		} else {
			w.Number(significant(result.Sum))
		}
		w.Number(significant(result.Mean()))
		if result.Values == 0 {
			w.Null()
			w.Null()
		} else {
			w.Number(result.Min)
			w.Number(result.Max)
		}
		w.Time(result.At)
		w.Text(string(result.Cause))
		if t.batched {
			w.Int(result.Batch)
		}
		if p.partitions != nil {
			w.Text(p.partitions[result.Task])
		} else if t.perTask {
			w.Text(strconv.Itoa(int(result.Task)))
		}
		w.End()
	}
	p.results = p.results[:0]
	return w.Err()
}

func wrongColumns() []table.Column {
	return []table.Column{
		{Name: "key", Kind: table.Text}, {Name: "start", Kind: table.Time}, {Name: "end", Kind: table.Time},
		{Name: "count", Kind: table.Int}, {Name: "true_count", Kind: table.Int}, {Name: "sum", Kind: table.Number}, {Name: "true_sum", Kind: table.Number},
	}
}

func (t *tables) writeWrong(w policies.WrongWindow) {
	t.wrong.Text(t.in.WindowKeys()[w.Key])
	t.wrong.Time(w.Start)
	t.wrong.Time(w.End)
	t.wrong.Int(w.Sent.Count)
	t.wrong.Int(w.True.Count)
	t.wrong.Number(significant(w.Sent.Sum))
	t.wrong.Number(significant(w.True.Sum))
	t.wrong.End()
}

// significant rounds x to 15 digits. Those after them are only the noise of
// adding in one order or another: 119.91000000000001 for 119.91.
func significant(x float64) float64 {
	size, scale := math.Abs(x), int64(1e15)
	if !(size >= 0.1 && size < 1e15) {
		if size > 0 && size < 0.1 {
			x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64) // it reads what it wrote
		}
		return x
	}
	for whole := int64(size); whole > 0; whole /= 10 {
		scale /= 10
	}
	return math.RoundToEven(x*float64(scale)) / float64(scale)
}
