package lab_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/latelab/latelab/features"
)

// A dice makes random parts of studies, with durations in whole steps.
type dice struct {
	*rand.Rand
	step time.Duration
}

var origin = time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC) // New York's clocks change on the 9th

// A maker makes a random study and its files. Times fall on a coarse grid, so
// that events, arrivals, window ends and cutoffs often coincide.
type maker struct {
	dice
	origin time.Time
	// untied keeps all arrivals apart, and takes only the logged ones, so that nothing goes by a row's place in the file.
	untied bool

	// What the study is like.
	sources  []string // nil for the short form
	entity   string   // the value of the key, or empty
	scoring  string   // cutoffs, events or rows
	entities int
	arrivals bool // events are scored as they arrive
}

func newMaker(seed uint64) *maker {
	d := &maker{dice: dice{Rand: rand.New(rand.NewPCG(seed, 0))}, origin: origin}
	d.step = []time.Duration{time.Second, 6 * time.Hour, 12 * time.Hour}[d.IntN(3)]
	if d.oneIn(10) {
		d.origin = time.Unix(0, 0).UTC().Add(-30 * d.step)
	}
	if d.oneIn(2) {
		d.sources = []string{"first", "second"}
	}
	d.entity, d.scoring = d.pick("who", "who", "who", "who", "[who, link]", ""), d.pick("cutoffs", "events", "rows")
	d.entities, d.arrivals = []int{1, 3, 30}[d.IntN(3)], d.scoring == "events" && d.oneIn(2)
	return d
}

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// sometimes returns s one time in n, and otherwise nothing.
func (d dice) sometimes(n int, s string) string { return only(d.oneIn(n), s) }

func (d dice) maybe(s string) string { return d.sometimes(2, s) }

// mostly returns a cell that is now and then null.
func (d dice) mostly(s string) string { return only(!d.oneIn(25), s) }

func only(condition bool, s string) string {
	if condition {
		return s
	}
	return ""
}

func (d dice) steps(least, most int) string {
	return fmt.Sprintf("%dms", (time.Duration(least+d.IntN(most-least+1)) * d.step).Milliseconds())
}

func (d *maker) time(step int) time.Time { return d.origin.Add(time.Duration(step) * d.step) }

func (d *maker) at(step int) string { return d.time(step).Format(time.RFC3339) }

// keys returns the cells who, shop, link and order.
func (d *maker) keys(step int) string {
	who := d.IntN(d.entities)
	return fmt.Sprintf("%s,%s,%s,%s", d.mostly(fmt.Sprint("e", who)), d.mostly(fmt.Sprint("s", d.IntN(4))), d.pick("a", "a", "b", "c"), d.mostly(fmt.Sprint("o", step/3*10+who%2)))
}

func (d *maker) log() string {
	lines := []string{"id,who,shop,link,order,t,arrived,offset,x,kind,bad,known,event,version,gone,made,w"}
	rows := 60 + d.IntN(200)
	for i := range rows {
		t := d.IntN(80)
		lag := []int{0, 0, 1, 2, d.IntN(8), d.IntN(40), -1}[d.IntN(7)]
		happened, arrived, gone := d.at(t), d.mostly(d.at(t+lag)), d.oneIn(6)
		if d.untied {
			arrived = d.time(t + lag).Add(time.Duration(i) * time.Microsecond).Format(time.RFC3339Nano)
		} else if gone && d.oneIn(3) {
			happened = ""
		}
		x := d.pick("", "0", "0.1", "0.2", "-0.3", "1", "2", "7", "1000000.5", fmt.Sprint(d.IntN(50)))
		lines = append(lines, fmt.Sprintf("i%d,%s,%s,%s,%d,%s,%s,%d,%s,%s,%s,%t,%s,%d.5",
			cmp.Or(d.IntN(30)*i, 1), d.keys(t), happened, arrived, (t+lag+1+d.IntN(3))*1000+i, x, d.mostly(d.pick("p", "q", "r", "Oslo")), d.IntN(3)/2,
			d.mostly(d.at(t+d.IntN(15))), d.mostly(fmt.Sprint("v", d.IntN(rows*2/3))), d.mostly(fmt.Sprint(d.IntN(12))), gone, d.mostly(d.at(t+d.IntN(6))), i%7))
	}
	return strings.Join(lines, "\n") + "\n"
}

