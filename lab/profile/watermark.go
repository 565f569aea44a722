package profile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/stream"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// maxTunedEvents is the longest log that is tuned unasked, since tuning takes far longer than the rest.
const maxTunedEvents = 1_000_000

// tune asks [stream.Tune] for the watermark of a Flink job that may lose the events beyond the
// percentile. Its windows are the shortest there are, so that the advice holds for any others.
// Where there is no watermark to advise, it says why.
func (s *source) tune(ctx context.Context, fixClocks bool) (_ *results.Watermark, whyNone string, err error) {
	if s.account.Events > maxTunedEvents && !s.AlwaysTune && !s.Estimated() {
		return nil, fmt.Sprintf("the log has over %s, so run latelab tune, or add --save", text.Plural(maxTunedEvents, "event")), nil
	}
	job := policies.Job{Engine: "flink", Window: policies.Window{Size: time.Millisecond}, FixClocks: fixClocks, Columns: s.Options.Columns}
	if !fixClocks {
		job.Key = ""
	}
	maxLost := math.Round((100-s.Rule.Percentile)*1e9) / 1e11
	t, err := stream.Tune(ctx, s.Log, stream.Options{
		Job: job, AdviceOnly: true, Budget: results.StreamBudget{MaxLost: &maxLost}, From: s.From, To: s.To, TempDir: s.TempDir, Progress: s.Progress,
	})
	switch {
	case errors.Is(err, stream.ErrCannotTell):
		return nil, strings.TrimPrefix(err.Error(), stream.ErrCannotTell.Error()+": "), nil
	case err != nil:
		return nil, "", err
	case t.Deploy == nil:
		return nil, fmt.Sprintf("none keeps a Flink job running with at most %s of the events lost. latelab tune says why", text.Percent(maxLost)), nil
	}
	d := t.Deploy
	return &results.Watermark{Seconds: d.WatermarkS, IdleS: d.IdleS, MaxAheadS: d.MaxAheadS, LostShare: d.LostShare, NeedsS: d.NeedsS}, "", nil
}

// addWatermark gives a profile its watermark, with the share of events that a drift check would find in time for it.
func (s *source) addWatermark(ctx context.Context, p *results.Profile) error {
	if c := p.Caveat; c != nil && c.About == results.AboutInput && c.Code != results.WarnWholeHourOffset.Code { // a steady offset makes no disorder
		p.NoWatermark = c.Sentence
		return nil
	}
	w, whyNone, err := s.tune(ctx, s.FixClocks)
	if p.NoWatermark = whyNone; w == nil {
		return err
	}
	if p.Partitioned != nil {
		p.Partitioned.Watermark = w
	} else {
		p.Whole().Watermark = w
	}
	var check *watermarkCheck
	err = s.each(ctx, func() (func(Batch) error, error) {
		check = newWatermarkCheck(p)
		forever := driftPeriods{length: 1 << 62}
		return func(b Batch) error { return check.add(&b, &forever) }, nil
	})
	if err == nil {
		w.Covered = 1 - check.judge(1).LateShare
	}
	return err
}
