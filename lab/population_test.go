package lab_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/results"
)

// A population is entities that each act at a rate of their own, for some days.
type population struct {
	entities, days int
	lateness       lateness
}

const gateways = 50

// A lateness draws the outages of one log. arrival gives the day on which an
// event arrives through a gateway.
type lateness func(r *rand.Rand, days int) (arrival func(day float64, gateway int) float64, outages int)

// oneByOne makes 15% of events a day late.
func oneByOne(r *rand.Rand, _ int) (func(float64, int) float64, int) {
	return func(day float64, _ int) float64 {
		if r.Float64() < 0.15 {
			return day + 1
		}
		return day
	}, 0
}

// badDays makes all of a day's events a day late, with this chance for each of so many groups of gateways.
func badDays(r *rand.Rand, days, groups int, chance float64) (func(float64, int) float64, int) {
	late, outages := make([]float64, groups*days), 0
	for i := range late {
		if r.Float64() < chance {
			late[i] = 1
			outages++
		}
	}
	return func(day float64, gateway int) float64 { return day + late[gateway%groups*days+int(day)] }, outages
}

func gatewayDays(r *rand.Rand, days int) (func(float64, int) float64, int) {
	return badDays(r, days, gateways, 0.15)
}

func wholeDays(r *rand.Rand, days int) (func(float64, int) float64, int) {
	return badDays(r, days, 1, 0.15)
}

func rareDays(r *rand.Rand, days int) (func(float64, int) float64, int) {
	return badDays(r, days, 1, 0.04)
}

// stoppages hold the whole feed after it has been up for two weeks on average, and release it at their end.
func stoppages(r *rand.Rand, days int, length func() float64) (func(float64, int) float64, int) {
	var downs [][2]float64
	for start := 14 * r.ExpFloat64(); start < float64(days); {
		end := start + length()
		downs, start = append(downs, [2]float64{start, end}), end+14*r.ExpFloat64()
	}
	return func(day float64, _ int) float64 {
		for _, down := range downs {
			if down[0] <= day && day < down[1] {
				return down[1]
			}
		}
		return day
	}, len(downs)
}

func severalDays(r *rand.Rand, days int) (func(float64, int) float64, int) {
	return stoppages(r, days, func() float64 { return 2 + 3*r.Float64() })
}

func heavyTail(r *rand.Rand, days int) (func(float64, int) float64, int) {
	return stoppages(r, days, func() float64 { return math.Exp(r.NormFloat64()) })
}

// An act is an event, in seconds from the origin.
type act struct{ at, arrived int64 }

// acts returns the events of each entity in one of the population's logs, and how many outages that has.
func (p population) acts(seed uint64) (entities [][]act, outages int) {
	r := rand.New(rand.NewPCG(seed, 1))
	arrival, outages := p.lateness(r, p.days)
	entities = make([][]act, p.entities)
	for entity := range entities {
		rate := 0.1 + 0.6*r.ExpFloat64()
		if p.entities < 20 { // an interval takes so few as given, so every log has the same
			rate = 0.2 * float64(1+entity)
		}
		for day := r.ExpFloat64() / rate; day < float64(p.days); day += r.ExpFloat64() / rate {
			entities[entity] = append(entities[entity], act{int64(day * 86400), int64(arrival(day, entity%gateways) * 86400)})
		}
	}
	return entities, outages
}

// log returns those events as a table. Each entity's id starts with prefix.
func (p population) log(seed uint64, prefix string) ([]arrow.Record, int) {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "who", Type: arrow.BinaryTypes.String}, {Name: "gateway", Type: arrow.BinaryTypes.String},
		{Name: "t", Type: arrow.FixedWidthTypes.Timestamp_s}, {Name: "arrived", Type: arrow.FixedWidthTypes.Timestamp_s},
	}, nil))
	entities, outages := p.acts(seed)
	for entity, acts := range entities {
		who, via := fmt.Sprint(prefix, entity), fmt.Sprint(entity%gateways)
		for _, a := range acts {
			b.Field(0).(*array.StringBuilder).Append(who)
			b.Field(1).(*array.StringBuilder).Append(via)
			b.Field(2).(*array.TimestampBuilder).Append(arrow.Timestamp(origin.Unix() + a.at))
			b.Field(3).(*array.TimestampBuilder).Append(arrow.Timestamp(origin.Unix() + a.arrived))
		}
	}
	return []arrow.Record{b.NewRecord()}, outages
}

// run drops the late events, and ranks entities by their events in the last three
// days. Each line of changes replaces the study's of the same key, or is added.
func (p population) run(t *testing.T, changes string, o lab.Options) *results.Run {
	t.Helper()
	source := changes
	for line := range strings.Lines(fmt.Sprintf(`
log: {entity: who, event_time: t, arrival_time: arrived}
features: {recent: {agg: count, over: 3d, default: 0}}
label: {within: 1d}
model: {kind: formula, score: recent}
schedules: {daily: {test: {from: 2025-03-06, to: %s, every: 1d}}}
policies: [dropped]
watermarks: [0]
seeds: 1`, origin.AddDate(0, 0, p.days-2).Format("2006-01-02"))) {
		if key, _, _ := strings.Cut(line, ":"); !strings.Contains("\n"+changes, "\n"+key+":") {
			source += "\n" + line
		}
	}
	return must(must(lab.ParseStudy(source))(t).Run(context.Background(), o))(t)
}