// table returns a table that serves for rows and for labels.
func (d *maker) table() string {
	lines := []string{"id,who,shop,link,order,t,x,kind,bad,known,w"}
	for i := range 80 + d.IntN(100) {
		t := d.IntN(65)
		keys := d.sometimes(20, "stranger ") + d.keys(t)
		lines = append(lines, fmt.Sprintf("i%d,%s,%s,%s,%s,%d,%s,%d.5", i+1, keys, d.at(t), d.mostly(fmt.Sprint(d.IntN(9))), d.pick("p", "q"), d.IntN(3)/2, d.mostly(d.at(t+d.IntN(15))), i%7))
	}
	return strings.Join(lines, "\n") + "\n"
}

// files returns the names and contents of the files that a study may read.
func (d *maker) files() []string {
	return []string{"first.csv", d.log(), "second.csv", d.log(), "rows.csv", d.table(), "labels.csv", d.table()}
}

func (d dice) window() string { return d.steps(1, 8) + d.sometimes(3, "+"+d.steps(1, 5)) }

func (d *maker) source(name string) string {
	keys := fmt.Sprintf("path: %s.csv, event_time: t, arrival_time: arrived, missing_arrival: %s", name, d.pick("never", "on_time", "skip"))
	keys += only(d.entity != "", ", entity: "+d.entity) + d.maybe(", unit: order") + d.sometimes(6, ", offset: offset, partition: link")
	switch d.IntN(4) {
	case 0:
		keys += ", id: id"
	case 1:
		keys += ", changes: {id: event" + d.maybe(", deleted: gone") + d.maybe(", version: version") + d.maybe(", at: made") + "}"
	}
	return keys
}

func (d *maker) logs() string {
	if d.sources == nil {
		return "log: {" + d.source("first") + "}"
	}
	own := d.sometimes(3, ", window: "+d.window()) + d.sometimes(3, ", watermark: "+d.steps(0, 4)) + d.sometimes(3, ", policy: "+d.pick("kept", d.policy("own")))
	if !d.untied {
		own += d.pick("", "", ", delays: "+d.delay(), ", delays: {two: "+d.delay()+"}")
	}
	return fmt.Sprintf("sources:\n  first: {%s}\n  second: {%s%s}%s", d.source("first"), d.source("second"), own, d.sometimes(4, "\nscored: second"))
}

// scope returns the keys that say whose events the i-th feature takes.
func (d *maker) scope(i int) string {
	by := d.pick("", "", "", "", ", by: shop", ", by: [shop, link]", ", by: {shop: shop, link: link}")
	if d.sources == nil {
		return d.maybe(by)
	}
	return ", source: " + d.sources[i%2] + by
}

func (d *maker) where() string {
	if d.scoring != "cutoffs" && d.oneIn(4) {
		return d.pick(", where: x > row.x", ", where: kind == row.kind", `, where: 'kind != "q" and (row.x ?? 0) < 5'`)
	}
	return d.maybe(`, where: kind != "q"`)
}

// features returns some features. The model sees f0, or all of them if it trains.
func (d *maker) features(trains bool) string {
	var b strings.Builder
	windowed := d.oneIn(3)
	for i := range 2 + d.IntN(3) {
		agg := d.pick(features.Aggregates()...)
		if agg == "decayed_sum" && (i == 0 || trains) { // two right programs may break its ties either way
			agg = "count"
		}
		keys := map[string]string{"percentile": ", percentile: " + d.pick("0", "50", "90", "100"), "decayed_sum": ", half_life: " + d.steps(1, 9)}[agg]
		switch {
		case agg == "count":
			keys += d.maybe(", of: x")
		case strings.HasPrefix(agg, "since"):
			keys += d.maybe(", of: x") + d.maybe(", age_at: request")
		case agg == "first" || agg == "last":
			keys += ", of: x" + d.maybe(", nulls: keep")
		case agg == "distinct":
			keys += ", of: " + d.pick("x", "kind")
		default:
			keys += ", of: x"
		}
		keys += only(windowed || d.oneIn(2), ", over: "+d.steps(1, 20)) + d.where() + d.sometimes(3, ", default: -1")
		keys += d.sometimes(4, fmt.Sprint(", last: ", 1+d.IntN(4))) + d.sometimes(4, ", ago: "+d.steps(1, 6)) + d.sometimes(4, ", inclusive: true")
		fmt.Fprintf(&b, "  f%d: {agg: %s%s%s}\n", i, agg, d.scope(i), keys)
	}
	if d.oneIn(4) {
		fmt.Fprintf(&b, "  is_p: {expr: 'word == \"p\"'}\n  word: {agg: %s, of: kind%s}\n", d.pick("first", "last", "last, nulls: keep", "mode"), d.scope(1))
	}
	b.WriteString(d.sometimes(3, "  both: {expr: '(f0 ?? 0) - (f1 ?? 1) > 0.25'}\n") + only(d.scoring != "cutoffs", d.sometimes(3, "  own: {expr: 'x * (f0 ?? 1)', default: 0}\n")))
	return b.String() + d.maybe("  twice: {expr: f0 * 2 + 1, round: 0}\n")
}

