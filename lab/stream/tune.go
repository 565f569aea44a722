package stream

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/table"
	"github.com/latelab/latelab/lab/stream/internal/advice"
	"github.com/latelab/latelab/lab/stream/internal/events"
	"github.com/latelab/latelab/lab/stream/internal/out"
	"github.com/latelab/latelab/results"
	"github.com/latelab/latelab/results/settings"
)

// DefaultMaxLost is the limit on loss that [Tune] takes if its budget has none.
const DefaultMaxLost = 0.001

// Tune finds the watermark, or for Kafka Streams the grace, that keeps a job within its
// budget on nine other periods in ten. It adds an idle timeout and a guard against future
// times if the log calls for them, and replays the whole job. If no watermark will do,
// the tuning has no Deploy. If the log cannot show what the job loses, the error is [ErrCannotTell].
//
// It reads the log once, and keeps about 10 bytes of each event in a temporary file.
func Tune(ctx context.Context, log *eventlog.Log, o Options) (*results.Tuning, error) {
	if o.Compare != nil {
		return nil, fmt.Errorf("tune takes one job, not %d: give one value in place of each list, or compare the jobs with replay", len(o.Compare))
	}
	if err := o.Validate(); err != nil {
		return nil, err
	}
	o.Budget.MaxLost = cmp.Or(o.Budget.MaxLost, new(DefaultMaxLost))
	reading := o.reading(log)
	reading.Job.Value = "" // no figure here depends on it
	in, err := events.Open(ctx, reading)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	recording, err := in.Record(ctx)
	if err != nil {
		return nil, err
	}
	defer recording.Close()
	if why := cmp.Or(in.Empty(), in.Unsure()); why != "" {
		return nil, cannotTell(why)
	}
	job, err := in.Fit(ctx, o.Job)
	if err := cmp.Or(err, in.CheckStop(job)); err != nil {
		return nil, err
	}
	t, deployed, err := advice.Tune(ctx, recording, advice.Question{Job: job, Budget: o.Budget, Period: o.Period, Current: o.Current, AdviceOnly: o.AdviceOnly})
	if err != nil {
		return nil, err
	}
	// A log to tune on may be of any length, but it must be a whole copy of the job's topic.
	whole := Options{Budget: o.Budget, Normal: results.Normal{Topics: o.Normal.Topics, Keyed: o.Normal.Keyed, Gapless: o.Normal.Gapless}}
	if why := unsure(in, whole, []results.Replayed{deployed}); why != "" {
		return nil, cannotTell(why)
	}
	if o.savedWaitS != nil && deployed.LongestWaitS > *o.savedWaitS {
		t.OutgrownWaitS = o.savedWaitS
	}
	t.Inferred, t.Doubts, t.Notes, t.Settings = in.Inferred(), in.Doubts(), in.Notes(), []settings.Code{}
	if n := in.Timeless(); n > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("At any watermark, %s with no usable time count as lost.", text.Plural(n, "row")))
	}
	if t.Deploy != nil && !o.AdviceOnly {
		code, err := in.Code(ctx, t.Job)
		if t.Settings = append(t.Settings, code...); err != nil {
			return nil, err
		}
	}
	if o.Dir == "" {
		return t, nil
	}
	if err := cmp.Or(out.WriteSummary(o.Dir, t.Summary()), in.SaveUnreadable(o.Dir)); err != nil || o.NoTables {
		return t, err
	}
	return t, cmp.Or(writeCurve(t, o.Dir, o.format()), writePeriods(t, o.Dir, o.format()))
}

func writeCurve(t *results.Tuning, dir, format string) error {
	w, err := out.Create(dir, "curve", format,
		table.Column{Name: "watermark_s", Kind: table.Number}, table.Column{Name: "lost", Kind: table.Int},
		table.Column{Name: "lost_share", Kind: table.Number}, table.Column{Name: "median_wait_s", Kind: table.Number})
	if err != nil {
		return err
	}
	for _, p := range t.Curve {
		w.Number(p.WatermarkS)
		w.Int(p.Lost)
		w.Number(p.LostShare)
		w.Number(*cmp.Or(p.MedianWaitS, new(math.NaN())))
		w.End()
	}
	return w.Close()
}

func writePeriods(t *results.Tuning, dir, format string) error {
	w, err := out.Create(dir, "periods", format,
		table.Column{Name: "start", Kind: table.Time}, table.Column{Name: "end", Kind: table.Time},
		table.Column{Name: "lost_out_of", Kind: table.Int}, table.Column{Name: "deployed_lost_share", Kind: table.Number},
		table.Column{Name: "watermark_s", Kind: table.Number}, table.Column{Name: "lost", Kind: table.Int},
		table.Column{Name: "lost_share", Kind: table.Number}, table.Column{Name: "held", Kind: table.Bool})
	if err != nil {
		return err
	}
	for _, p := range t.Periods {
		w.Time(p.Start.UnixMicro())
		w.Time(p.End.UnixMicro())
		w.Int(p.OutOf)
		w.Number(p.DeployedLostShare)
		if p.WatermarkS == nil {
			for range 4 {
				w.Null()
			}
		} else {
			w.Number(*p.WatermarkS)
			w.Int(p.Lost)
			w.Number(p.LostShare)
			w.Bool(p.Held)
		}
		w.End()
	}
	return w.Close()
}
