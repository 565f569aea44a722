package main

import (
	"encoding/json"
	"fmt"
	"slices"
)

// tuneBySearch races the tuning of a job that has no gauge against one replay at its answer.
func tuneBySearch(job ...string) func(*bench) (outcome, error) {
	return func(b *bench) (outcome, error) {
		log, err := b.generate("fleet", max(1_000_000, int(20_000/b.scale)), 200, "parquet") // a shorter log may have no answer
		if err != nil {
			return outcome{}, err
		}
		o, ours, err := b.tuneAndReplay(log, job)
		const most = 5
		o.notes = append(o.notes, fmt.Sprintf("the search took %d replays, and may take %d", ours.Replays, most))
		return o, err
	}
}

// tuneAndReplay races tune against a replay at its answer, which must lose the same.
func (b *bench) tuneAndReplay(log string, job []string) (o outcome, ours tuned, err error) {
	line := func(command string, flags ...string) []string {
		return b.onLog(command, log, slices.Concat(job, flags, []string{"--json", "--out", b.scratch(command)})...)
	}
	tune := line("tune", "--max-lost", "0.1%")
	first, err := b.once(tune[0], tune[1:]...)
	if err == nil {
		err = json.Unmarshal(first.stdout, &ours)
	}
	if err == nil {
		o, err = b.race(tune, line("replay", "--watermark", fmt.Sprintf("%.3fs", ours.Watermark)))
	}
	var replayed tuned
	if o.against = "one replay"; err == nil {
		err = json.Unmarshal(o.theirs.stdout, &replayed)
	}
	if err != nil {
		return o, ours, err
	}
	return o, ours, agree("the loss", ours.Lost, replayed.Lost, 0)
}

// longSlide races windows of ten minutes against windows of one, both a second apart, on few keys.
func longSlide(command string, limit float64, flags ...string) func(*bench) (outcome, error) {
	return func(b *bench) (outcome, error) {
		log, err := b.generate("fleet", 200_000, 10, "parquet")
		if err != nil {
			return outcome{}, err
		}
		line := func(size string) []string {
			return b.onLog(command, log, append([]string{"--key", "device", "--engine", "flink", "--window", "sliding:" + size + "/1s", "--out", b.scratch(command + size)}, flags...)...)
		}
		o, err := b.race(line("10m"), line("1m"))
		o.against, o.target = "windows of 1 min", target{timeRatio: limit}
		return o, err
	}
}
