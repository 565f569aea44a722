package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The settings of replay and reorder, which the count-late helper follows too.
const (
	watermark = time.Minute
	hold      = 15 * time.Minute
)

// onLog is a command line of latelab's, for a synthetic log.
func (b *bench) onLog(command, log string, flags ...string) []string {
	return append([]string{b.latelab, command, log, "--event-time", "event_time", "--arrival-time", "arrival_time"}, flags...)
}

func profile(b *bench) (outcome, error) {
	log, err := b.generate("cards", 100_000_000, 200_000, "parquet")
	if err != nil {
		return outcome{}, err
	}
	return b.profile(log, "event_time", "arrival_time", "terminal", target{timeRatio: 1, memoryRatio: 0.5})
}

func profileParquet(b *bench) (outcome, error) {
	return b.profileFleet("parquet", target{timeRatio: 1 / 1.5, memoryRatio: 1})
}

func profileJSON(b *bench) (outcome, error) { return b.profileFleet("jsonl", target{timeRatio: 1}) }

func profileCSV(b *bench) (outcome, error) { return b.profileFleet("csv", target{timeRatio: 1 / 1.5}) }

func (b *bench) profileFleet(format string, t target) (outcome, error) {
	log, err := b.generate("fleet", 10_000_000, 200, format)
	if err != nil {
		return outcome{}, err
	}
	return b.profile(log, "event_time", "arrival_time", "link", t)
}

func profileKcat(b *bench) (outcome, error) {
	fleet, err := b.generate("fleet", 10_000_000, 200, "csv")
	if err != nil {
		return outcome{}, err
	}
	dump, err := b.input(strings.TrimSuffix(filepath.Base(fleet), ".csv")+"-kcat.jsonl", b.python, b.peer("kcat_dump.py"), fleet)
	if err != nil {
		return outcome{}, err
	}
	return b.profile(dump, "payload.event_time", "ts", "payload.link", target{timeRatio: 1})
}

func (b *bench) profile(log, event, arrival, group string, t target) (outcome, error) {
	o, err := b.race([]string{b.latelab, "profile", log, "--event-time", event, "--arrival-time", arrival, "--by", group, "--json"},
		[]string{b.python, b.peer("lag_profile.py"), log, event, arrival, group})
	if err != nil {
		return o, err
	}
	o.against, o.target = "DuckDB", t
	return o, compareProfiles(o.ours.stdout, o.theirs.stdout)
}

// compareProfiles holds our JSON to the peer's line: [('name', count, mean, [five percentiles]), …].
func compareProfiles(ourJSON, theirLine []byte) error {
	var ours struct {
		Exact  bool
		Groups []struct {
			Name             string
			Events, Negative float64
			Lag              map[string]float64 `json:"lag_s"`
		}
	}
	if err := json.Unmarshal(ourJSON, &ours); err != nil {
		return err
	}
	theirs := map[string]record{}
	figures := []string{"events", "mean", "p50", "p90", "p95", "p99", "p999"}
	for _, match := range regexp.MustCompile(`\('(\w+)', (.+?)\]\)`).FindAllStringSubmatch(string(theirLine), -1) {
		theirs[match[1]] = record{}
		for i, cell := range strings.SplitN(strings.Replace(match[2], "[", "", 1), ", ", len(figures)) {
			theirs[match[1]][figures[i]] = cell
		}
	}
	errs := []error{agree("the number of groups", float64(len(ours.Groups)), float64(len(theirs)), 0)}
	for _, g := range ours.Groups {
		errs = append(errs, agree(g.Name+"'s count", g.Events-g.Negative, theirs[g.Name].number("events"), 0))
		for _, figure := range figures[1:] {
			tolerance := 1e-6
			if !ours.Exact && figure != "mean" {
				tolerance = 0.005 // a large log's percentiles come from a histogram
			}
			errs = append(errs, agree(g.Name+"'s "+figure, g.Lag[figure], theirs[g.Name].number(figure), tolerance*g.Lag[figure]))
		}
	}
	return errors.Join(errs...)
}

func replayByMinute(b *bench) (outcome, error) { return b.replay(time.Minute) }

func replayByHour(b *bench) (outcome, error) { return b.replay(time.Hour) }

func (b *bench) replay(window time.Duration) (outcome, error) {
	log, err := b.generate("fleet", 10_000_000, 200, "parquet")
	if err != nil {
		return outcome{}, err
	}
	out := b.scratch("replay")
	o, err := b.race(b.onLog("replay", log, "--key", "device", "--value", "temperature", "--window", "tumbling:"+window.String(),
		"--watermark", watermark.String(), "--out", out), []string{b.self, "read-columns", log})
	if err != nil {
		return o, err
	}
	o.against, o.target = "reading the columns", target{timeRatio: 4}
	return o, b.compareLate(o, log, window, out, "dropped", func(c lateCounts) int { return c.Dropped })
}

func reorder(b *bench) (outcome, error) {
	log, err := b.generate("fleet", 10_000_000, 200, "jsonl")
	if err != nil {
		return outcome{}, err
	}
	out := b.scratch("reorder")
	o, err := b.race(b.onLog("reorder", log, "--key", "device", "--seq", "seq", "--hold", hold.String(), "--out", out),
		[]string{b.python, b.peer("sort_log.py"), log, b.scratch("sorted.csv")})
	if err != nil {
		return o, err
	}
	o.against, o.target = "DuckDB, only sorting", target{timeRatio: 1}
	return o, b.compareLate(o, log, time.Minute, out, "rejected", func(c lateCounts) int { return c.Rejected })
}

type lateCounts struct{ Events, Dropped, Rejected int }

// compareLate holds a summary.json to the rows that the peer read. As the peer works nothing out,
// the late events are counted plainly afterwards, off the clock.
func (b *bench) compareLate(o outcome, log string, window time.Duration, out, what string, late func(lateCounts) int) error {
	summary, err := os.ReadFile(filepath.Join(out, "summary.json"))
	if err != nil {
		return err
	}
	counted, err := b.once(b.self, "count-late", log, window.String())
	if err != nil {
		return err
	}
	var ours, plain lateCounts
	rows, err := strconv.Atoi(strings.TrimSpace(string(o.theirs.stdout)))
	if err = errors.Join(err, json.Unmarshal(summary, &ours), json.Unmarshal(counted.stdout, &plain)); err != nil {
		return fmt.Errorf("reading the counts: %w", err)
	}
	return errors.Join(
		agree("the number of events", float64(ours.Events), float64(rows), 0),
		agree("the number "+what, float64(late(ours)), float64(late(plain)), 0),
	)
}
