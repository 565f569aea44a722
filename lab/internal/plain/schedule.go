package plain

import (
	"context"
	"slices"
	"time"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/internal/model"
	"github.com/latelab/latelab/lab/internal/study"
)

// A schedule is the truth of one schedule.
type schedule struct {
	*data
	study.Schedule
	name        string
	test, train *frame // train is nil unless something is learned
	pooled      bool
	// lines holds the test rows behind each line that a pipeline has in the run's files.
	lines map[key][]int
	// weights holds each test row's weight: as the rows are, then in the first redraws.
	weights [][]float64
}

func (d *data) newSchedule(ctx context.Context, entry study.Named[study.Schedule]) (sc *schedule, err error) {
	sc = &schedule{data: d, Schedule: entry.Value, name: entry.Name}
	if sc.test, err = d.newFrame(ctx, sc.Schedule, sc.Test, span.Never); err != nil {
		return nil, err
	}
	if d.Study.Trains() || d.Study.ServesTraining(sc.Schedule) {
		if sc.train, err = d.newFrame(ctx, sc.Schedule, *sc.Train, sc.test.cutoffs[0]); err != nil {
			return nil, err
		}
	}
	const rowsPerCutoff = 30
	sc.pooled = sc.AtEvents() || d.listed != nil && !sc.Test.Stepped() && len(sc.test.rows) < rowsPerCutoff*len(sc.test.cutoffs)
	if sc.Pool != nil {
		sc.pooled = *sc.Pool
	}
	sc.findLines()
	return sc, nil
}

func day(t int64, zone *time.Location) string {
	return time.UnixMicro(t).In(zone).Format(time.DateOnly)
}

// period names the line of per_cutoff.csv that a cutoff belongs to.
func (sc *schedule) period(cutoff int64) string {
	if sc.pooled {
		return day(cutoff, sc.Study.Zone())
	}
	return span.Stamp(cutoff)
}

func (sc *schedule) findLines() {
	sc.lines = map[key][]int{}
	for i := range sc.test.rows {
		r := &sc.test.rows[i]
		lines := []key{{file: summaryFile}, {file: cutoffFile, line: sc.period(r.time)}}
		if sc.segment != nil {
			var values []string
			for _, column := range sc.segment {
				values = append(values, column.textOf(r))
			}
			lines = append(lines, key{file: segmentsFile, line: study.SegmentName(values)})
		}
		for _, at := range lines {
			sc.lines[at] = append(sc.lines[at], i)
		}
	}
}

// blocks names what each test row is redrawn with.
func (sc *schedule) blocks() []string {
	names := make([]string, len(sc.test.rows))
	for i := range names {
		switch r := &sc.test.rows[i]; {
		case sc.redraw != nil:
			names[i] = sc.redraw.textOf(r)
		case sc.Study.Redraw == "day":
			names[i] = day(r.time, sc.Study.Zone())
		default:
			names[i] = r.block()
		}
	}
	return names
}

// checkedDraws is how many of the redraws are recomputed.
const checkedDraws = 2

// weigh sets the weights of all schedules, whose blocks are redrawn together.
func (d *data) weigh(schedules []*schedule) {
	var all []string
	for _, sc := range schedules {
		all = append(all, sc.blocks()...)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	weight := d.Redraws(len(all))
	for _, sc := range schedules {
		sc.weights = [][]float64{slices.Repeat([]float64{1}, len(sc.test.rows))}
		for draw := range min(checkedDraws, *d.Study.Draws) {
			var weights []float64
			for _, name := range sc.blocks() {
				block, _ := slices.BinarySearch(all, name)
				weights = append(weights, float64(weight(block, draw)))
			}
			sc.weights = append(sc.weights, weights)
		}
	}
}

// fit returns the model for a seed, trained on these rows if it is trained at all.
func (sc *schedule) fit(ctx context.Context, train *table, seed int) (model.Model, error) {
	switch sc.Study.Model.Kind {
	case "boosted":
		return model.NewTrainer(sc.train.table, train.values, nil).Train(ctx, seed%*sc.Study.Seeds)
	case "scorer":
		if sc.Study.Tries(study.Retrain) {
			return model.NewRefitter(sc.scorer), nil
		}
		return sc.scorer, nil
	}
	return sc.definition.Model(sc.test.table, nil)
}

// score returns nil if there is no model.
func (sc *schedule) score(ctx context.Context, m model.Model, t *table) ([]float64, error) {
	if m == nil {
		return nil, nil
	}
	scores := make([]float64, len(sc.test.rows))
	return scores, m.Score(ctx, model.All(sc.test.table, t.values), scores)
}

// A trial is one schedule under one seed's delays and model.
type trial struct {
	*schedule
	drawn []delays.Arrivals // by source
	seed  int
	model model.Model // nil with no label
	truth judged
	held  float64 // the threshold; NaN if there is none
}

func (sc *schedule) newTrial(ctx context.Context, delay, seed int) (t *trial, err error) {
	t = &trial{schedule: sc, seed: seed, drawn: make([]delays.Arrivals, len(sc.sources))}
	for i, s := range sc.sources {
		if t.drawn[i], err = s.draw(delay, seed); err != nil {
			return nil, sc.blame(s.DelayKey(delay), err)
		}
	}
	if !sc.Study.Labelled() {
		return t, nil
	}
	var truth *table
	if sc.train != nil {
		truth = sc.train.truth
	}
	if t.model, err = sc.fit(ctx, truth, seed); err != nil {
		return nil, err
	}
	scores, err := sc.score(ctx, t.model, sc.test.truth)
	if err == nil {
		t.held = sc.threshold(scores)
		t.truth = sc.decide(scores, t.held)
	}
	return t, err
}
