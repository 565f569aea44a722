package inspect

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/study/dataset"
	"github.com/latelab/latelab/lab/internal/study/frame"
	"github.com/latelab/latelab/lab/internal/study/judge"
	"github.com/latelab/latelab/lab/internal/study/runner"
	"github.com/latelab/latelab/lab/internal/study/serve"
	"github.com/latelab/latelab/lab/internal/study/world"
	"github.com/latelab/latelab/lab/internal/table"
)

// CheckNames refuses a feature or an input that is named like one of the
// columns that come with it, to a scorer or, if export is set, into a file.
func CheckNames(r *runner.Runner, export bool) error {
	s, taken := r.Study, []string{"entity", "cutoff"}
	if export {
		taken = append(taken, "schedule", "part", "delays", "policy", "watermark_s", "has_row", "differs", "label", "score")
	}
	for _, name := range s.Features.Names() {
		if slices.Contains(taken, name) {
			return s.Errorf("features."+name, "rows come with a column of this name already: rename the feature")
		}
	}
	for _, in := range r.Data.Own.Inputs {
		if slices.Contains(taken, in.Name) {
			return s.Errorf("", "the input %q is named like a column that rows come with: rename that column", in.Name)
		}
	}
	return nil
}

// An exporter writes rows, each after some columns that say whose it is.
type exporter struct {
	*table.Writer
	id      dataset.Field // it has no name if rows have none
	wholeID bool          // the ids are written as whole numbers, as the log has them
	scored  bool
}

// Export writes the true rows, and the test rows as each pipeline served them in
// the first seed, to true.parquet and served.parquet in dir. The study must have been run.
func Export(ctx context.Context, r *runner.Runner, dir string) error {
	text := func(name string) table.Column { return table.Column{Name: name, Kind: table.Text} }
	err := exportFile(ctx, r, filepath.Join(dir, "true.parquet"), []table.Column{text("schedule"), text("part")}, exporter.writeTruth)
	if err != nil {
		return err
	}
	lead := []table.Column{text("schedule"), text("delays"), text("policy"), {Name: "watermark_s", Kind: table.Number}, {Name: "differs", Kind: table.Bool}}
	return exportFile(ctx, r, filepath.Join(dir, "served.parquet"), lead, exporter.writeServed)
}

func exportFile(ctx context.Context, r *runner.Runner, path string, columns []table.Column, write func(exporter, context.Context, *runner.Runner, *serve.Schedule) error) error {
	x := exporter{id: r.Data.Own.ID, scored: r.Study.Labelled()}
	return folder.WriteFile(path, func(out io.Writer) (err error) {
		if x.Writer, err = table.NewWriter(out, "parquet", x.columns(ctx, r, columns)); err != nil {
			return err
		}
		for k := 0; err == nil && k < len(r.Schedules); k++ {
			r.Progress("exporting rows", int64(k), int64(len(r.Schedules)))
			err = write(x, ctx, r, r.Schedules[k])
		}
		return errors.Join(err, x.Close())
	})
}

