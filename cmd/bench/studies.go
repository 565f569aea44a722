package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	growth    = 5   // how much larger the job of an awkward shape is than the one it is held against
	allowance = 1.2 // how much faster than the job its cost may grow
)

// A study is a study file's parts. Its pipelines are kept and dropped at each watermark, unless it has its own policies.
type study struct {
	log, entity string
	features    []string
	judged      string // the label and the model, if any
	schedule    string
	window      string
	watermarks  []string
	policies    string // with any delays
}

func (s study) String() string {
	return fmt.Sprintf(`log: {path: %q, entity: %s, event_time: event_time, arrival_time: arrival_time}
features:
  %s
%s
schedules:
  main: {%s}
%s
window: %s
watermarks: [%s]
draws: 1000
`, s.log, s.entity, strings.Join(s.features, "\n  "), s.judged, s.schedule, cmp.Or(s.policies, "policies: [kept, dropped]"), s.window, strings.Join(s.watermarks, ", "))
}

// shopStudy has the retail study's features and formula, 5 cutoffs and 12 pipelines.
func shopStudy(log string) study {
	return study{
		log: log, entity: "customer",
		features: []string{
			"recency: {agg: since_last, in: 1d}",
			"frequency: {agg: count, where: not returned}",
			"money: {agg: sum, of: amount}",
			"return_share: {agg: mean, of: returned}",
			"tenure: {agg: since_first, in: 1d}",
			"products: {agg: distinct, of: product, where: not returned}",
		},
		judged:   "label: {where: not returned, within: 30d}\nmodel: {kind: formula, score: frequency / (recency + 30)}",
		schedule: "test: {from: 2025-07-01, to: 2025-11-01, every: 1mo}",
		window:   "1d", watermarks: []string{"0", "15m", "1h", "6h", "24h", "48h"},
	}
}

// grow races the study of a size against that of size/factor.
func (b *bench) grow(size, factor int, of func(size int) (study, error)) (outcome, error) {
	var lines [2][]string
	var pipelines [2]int
	dirs := [2]string{b.scratch("large"), b.scratch("small")}
	for side, n := range []int{size, size / factor} {
		s, err := of(n)
		if err != nil {
			return outcome{}, err
		}
		if err := os.WriteFile(dirs[side]+".yaml", []byte(s.String()), 0o666); err != nil {
			return outcome{}, err
		}
		lines[side], pipelines[side] = []string{b.latelab, "run", dirs[side] + ".yaml", "--out", dirs[side]}, 2*len(s.watermarks)
	}
	o, err := b.race(lines[0], lines[1])
	if err != nil {
		return o, err
	}
	o.against = fmt.Sprintf("itself at 1/%d", factor)
	o.target = target{timeRatio: allowance * float64(factor), memoryRatio: allowance * float64(factor)}
	if b.verify {
		_, err = b.once(b.latelab, "verify", dirs[1], "--seeds", "1")
	}
	return o, errors.Join(err, checkRun(dirs[0], pipelines[0]), checkRun(dirs[1], pipelines[1]))
}

// checkRun makes sure that a run had work to do: every pipeline is there, and late events changed some rows.
func checkRun(dir string, pipelines int) error {
	summary, err := readCSV(filepath.Join(dir, "summary.csv"))
	if err != nil {
		return err
	}
	differ := 0.0
	for _, r := range summary {
		differ += r.number("rows_differ")
	}
	if len(summary) != pipelines || !(differ > 0) {
		return fmt.Errorf("%s has %d of %d pipelines, in which %v rows differ", dir, len(summary), pipelines, differ)
	}
	return nil
}

func largeStudy(b *bench) (outcome, error) {
	o, err := b.grow(100_000_000, 10, func(events int) (study, error) {
		log, err := b.generate("shop", events, events/500, "parquet")
		return shopStudy(log), err
	})
	o.target.memoryRatio, o.target.peak = 0, 8192*mebibyte
	return o, err
}

