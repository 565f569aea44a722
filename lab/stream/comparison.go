package stream

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/latelab/latelab/lab/internal/table"
	"github.com/latelab/latelab/lab/stream/internal/out"
	"github.com/latelab/latelab/results"
)

// comparisonColumns are keys of summary.json, but for the three waits. A comparison has those that its jobs have.
func comparisonColumns() (columns []table.Column) {
	add := func(kind table.Kind, names ...string) {
		for _, name := range names {
			columns = append(columns, table.Column{Name: name, Kind: kind})
		}
	}
	add(table.Text, "engine")
	add(table.Number, "watermark_s", "lateness_s")
	add(table.Int, "events", "on_time", "late_accepted", "partly_lost", "dropped", "set_aside", "results", "revisions", "windows", "windows_wrong",
		"rows_sent", "batch_rows", "rows_lacking", "rows_wrong", "peak_state")
	add(table.Number, "delay_median_s", "delay_p99_s", "delay_max_s")
	add(table.Text, "folder")
	add(table.Number, "idle_s", "trigger_s")
	add(table.Int, "lost")
	add(table.Number, "lost_share")
	add(table.Int, "stalled")
	add(table.Bool, "within_budget")
	add(table.Number, "value_lost")
	return columns
}

// comparisonRow returns one job's cells, by their columns.
func comparisonRow(r *results.Replay, j results.Replayed) (row map[string]json.RawMessage) {
	row = map[string]json.RawMessage{"idle_s": []byte("0"), "trigger_s": []byte("0"), "delay_median_s": nil, "delay_p99_s": nil, "delay_max_s": nil}
	for _, f := range slices.Backward(r.Fields(j)) {
		row[f.Key] = f.Value
	}
	var waits map[string]json.RawMessage
	_ = json.Unmarshal(row["result_delay_s"], &waits) // it is an object or null
	for name, wait := range waits {
		row["delay_"+name+"_s"] = wait
	}
	return row
}

func writeComparison(r *results.Replay, o Options) error {
	first := comparisonRow(r, r.Jobs[0])
	columns := slices.DeleteFunc(comparisonColumns(), func(c table.Column) bool { _, has := first[c.Name]; return !has })
	w, err := out.Create(o.Dir, "comparison", o.format(), columns...)
	if err != nil {
		return err
	}
	for _, j := range r.Jobs {
		row := comparisonRow(r, j)
		for _, c := range columns {
			switch cell := row[c.Name]; c.Kind {
			case table.Text:
				w.Text(decoded(cell, ""))
			case table.Int:
				w.Int(decoded[int64](cell, 0))
			case table.Bool:
				w.Bool(decoded(cell, false))
			default:
				w.Number(decoded(cell, math.NaN()))
			}
		}
		w.End()
	}
	return w.Close()
}

// decoded returns the value of a cell, or else missing.
func decoded[T string | int64 | float64 | bool](cell json.RawMessage, missing T) T {
	_ = json.Unmarshal(cell, &missing)
	return missing
}
