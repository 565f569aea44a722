package main

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

const retailSeeds = 20

// apTolerance is how far apart two means of average precision may be: each side holds out its own random rows.
func apTolerance(seeds int) float64 { return 0.002 * math.Sqrt(retailSeeds/float64(seeds)) }

func retail(b *bench) (outcome, error) {
	seeds, ourDir, theirDir := b.scaled(retailSeeds), b.scratch("retail"), b.scratch("retail-peer")
	ours := []string{b.latelab, "reproduce", "--log", b.retail, "--out", ourDir}
	if seeds != retailSeeds {
		ours = append(ours, "--seeds", strconv.Itoa(seeds))
	}
	o, err := b.race(ours, []string{b.python, b.peer("retail_study.py"), b.retail, theirDir, strconv.Itoa(seeds)})
	if err != nil {
		return o, err
	}
	o.against, o.target = "Polars, scikit-learn", target{timeRatio: 1.0 / 15, peak: 512 * mebibyte}
	return o, compareSeeds(filepath.Join(ourDir, "per_seed.csv"), filepath.Join(theirDir, "per_seed.csv"), apTolerance(seeds))
}

// compareSeeds holds each line's counts to the peer's, and the means of the metric and its change.
func compareSeeds(ourPath, theirPath string, tolerance float64) error {
	ours, ourErr := readCSV(ourPath)
	theirs, theirErr := readCSV(theirPath)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}
	key := func(r record) string {
		return fmt.Sprint(r["schedule"], ", ", r["delays"], ", ", r["policy"], ", ", r.number("watermark_s"), " s, seed ", r["seed"])
	}
	byKey := map[string]record{}
	for _, r := range ours {
		byKey[key(r)] = r
	}
	var metric, change [2]float64
	for _, their := range theirs {
		our := byKey[key(their)]
		for _, column := range []string{"rows_differ", "missing_share"} {
			if err := agree(column+" of "+key(their), our.number(column), their.number(column), 1e-9); err != nil {
				return err
			}
		}
		for side, r := range []record{our, their} {
			metric[side] += r.number("metric_true") / float64(len(theirs))
			change[side] += r.number("metric_change") / float64(len(theirs))
		}
	}
	return errors.Join(
		agree("the number of lines", float64(len(ours)), float64(len(theirs)), 0),
		agree("the mean metric_true", metric[0], metric[1], tolerance),
		agree("the mean metric_change", change[0], change[1], tolerance/10),
	)
}

// training times the fitting alone, as each side reports it. The peaks are those of the whole processes.
func training(b *bench) (outcome, error) {
	timer, err := b.build("lab/internal/model/boost/timer")
	if err != nil {
		return outcome{}, err
	}
	script, dir, seeds := b.peer("retail_training.py"), b.scratch(""), b.scaled(retailSeeds)
	if _, err := b.once(b.python, script, "rows", b.retail, dir); err != nil {
		return outcome{}, err
	}
	o, err := b.race([]string{timer, dir, strconv.Itoa(seeds)}, []string{b.python, script, "fit", dir, strconv.Itoa(seeds)})
	if err != nil {
		return o, err
	}
	var said [2]struct{ Seconds, AP float64 }
	for side, m := range []*measure{&o.ours, &o.theirs} {
		if err := json.Unmarshal(m.stdout, &said[side]); err != nil {
			return o, fmt.Errorf("reading %q: %w", m.stdout, err)
		}
		m.wall = time.Duration(said[side].Seconds * float64(time.Second))
	}
	o.against, o.target = "scikit-learn", target{timeRatio: 1.0 / 3}
	return o, agree("the mean average precision", said[0].AP, said[1].AP, apTolerance(seeds))
}

// A record is a line of a CSV file, by column.
type record map[string]string

// number is NaN, which agrees with nothing, where the line has no number.
func (r record) number(column string) float64 {
	x, err := strconv.ParseFloat(r[column], 64)
	if err != nil {
		return math.NaN()
	}
	return x
}

func readCSV(path string) ([]record, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	lines, err := csv.NewReader(f).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(lines) < 2 {
		return nil, fmt.Errorf("%s has no rows", path)
	}
	records := make([]record, len(lines)-1)
	for i, line := range lines[1:] {
		records[i] = record{}
		for c, name := range lines[0] {
			records[i][name] = line[c]
		}
	}
	return records, nil
}