// WriteTrainingSet writes all rows of a study with one schedule, policy and watermark, as they were served
// under some of its delays. id names the column of the log that identifies a scored event, if there is one.
func WriteTrainingSet(ctx context.Context, r *runner.Runner, delays int, id string, out io.Writer, format string) (rows, differ int, err error) {
	x := exporter{id: r.Data.Own.ID}
	if id != "" {
		x.id = dataset.KeyField(id)
		x.wholeID = r.Data.Own.Numbered && wholeIDs(r.Schedules[0], x.id)
	}
	if x.Writer, err = table.NewWriter(out, format, x.columns(ctx, r, []table.Column{{Name: "part", Kind: table.Text}})); err != nil {
		return 0, 0, err
	}
	writePart := func(part string, t *serve.Table, changed serve.Rows) error {
		if t == nil {
			return nil
		}
		rows, differ = rows+t.Len(), differ+changed.Len()
		for _, row := range rank.By(t.Time, nil) {
			values, found, _ := asServed(t, changed, row)
			x.Text(part)
			if err := x.writeRow(t, row, values, found, nil); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	err = r.Visit(ctx, []world.ID{{Delays: delays}}, serve.Order{}, func(at runner.Place, p *serve.Pipeline) error {
		return cmp.Or(writePart("train", at.Schedule.Train, p.Train), writePart("test", at.Schedule.Test, p.Test))
	})
	return rows, differ, errors.Join(err, x.Close())
}

func wholeIDs(sc *serve.Schedule, id dataset.Field) bool {
	misspelt := func(name string) bool {
		n, err := strconv.ParseInt(name, 10, 64)
		return err != nil || strconv.FormatInt(n, 10) != name
	}
	return !slices.ContainsFunc(sc.Frames(), func(f *frame.Frame) bool { return slices.ContainsFunc(f.Columns.Texts(id).Names, misspelt) })
}

// columns adds those that writeRow fills to some that come before.
func (x exporter) columns(ctx context.Context, r *runner.Runner, columns []table.Column) []table.Column {
	rows := r.Schedules[0].Test
	columns = append(columns, table.Column{Name: "entity", Kind: table.Text}, table.Column{Name: "cutoff", Kind: table.Time}, table.Column{Name: "has_row", Kind: table.Bool})
	for k, name := range r.Study.Features.Names() {
		column := table.Column{Name: name, Kind: table.Number}
		if rows.Texts[k] != nil {
			column.Kind = table.Text
		}
		columns = append(columns, column)
	}
	var inputs []eventlog.Column
	for _, in := range rows.Inputs {
		inputs = append(inputs, eventlog.Column{Name: in.Name, Kind: in.Kind})
	}
	columns = append(columns, feed.TableColumns(ctx, nil, inputs)...)
	if r.Study.Labelled() {
		columns = append(columns, table.Column{Name: "label", Kind: table.Number})
	}
	if x.scored {
		columns = append(columns, table.Column{Name: "score", Kind: table.Number})
	}
	if x.id.Name != "" {
		id := table.Column{Name: x.id.Name, Kind: table.Text}
		if x.wholeID {
			id.Kind = table.Int
		}
		for slices.ContainsFunc(columns, func(c table.Column) bool { return c.Name == id.Name }) {
			id.Name = "row_" + id.Name
		}
		columns = append(columns, id)
	}
	return columns
}

func (x exporter) writeTruth(ctx context.Context, r *runner.Runner, sc *serve.Schedule) (err error) {
	var truth judge.Scoring
	if r.Study.Labelled() {
		if truth, err = r.Models.Truth(ctx, sc, 0); err != nil {
			return err
		}
	}
	writePart := func(part string, t *serve.Table, scores []float64) error {
		for row := int32(0); t != nil && int(row) < t.Len(); row++ {
			x.Text(sc.Name)
			x.Text(part)
			if err := x.writeRow(t, row, t.Row(row), t.HasRow[row], scores); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	if err := writePart("train", sc.Train, nil); err != nil {
		return err
	}
	return writePart("test", sc.Test, truth.Scores)
}

func (x exporter) writeServed(ctx context.Context, r *runner.Runner, sc *serve.Schedule) error {
	return visit(ctx, r, tour{schedule: sc, delays: allDelays(r)}, func(v view) error {
		for row := range int32(sc.Test.Len()) {
			values, found, differs := asServed(sc.Test, v.changed, row)
			x.Text(v.pipeline.Schedule)
			x.Text(v.pipeline.Delays)
			x.Text(v.pipeline.Policy)
			x.Number(v.pipeline.Watermark.Seconds())
			x.Bool(differs)
			if err := x.writeRow(sc.Test, row, values, found, v.scores); err != nil {
				return err
			}
		}
		return nil
	})
}

func (x exporter) writeRow(t *serve.Table, row int32, values []float64, found bool, scores []float64) error {
	x.Text(t.Entities[t.Entity[row]])
	x.Time(t.Time[row])
	x.Bool(found)
	for k, value := range values {
		switch {
		case t.Texts[k] == nil:
			x.Number(value)
		case math.IsNaN(value):
			x.Null()
		default:
			x.Text(t.Texts[k][int(value)])
		}
	}
	for i := range t.Inputs {
		x.writeInput(&t.Inputs[i], int(row))
	}
	if t.Label != nil {
		x.Number(t.Label[row])
	}
	if x.scored {
		x.Number(at(scores, row))
	}
	if x.wholeID {
		id, _ := strconv.ParseInt(t.Columns.Texts(x.id).At(int(row)), 10, 64)
		x.Int(id)
	} else if x.id.Name != "" {
		x.Text(t.Columns.Texts(x.id).At(int(row)))
	}
	return x.EndRow()
}

func (x exporter) writeInput(in *model.Column, row int) {
	switch {
	case in.Null(row):
		x.Null()
	case in.Kind == eventlog.Text:
		x.Text(in.Texts[in.Codes[row]])
	case in.Kind == eventlog.Time:
		x.Time(in.Times[row])
	case in.Kind == eventlog.Bool:
		x.Bool(in.Numbers[row] != 0)
	default:
		x.Number(in.Numbers[row])
	}
}
