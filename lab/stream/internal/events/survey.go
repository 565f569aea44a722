package events

import (
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
)

// A Survey holds the facts about a log that do not depend on the watermark.
// Keys and partitions go by the log's own codes.
type Survey struct {
	Events int64 // that have their times
	Keys   []KeyFacts
	// Ahead counts the events whose times are over a second ahead of their arrivals,
	// by the first rung of [span.Ladder] that is no less.
	Ahead []int64
	// Sample holds evenly spaced events, some hundreds at most.
	Sample []policies.Event

	partitions []partitionFacts
	homes      feed.Homes
	watch      *feed.Watch // nil if the log has arrival times

	side         *side
	ladder       []time.Duration
	stride, next int // of the sample
}

// KeyFacts tell of one key's events. Lags are in microseconds.
type KeyFacts struct{ Events, LeastLag, MostLag int64 }

type partitionFacts struct{ events, first, last, longestGap int64 }

func newSurvey(s *side, job policies.Job) *Survey {
	survey := &Survey{side: s, ladder: span.Ladder(), stride: 1}
	if survey.Ahead = make([]int64, len(survey.ladder)+1); !s.Timed() {
		survey.watch = feed.NewWatch(s.Source, job.Delay(), max(job.Watermark+job.Lateness, min(job.WithDefaults().Reach(), time.Minute)))
	}
	return survey
}

func (s *Survey) see(rows *feed.Rows, events []policies.Event) {
	const slack = 1e6 // clocks are often a second out
	s.Keys = append(s.Keys, slices.Repeat([]KeyFacts{{0, span.Never, span.Always}}, len(s.side.Texts(s.side.key))-len(s.Keys))...)
	s.partitions = append(s.partitions, make([]partitionFacts, len(s.side.Texts(s.side.Partition))-len(s.partitions))...)
	placeholders := s.side.Placeholder(span.Always+1) || s.side.Placeholder(span.Never-1)
	nearest, _ := slices.BinarySearch(s.ladder, span.Duration(slack))
	for i := range events {
		e := &events[i]
		if e.Time == eventlog.NoTime {
			continue
		}
		s.Events++
		if placeholders && s.side.Placeholder(e.Arrival) {
			continue
		}
		p, k, lag := &s.partitions[e.Partition], &s.Keys[e.Key], e.Arrival-e.Time
		if p.events++; p.events == 1 {
			p.first, p.last = e.Arrival, e.Arrival
		}
		p.last, p.longestGap = e.Arrival, max(p.longestGap, e.Arrival-p.last)
		if k.Events++; !placeholders || !s.side.Placeholder(e.Time) {
			k.LeastLag, k.MostLag = min(k.LeastLag, lag), max(k.MostLag, lag)
		}
		if lag < -slack {
			rung := nearest
			for rung < len(s.ladder) && s.ladder[rung].Microseconds() < -lag {
				rung++
			}
			s.Ahead[rung]++
		}
	}
	for i := 0; i < len(events) && s.side.Partition != feed.None && !s.homes.Split; i++ {
		if e := &events[i]; !e.NullKey {
			s.homes.See(e.Key, e.Partition)
		}
	}
	for i := 0; i < len(events) && s.watch != nil; i++ {
		if e := &events[i]; e.Time != eventlog.NoTime {
			s.watch.See(rows, i, e.Time, e.Arrival, true)
		}
	}
	s.sample(events)
}

func (s *Survey) sample(events []policies.Event) {
	const most = 512
	for ; s.next < len(events); s.next += s.stride {
		if len(s.Sample) == most {
			for i := range most / 2 {
				s.Sample[i] = s.Sample[2*i]
			}
			s.Sample, s.stride = s.Sample[:most/2], 2*s.stride
		}
		if e := events[s.next]; e.Time != eventlog.NoTime && !s.side.Placeholder(e.Time) && !s.side.Placeholder(e.Arrival) {
			s.Sample = append(s.Sample, e)
		}
	}
	s.next -= len(events)
}

// A Silence is a time in which one partition had no event.
type Silence struct {
	Partition string // with its log, in a join
	Length    time.Duration
}

// Silences returns the longest of any partition, and the longest that lasted until the log ended.
func (in *Input) Silences() (longest, atEnd Silence) {
	whole := in.Arrivals()
	for _, s := range in.sides() {
		names, numbers := s.WithoutTopic(s.Partitions()), s.partitionNumbers()
		facts := slices.Repeat([]partitionFacts{{first: whole.First, last: whole.First}}, len(names))
		for code, p := range s.survey.partitions {
			if p.events > 0 {
				facts[numbers[code]] = p
			}
		}
		for i, p := range facts {
			name := "partition " + names[i] + " of " + s.Log.Name()
			if s.Partition == feed.None {
				name = s.Log.Name()
			}
			if last := span.Duration(whole.Last - p.last); last > atEnd.Length {
				atEnd = Silence{name, last}
			}
			if most := span.Duration(max(p.first-whole.First, p.longestGap, whole.Last-p.last)); most > longest.Length {
				longest = Silence{name, most}
			}
		}
	}
	return longest, atEnd
}

// Heard counts the left log's partitions that have events.
func (in *Input) Heard() (n int) {
	for _, p := range in.left.survey.partitions {
		n += int(min(p.events, 1))
	}
	return n
}

// Keyless returns the share of the left log's events that lack the job's key.
func (in *Input) Keyless() float64 {
	s := in.left
	if null := slices.Index(s.Texts(s.key), ""); s.key != feed.None && null >= 0 && null < len(s.survey.Keys) {
		return float64(s.survey.Keys[null].Events) / float64(max(s.survey.Events, 1))
	}
	return 0
}

// BusiestStop places a stop of some length where most events arrive, as that is where it costs most.
func (in *Input) BusiestStop(length time.Duration) policies.Stop {
	whole, sample := in.Arrivals(), in.left.survey.Sample
	stop := policies.Stop{At: whole.First, For: length}
	// A few samples at least, so that one chance cluster does not choose the place.
	count := min(max(int(float64(len(sample))*float64(length)/float64(Length(whole)+1)), 8), len(sample)-1)
	shortest := span.Never
	for i := 0; count > 0 && i+count < len(sample); i++ {
		if took := sample[i+count].Arrival - sample[i].Arrival; took < shortest {
			shortest, stop.At = took, sample[i].Arrival
		}
	}
	stop.At = max(min(stop.At, whole.Last-length.Microseconds()), whole.First)
	return stop
}