func (d *maker) delay() string {
	if d.untied {
		return "logged"
	}
	return d.pick(
		"logged", "logged", "none",
		"{constant: "+d.steps(0, 3)+"}",
		"{exponential: {mean: "+d.steps(1, 5)+"}}",
		"{mixture: [{share: 0.7, uniform: {max: "+d.steps(1, 2)+"}}, {share: 0.3, pareto: {min: "+d.steps(1, 2)+", alpha: 0.1}}]}",
		"[logged, {outage: {by: link, every: "+d.steps(10, 30)+", lasts: "+d.steps(1, 9)+"}}]",
		"[logged, {batched: {by: link, every: "+d.steps(1, 6)+"}}, {scale: 2}]",
		"[logged, {clock: {by: "+d.pick("who", "link")+", share: 0.5, offset: "+d.pick("", "-")+d.steps(0, 5)+"}}]",
		"[logged, {lost: 0.2}, shuffle]",
		"{by: {column: link, values: {a: logged}, other: {lognormal: {median: "+d.steps(1, 3)+", sigma: 2}}}}",
		"{resample: {path: second.csv, event_time: t, arrival_time: arrived, block: "+d.steps(4, 20)+"}}",
	)
}

func (d dice) policy(name string) string {
	partitions, lateness, idle := d.maybe(", partition: link"), d.maybe(", lateness: "+d.steps(1, 6)), d.maybe(", idle: "+d.steps(1, 4))
	timer := d.pick("", ", interval: 0", ", interval: 999ms", ", interval: "+d.steps(1, 3))
	timer += d.pick("", "", ", parallelism: 2", ", parallelism: 5") + d.sometimes(3, ", watermark_at: after")
	keys := d.pick(
		"dropped", "corrected, lateness: "+d.steps(1, 6),
		"flink"+lateness+partitions+idle+timer, "flink-sql"+partitions+idle+timer,
		"beam"+lateness+partitions+d.pick(idle, ", kafka_io: true"),
		"spark, trigger: "+d.steps(1, 3), "kafka"+partitions+d.pick("", "", ", tasks: 3", ", group_by_key: true"),
	)
	return fmt.Sprintf("{name: %s, kind: %s%s}", name, keys, d.sometimes(3, ", backfill: "+d.steps(4, 16)))
}

// label returns the keys of a label of 0 and 1, and of the table of rows if there is one.
func (d *maker) label(rows string) string {
	late := d.maybe(", arrival_time: known"+d.maybe(", as_of: "+d.at(60))) + ", unmatched: " + d.pick("negative", "skip") + d.sometimes(4, ", matures: "+d.steps(1, 9))
	switch {
	case d.oneIn(5) && d.entity != "":
		return fmt.Sprintf(rows, "") + "label: {path: labels.csv, entity: " + d.entity + ", time: t, column: bad, within: " + d.steps(3, 6) + late + "}\n"
	case d.scoring == "rows" && d.oneIn(4):
		return fmt.Sprintf(rows, "") + "label: {path: labels.csv, id: id, column: bad" + late + "}\n"
	case d.scoring == "rows" && !d.oneIn(3):
		return fmt.Sprintf(rows, ", label: bad") + "label: {" + late[2:] + "}\n"
	case d.scoring == "events" && !d.oneIn(3):
		return fmt.Sprintf(rows, "") + "label: {column: bad" + late + "}\n" + d.maybe("inputs: [x, kind]\n")
	}
	return fmt.Sprintf(rows, "") + `label: {where: kind == "p", within: ` + d.steps(2, 6) + d.scope(d.IntN(2)) + "}\n"
}

