package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// tuneLine is a command line of tune's for the fleet log, whose answer DuckDB can check.
func (b *bench) tuneLine(log string, flags ...string) []string {
	return b.onLog("tune", log, append([]string{"--key", "device", "--engine", "flink", "--window", "tumbling:1m", "--max-lost", "0.1%",
		"--json", "--out", b.scratch("tune")}, flags...)...)
}

type tuned struct {
	Watermark float64 `json:"watermark_s"`
	Lost      float64
	Replays   int
	Curve     []struct {
		Watermark float64 `json:"watermark_s"`
		Lost      float64
	}
}

// tuneAgainstDuckDB has no timer, since the peer's running maximum has none.
func tuneAgainstDuckDB(b *bench) (outcome, error) {
	log, err := b.generate("fleet", 10_000_000, 200, "parquet")
	if err != nil {
		return outcome{}, err
	}
	seconds := []float64{0, 1, 2, 5, 10, 20, 30, 60, 120, 300}
	peer := []string{b.python, b.peer("running_maximum.py"), log, "60000"}
	for _, s := range seconds {
		peer = append(peer, fmt.Sprint(int(1000*s)))
	}
	o, err := b.race(b.tuneLine(log, "--watermark-interval", "0"), peer)
	if err != nil {
		return o, err
	}
	o.against, o.target = "DuckDB", target{timeRatio: 0.5}
	var ours tuned
	theirs := strings.Fields(string(o.theirs.stdout))
	if err := json.Unmarshal(o.ours.stdout, &ours); err != nil || len(theirs) != len(seconds) {
		return o, errors.Join(fmt.Errorf("the peer printed %q", theirs), err)
	}
	var errs []error
	for i, s := range seconds {
		// The curve ends where a longer watermark gains nothing.
		lost := 0.0
		for _, p := range ours.Curve {
			if p.Watermark <= s {
				lost = p.Lost
			}
		}
		count, err := strconv.ParseFloat(theirs[i], 64)
		errs = append(errs, err, agree(fmt.Sprintf("the loss at %v s", s), lost, count, 0))
	}
	return o, errors.Join(errs...)
}

// tuneAgainstReplay replays the job at tune's own answer.
func tuneAgainstReplay(b *bench) (outcome, error) {
	log, err := b.generate("fleet", 10_000_000, 200, "parquet")
	if err != nil {
		return outcome{}, err
	}
	o, _, err := b.tuneAndReplay(log, []string{"--key", "device", "--engine", "flink", "--window", "tumbling:1m"})
	o.target = target{timeRatio: 2}
	return o, err
}

// tuneAgainstAFifth shows that memory does not grow with the log.
func tuneAgainstAFifth(b *bench) (outcome, error) {
	whole, wholeErr := b.generate("fleet", 50_000_000, 200, "parquet")
	fifth, fifthErr := b.generate("fleet", 10_000_000, 200, "parquet")
	if err := errors.Join(wholeErr, fifthErr); err != nil {
		return outcome{}, err
	}
	o, err := b.race(b.tuneLine(whole), b.tuneLine(fifth))
	o.against, o.target = "a fifth", target{timeRatio: 6, memoryRatio: 1.25}
	return o, err
}
