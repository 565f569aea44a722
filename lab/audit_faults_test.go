package lab_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/results"
)

// A bank is a production system that scores each payment at once, from those that have arrived.
type bank []payment

type payment struct {
	card, country int
	t, a, amount  float64
}

const (
	bankDay   = 86400.0
	bankStudy = `
log: {path: log.csv, id: id, entity: card, event_time: t, arrival_time: a, epoch_unit: s}
features: {recent: {agg: count, over: 30m, default: 0}, spent: {agg: sum, of: amount, over: 24h, default: 0}, idle: {agg: since_last}}
inputs: [amount]
label: {column: fraud}
model: {kind: formula, score: recent * 100 + amount}
metric: {kind: recall, alert_rate: 3%}
schedules: {live: {test: {at: events, from: 1970-01-03, to: 1970-01-10}}}
policies: [kept]
watermarks: [0, 1h]
seeds: 1
draws: 0`
)

var bankFeatures = []string{"recent", "spent", "idle"}

func newBank(r *rand.Rand) (b bank, log string) {
	var lines strings.Builder
	for len(b) < 2500 {
		p, burst := payment{card: r.IntN(80), t: float64(r.IntN(9 * bankDay))}, 1
		if p.country = p.card % 4; r.IntN(60) == 0 {
			burst = 4
		}
		for k := range burst {
			p.t, p.amount = p.t+float64(1+r.IntN(200)), float64(1+r.IntN(9999))/100
			if p.a = p.t + 1; r.IntN(10) == 0 {
				p.a += math.Floor(3000 * r.ExpFloat64())
			}
			fmt.Fprintf(&lines, "p%d,c%d,n%d,%d,%v,%v,%v,%d\n", len(b), p.card, p.country, r.IntN(3), p.t, p.a, p.amount, min(k, 1))
			b = append(b, p)
		}
	}
	return b, "id,card,country,till,t,a,amount,fraud\n" + lines.String()
}

// serve returns a card's features at a time, with windows that are so many times as wide as the study's.
func (b bank) serve(card int, at, wide float64) []float64 {
	row := []float64{0, 0, math.Inf(1)}
	for _, p := range b {
		if p.card != card || p.t >= at || p.a > at {
			continue
		}
		if row[2] = min(row[2], at-p.t); p.t >= at-wide*1800 {
			row[0]++
		}
		if p.t >= at-wide*bankDay {
			row[1] += p.amount
		}
	}
	if math.IsInf(row[2], 0) {
		row[2] = math.NaN()
	}
	return row
}

// A fault gives a feature's wrong value. kind and value are its true cause; with no kind, the audit knows no name for it.
type fault struct {
	kind    string
	value   float64
	feature int
	gives   func(p payment, row []float64) float64
}

func (b bank) faults(r *rand.Rand) []fault {
	f, size := r.IntN(3), []float64{1.01, 100, 1.0 / 60, -1}[r.IntN(4)]
	return []fault{
		{"factor", size, f, func(_ payment, row []float64) float64 { return size * row[f] }},
		{"offset", 1, f % 2, func(_ payment, row []float64) float64 { return row[f%2] + 1 }},
		{"constant", 0, f, func(payment, []float64) float64 { return 0 }},
		{"constant", 0, 0, func(_ payment, row []float64) float64 { return row[0] * math.Max(0, math.Copysign(1, 1.5-row[0])) }},
		{"constant", 300, 1, func(_ payment, row []float64) float64 { return min(row[1], 300) }},
		{"missing", 0, f, func(payment, []float64) float64 { return math.NaN() }},
		{"rounded", 0, 1, func(_ payment, row []float64) float64 { return math.Round(row[1]) }},
		{"swapped", 0, 1, func(_ payment, row []float64) float64 { return row[2] }},
		{"shift", -7200, 1, func(p payment, _ []float64) float64 { return b.serve(p.card, p.t-7200, 1)[1] }},
		{"inclusive", 0, 1, func(p payment, row []float64) float64 { return row[1] + p.amount }},
		{"", 0, f % 2, func(p payment, _ []float64) float64 { return b.serve(p.card, p.t, 1.5)[f%2] }},
		{"", 0, f, func(p payment, _ []float64) float64 { return b.serve((p.card+1)%80, p.t, 1)[f] }},
		{"", 0, 0, func(_ payment, row []float64) float64 { return 2*row[0] + 1 }},
		{"", 0, f, func(_ payment, row []float64) float64 { return row[f] + r.Float64() }},
	}
}

// A place is the payments that a fault hits. since is in days.
type place struct {
	country      int
	since, share float64
}

