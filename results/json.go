package results

import (
	"encoding/json"
	"math"
	"time"

	"github.com/latelab/latelab/results/settings"
)

// A nullable is a number that JSON gives as null where it is NaN or endless.
type nullable float64

func (n nullable) MarshalJSON() ([]byte, error) {
	if x := float64(n); !math.IsNaN(x) && !math.IsInf(x, 0) {
		return json.Marshal(x)
	}
	return []byte("null"), nil
}

// orNull returns nil for the zero value, which JSON gives as null.
func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// orEmpty returns a list that JSON gives as [], never as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

type pipelineJSON struct {
	Schedule  string  `json:"schedule"`
	Delays    string  `json:"delays"`
	Policy    string  `json:"policy"`
	Watermark float64 `json:"watermark_s"`
}

func (p Pipeline) json() pipelineJSON {
	return pipelineJSON{p.Schedule, p.Delays, p.Policy, inSeconds(p.Watermark)}
}

// MarshalJSON writes the story with snake_case keys and null for what does not apply.
func (s Story) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Entity    string       `json:"entity"`
		Schedule  string       `json:"schedule"`
		Delays    string       `json:"delays"`
		Simulated bool         `json:"simulated"`
		Seed      int          `json:"seed"`
		Cutoff    time.Time    `json:"cutoff"`
		Label     nullable     `json:"label"`
		Rows      int          `json:"rows"`
		Features  []string     `json:"features"`
		Truth     StoryRow     `json:"truth"`
		Pipelines []StoryRow   `json:"pipelines"`
		Events    []StoryEvent `json:"events"`
	}{s.Entity, s.Schedule, s.Delays, s.Simulated, s.Seed, s.Cutoff.UTC(), nullable(s.Label), s.Rows, orEmpty(s.Features), s.Truth, orEmpty(s.Pipelines), orEmpty(s.Events)})
}

// MarshalJSON writes the row as part of a story. The truth has no policy or watermark.
func (r StoryRow) MarshalJSON() ([]byte, error) {
	values := make([]nullable, len(r.Values))
	for i, v := range r.Values {
		values[i] = nullable(v)
	}
	var watermark *float64
	if r.Policy != "" {
		watermark = new(inSeconds(r.Watermark))
	}
	return json.Marshal(struct {
		Policy    string     `json:"policy,omitempty"`
		Watermark *float64   `json:"watermark_s,omitempty"`
		HasRow    bool       `json:"has_row"`
		Differs   bool       `json:"differs"`
		Values    []nullable `json:"values"`
		Texts     []string   `json:"texts,omitempty"`
		Score     nullable   `json:"score"`
		Rank      *int       `json:"rank"`
	}{r.Policy, watermark, r.HasRow, r.Differs, values, r.Texts, nullable(r.Score), orNull(r.Rank)})
}

// DelayS returns how long the event took to arrive, in seconds: +Inf if it never did.
func (e StoryEvent) DelayS() float64 {
	if e.Arrival.IsZero() {
		return math.Inf(1)
	}
	return float64(e.Arrival.UnixMicro()-e.Time.UnixMicro()) / 1e6
}

// MarshalJSON writes the event as part of a story. An arrival past the year
// 9999, which RFC 3339 cannot spell, is null like one that never came.
func (e StoryEvent) MarshalJSON() ([]byte, error) {
	var arrival *time.Time
	if !e.Arrival.IsZero() && e.Arrival.UTC().Year() <= 9999 {
		arrival = new(e.Arrival.UTC())
	}
	return json.Marshal(struct {
		Row     int64      `json:"row"`
		Unit    string     `json:"unit,omitempty"`
		Count   int        `json:"count"`
		Time    time.Time  `json:"event_time"`
		Stamp   time.Time  `json:"stamped_time"`
		Arrival *time.Time `json:"arrival_time"`
		Delay   nullable   `json:"delay_s"`
		Had     []bool     `json:"had"`
		Source  string     `json:"source,omitempty"`
		Key     string     `json:"key,omitempty"`
		Void    bool       `json:"void,omitempty"`
	}{e.Row, e.Unit, e.Count, e.Time.UTC(), e.Stamp.UTC(), arrival, nullable(e.DelayS()), orEmpty(e.Had), e.Source, e.Key, e.Void})
}

// MarshalJSON writes h with snake_case keys and null for what does not apply.
func (h Hurt) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Entity string    `json:"entity"`
		Cutoff time.Time `json:"cutoff"`
		pipelineJSON
		Simulated      bool     `json:"simulated"`
		MissingEvents  int      `json:"missing_events"`
		FeaturesDiffer int      `json:"features_differ"`
		NoRow          bool     `json:"no_row"`
		TrueScore      nullable `json:"true_score"`
		Score          nullable `json:"score"`
		TrueRank       *int     `json:"true_rank"`
		Rank           *int     `json:"rank"`
	}{h.Entity, h.Cutoff.UTC(), h.json(), h.Simulated, h.MissingEvents, h.FeaturesDiffer, h.NoRow, nullable(h.TrueScore), nullable(h.Score), orNull(h.TrueRank), orNull(h.Rank)})
}

// MarshalJSON adds warnings, which are the sentences of the doubts.
func (d Decision) MarshalJSON() ([]byte, error) {
	type tagged Decision
	return json.Marshal(append(fieldsOf(tagged(d)), field("warnings", d.Doubts.Sentences())))
}

type candidateJSON struct {
	Qualifies   bool     `json:"qualifies"`
	Watermark   *float64 `json:"watermark_s"`    // null unless it qualifies
	NearestMiss *float64 `json:"nearest_miss_s"` // null if it does
	Checks      []Check  `json:"checks"`
}

func (c Candidate) json() candidateJSON {
	j := candidateJSON{Qualifies: c.Qualifies, Checks: orEmpty(c.Checks)}
	if c.Qualifies {
		j.Watermark = new(inSeconds(c.Watermark))
	} else if len(c.Checks) > 0 {
		j.NearestMiss = new(inSeconds(c.Watermark))
	}
	return j
}

// MarshalJSON writes the choice with its watermark under watermark_s if it
// qualifies, and under nearest_miss_s if not.
func (c Choice) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Policy string `json:"policy"`
		candidateJSON
		Segments []SegmentChoice `json:"segments"`
		Reason   string          `json:"reason"`
		Next     []string        `json:"next"`
		Settings []settings.Code `json:"settings"`
	}{c.Policy, c.json(), orEmpty(c.Segments), c.Reason, orEmpty(c.Next), orEmpty(c.Settings)})
}

// MarshalJSON writes the segment's choice in the form of a policy's.
func (c SegmentChoice) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Segment string `json:"segment"`
		candidateJSON
	}{c.Segment, c.json()})
}

// MarshalJSON writes the check with snake_case keys, and null for a worst case with no bound.
func (c Check) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Limit      Limit    `json:"limit"`
		Allowed    float64  `json:"allowed"`
		Worst      nullable `json:"worst"`
		Figure     nullable `json:"figure"`
		Interval   bool     `json:"interval"`
		Passes     bool     `json:"passes"`
		Schedule   string   `json:"schedule"`
		Delays     string   `json:"delays"`
		Segment    *string  `json:"segment"`
		CannotTell *string  `json:"cannot_tell"`
	}{c.Limit, c.Allowed, nullable(c.Worst), nullable(c.Figure), c.FromInterval, c.Passes(), c.Schedule, c.Delays, c.Segment, orNull(c.CannotTell)})
}