// scoredEvents learns from the first week of the cards, and scores each payment of the other three.
func scoredEvents(b *bench) (outcome, error) {
	o, err := b.grow(1_000_000, growth, func(scored int) (study, error) {
		scored = max(scored, int(2000/b.scale)) // fewer may hold no fraud to learn from
		log, err := b.generate("cards", scored*27/20, scored/30, "parquet")
		return study{
			log: log, entity: "card",
			features: []string{
				"payments: {agg: count, over: 10m}",
				"spent: {agg: sum, of: amount, over: 10m}",
				"largest: {agg: max, of: amount, over: 10m}",
				"merchants: {agg: distinct, of: merchant, over: 1h}",
				"usual: {agg: mean, of: amount, over: 1d}",
				"silence: {agg: since_last, in: 1s}",
			},
			judged:   "inputs: [amount]\nlabel: {column: fraud}\nmodel: {kind: boosted}\nseeds: 20",
			schedule: "train: {at: events, from: 2025-03-02, to: 2025-03-07}, test: {at: events, from: 2025-03-08, to: 2025-03-29}",
			window:   "1m", watermarks: []string{"0", "1s", "5s", "30s", "2m", "10m"},
		}, err
	})
	o.target.wall = time.Minute
	return o, err
}

func (b *bench) shapeStudy(shape string, size int) (study, error) {
	n := strconv.Itoa(b.scaled(size))
	log, err := b.input(shape+"-"+n, b.self, "write-shape", shape, n)
	return shopStudy(log), err
}

func hotEntity(b *bench) (outcome, error) {
	return b.grow(10_000_000, growth, func(events int) (study, error) { return b.shapeStudy("hot-entity", events) })
}

// verifyHotKeys scores every event of two cards. The plain way walks all of a card's events for each row, so it must take a sample.
func verifyHotKeys(b *bench) (outcome, error) {
	_, err := b.grow(500_000, 10, func(events int) (study, error) {
		log, err := b.generate("cards", events, 2, "parquet")
		return study{
			log: log, entity: "card", features: []string{"payments: {agg: count, over: 10m}", "spent: {agg: sum, of: amount, over: 1d}"},
			schedule: "test: {at: events, from: 2025-03-02, to: 2025-03-29}", window: "1m", watermarks: []string{"0", "30s"},
		}, err
	})
	if err != nil {
		return outcome{}, err
	}
	o, err := b.race([]string{b.latelab, "verify", b.scratch("large")}, []string{b.latelab, "verify", b.scratch("small")})
	o.against, o.target = "itself at 1/10", target{timeRatio: 10}
	return o, err
}

func oneEventEntities(b *bench) (outcome, error) {
	return b.grow(5_000_000, growth, func(events int) (study, error) {
		s, err := b.shapeStudy("one-event", events)
		s.judged = "" // nobody comes back, so there is nothing to predict
		return s, err
	})
}

func manyFiles(b *bench) (outcome, error) {
	return b.grow(10_000, growth, func(files int) (study, error) { return b.shapeStudy("files", files) })
}

// growShop grows one part of the study of a fixed log.
func (b *bench) growShop(size, entities int, set func(s *study, size int)) (outcome, error) {
	return b.grow(size, growth, func(size int) (study, error) {
		log, err := b.generate("shop", 1_000_000, entities, "parquet")
		s := shopStudy(log)
		set(&s, size)
		return s, err
	})
}

func manyCutoffs(b *bench) (outcome, error) {
	return b.growShop(10_000, 1000, func(s *study, cutoffs int) {
		const minutes = 300_000 // from the first cutoff to just after the last
		from, every := time.Date(2025, time.April, 1, 0, 0, 0, 0, time.UTC), max(minutes/b.scaled(cutoffs), 1)
		s.schedule = fmt.Sprintf("test: {from: %s, to: %s, every: %dm}",
			from.Format(time.RFC3339), from.Add((minutes-1)*time.Minute).Format(time.RFC3339), every)
	})
}

func manyWatermarks(b *bench) (outcome, error) {
	return b.growShop(50, 20_000, func(s *study, watermarks int) {
		s.watermarks = nil
		for i := range watermarks {
			s.watermarks = append(s.watermarks, fmt.Sprint(i*i*180_000/(watermarks*watermarks), "s")) // up to 50 h, densest near 0
		}
	})
}

func manyFeatures(b *bench) (outcome, error) {
	return b.growShop(100, 20_000, func(s *study, features int) {
		aggregates := []string{"count", "sum, of: amount", "mean, of: amount", "max, of: amount", "stddev, of: amount",
			"distinct, of: product", "percentile, percentile: 90, of: amount", "last, of: amount", "min, of: amount", "since_first"}
		for i := len(s.features); i < features; i++ {
			s.features = append(s.features, fmt.Sprintf("f%d: {agg: %s, over: %dd}", i, aggregates[i%len(aggregates)], 7+i*100/features))
		}
	})
}