func TestAuditOfPlantedFaults(t *testing.T) {
	t.Parallel()
	places := []place{{-1, 0, 1}, {2, 0, 1}, {-1, 5, 1}, {1, 6, 1}, {-1, 0, 0.2}}
	faulty, named, placed := 0, 0, 0
	for seed := range testenv.Rounds(15, 300) {
		r, dir := rand.New(rand.NewPCG(uint64(seed), 7)), t.TempDir()
		b, log := newBank(r)
		faults, at := append(b.faults(r), fault{gives: func(_ payment, row []float64) float64 { return row[0] }}), places[r.IntN(len(places))]
		planted, wrong := faults[seed%len(faults)], 0
		var table strings.Builder
		for k, p := range b {
			row := b.serve(p.card, p.t, 1)
			if right := row[planted.feature]; (at.country < 0 || at.country == p.country) && p.t >= at.since*bankDay && r.Float64() < at.share {
				if row[planted.feature] = planted.gives(p, row); p.t >= 2*bankDay && p.t <= 9*bankDay && fmt.Sprint(right+0) != fmt.Sprint(row[planted.feature]+0) {
					wrong++
				}
			}
			fmt.Fprintf(&table, "p%d,%v,%v,%v\n", k, row[0], float32(row[1]), float32(row[2]))
		}
		path := filepath.Join(dir, "served.csv")
		must(0, os.WriteFile(path, []byte("id,recent,spent,idle\n"+table.String()), 0o600))(t)
		audit := must(audited(t, write(t, dir, bankStudy, "log.csv", log), path))(t)
		if want := map[bool]string{true: results.AuditDiffers, false: results.AuditMatches}[wrong > 0]; audit.Verdict != want {
			t.Errorf("seed %d: with %d wrong rows (%+v, %+v), the verdict is %s", seed, wrong, planted, at, audit.Verdict)
		}
		for _, f := range slices.DeleteFunc(audit.Features, func(f results.AuditedFeature) bool { return !f.Faulty() }) {
			if why := falseCause(f, planted, at); why != "" {
				t.Errorf("seed %d: %s, where the fault is %+v in %+v", seed, why, planted, at)
			}
			if faulty++; f.Pattern != nil {
				named++
			}
			if (f.Where != nil) == (at.country >= 0) && (f.Since != nil) == (at.since > 0) {
				placed++
			}
		}
	}
	if 2*named < faulty || 4*placed < 3*faulty {
		t.Errorf("of %d faults, only %d are named and %d placed", faulty, named, placed)
	}
	t.Logf("of %d faults, %d are named and %d placed", faulty, named, placed)
}

// With a threshold and weights, a fault costs the amounts of the fraud that it lets through.
func TestAuditPricesAFaultByWeightAndThreshold(t *testing.T) {
	dir, log, table := t.TempDir(), "id,card,t,a,amount,fraud\n", "id,recent\n"
	for k := range 400 { // each card pays twice, and the second payment of every tenth is fraud
		second, fraud, logged := k%2, 0, k%2
		if k%20 == 1 {
			fraud = 1
		}
		if k == 21 || k == 41 {
			logged = 0
		}
		log += fmt.Sprintf("p%d,c%d,%d,%[3]d,%d,%d\n", k, k/2, 1000*(k/2)+second, k, fraud)
		table += fmt.Sprintf("p%d,%d\n", k, logged)
	}
	study := write(t, dir, seconds+`, id: id, entity: card}
features: {recent: {agg: count, over: 1m, default: 0}}
label: {column: fraud}
model: {kind: formula, score: recent}
metric: {kind: recall, threshold: 1, weight: amount}
schedules: {s: {test: {at: events, from: 1970-01-01}}}
policies: [kept]
watermarks: [0]`, "log.csv", log, "served.csv", table)
	audit := must(audited(t, study, filepath.Join(dir, "served.csv")))(t)
	f := audit.Features[0]
	if audit.Matches || f.ScoresMoved != 2 || *f.MoreFlips != 2 || math.Abs(*f.MetricChange+(21.0+41)/3820) > 1e-12 {
		t.Errorf("got %+v, at a cost of %v", f, *f.MetricChange)
	}
}

func falseCause(f results.AuditedFeature, planted fault, at place) string {
	switch p := f.Pattern; {
	case f.Feature != bankFeatures[planted.feature]:
		return "it blames " + f.Feature
	case p != nil && (p.Kind != planted.kind || math.Abs(p.Value-planted.value) > 1e-5*math.Abs(planted.value)):
		return fmt.Sprintf("it says %+v", *p)
	case f.Where != nil && *f.Where != results.AuditedWhere{Column: "country", Value: fmt.Sprint("n", at.country)}:
		return "it says " + f.Where.String()
	case f.Until != nil, f.Since != nil && math.Abs(float64(f.Since.Unix())/bankDay-at.since) > 1:
		return "it says" + f.Period()
	}
	return ""
}