// model returns the keys of the rows, the label and the model, and more features if that needs them.
func (d *maker) model() (keys, features string) {
	rows := "%.0s"
	if d.scoring == "rows" {
		rows = "rows: {path: rows.csv, id: id, time: t" + only(d.entity != "", ", entity: "+d.entity) + "%s}\n"
	}
	alerts := d.pick("recall", "precision") + ", " + d.pick("alert_rate: 25%", "threshold: {alert_rate: 30%}", "threshold: 0.45")
	weight := d.sometimes(3, ", weight: w")
	judged := "metric: {kind: " + d.pick("average_precision", "roc_auc", alerts, alerts, alerts) + weight + "}\n" + d.maybe("repair: true\n")
	rethreshold := only(strings.Contains(judged, "threshold"), "rethreshold")
	switch d.IntN(10) {
	case 0, 1:
		return fmt.Sprintf(rows, ""), ""
	case 2, 3:
		label := "label: {agg: " + d.pick("sum", "max") + ", of: x, unmatched: negative, within: " + d.steps(2, 6) + "}\n"
		return fmt.Sprintf(rows, "") + label + "model: {kind: formula, score: 'f0 ?? 0'}\nmetric: {kind: " + d.pick("mae", "rmse") + weight + "}\n", ""
	case 4:
		return d.label(rows) + "model: boosted\n" + judged + d.maybe("remedies: [retrain, "+rethreshold+"]\n"), ""
	case 5:
		saved, _ := filepath.Abs("internal/model/testdata/small") // it fails only with no working folder
		model := d.pick("lightgbm, path: '"+filepath.Join(saved, "0.txt"), "xgboost, path: '"+filepath.Join(saved, "0.json"))
		for _, name := range []string{"smooth", "whole number", "sparse", "always there", "size"} {
			features += "  " + name + ": {expr: f0 / " + d.pick("1", "7", "-3") + "}\n"
		}
		return d.label(rows) + "model: {kind: " + model + "'}\n" + judged, features + "  town: {agg: last, of: kind" + d.scope(0) + "}\n"
	}
	return d.label(rows) + "model: {kind: formula, score: f0}\n" + judged + only(rethreshold != "", "remedies: rethreshold\n"), ""
}

func (d *maker) schedules(trains, remedies bool) string {
	every := map[string]string{"cutoffs": ", every: " + d.steps(1, 9), "events": ", at: events", "rows": d.sometimes(4, ", every: "+d.steps(1, 2))}[d.scoring]
	keys := d.pick(", answer: wait", ", answer: on_time", "") + d.sometimes(3, ", pool: "+d.pick("true", "false")) + d.sometimes(4, ", refresh: "+d.steps(1, 4))
	if d.arrivals {
		every, keys = ", at: arrivals", d.pick(", answer: wait", ", answer: on_time", "")
	}
	if trains || remedies {
		return fmt.Sprintf("  s: {train: {from: %s, to: %s%s}, test: {from: %s, to: %s%s}%s%s}", d.at(2), d.at(34), every, d.at(41), d.at(64), every, keys, only(trains, d.maybe(", train_on: served")))
	}
	early := d.sometimes(3, "\n  early: {test: {from: "+d.at(1)+", to: "+d.at(25)+every+"}, policies: [p]}")
	return fmt.Sprintf("  s: {test: {from: %s, to: %s%s}%s}%s", d.at(d.IntN(20)), d.at(50+d.IntN(15)), every, keys, early)
}

func (d *maker) study() string {
	model, more := d.model()
	trains := strings.Contains(model, "boosted")
	second := d.delay()
	if !d.untied && d.oneIn(3) {
		second = "[{from: one}, shuffle]"
	}
	return fmt.Sprintf(`
time_zone: %s
%s
features:
%s%s%sschedules:
%s
delays: {one: %s, two: %s}
policies: [kept, %s, %s]
window: %s
watermarks: [0, %s, %s]
seeds: 2
draws: 3
%s%s%s`,
		d.pick("UTC", "America/New_York"), d.logs(), d.features(trains), more, model, d.schedules(trains, strings.Contains(model, "remedies")), d.delay(), second, d.policy("p"), d.policy("q"),
		d.window(), d.steps(1, 2), d.steps(3, 9),
		d.pick("", "redraw: entity\n", "redraw: day\n", "redraw: order\n"), d.pick("", "", "segment: link\n", "segment: [link, kind]\n"), d.maybe("recent: "+d.steps(1, 9)+"\n"))
}
