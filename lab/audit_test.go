package lab_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/results"
)

func audited(t *testing.T, s *lab.Study, path string) (*results.Audit, error) {
	t.Helper()
	table := must(eventlog.Open(context.Background(), []string{path}, eventlog.Options{EpochUnit: "s"}))(t)
	defer table.Close() //nolint:errcheck // only read
	return s.Audit(context.Background(), table, lab.AuditOptions{}, lab.Options{})
}

// A till is a small production system, which serves spent and idle from the payments that it has.
type till []struct {
	who        int
	t, a, paid float64
}

func newTill() (payments till, log string) {
	r := rand.New(rand.NewPCG(1, 2))
	payments, log = make(till, 6000), "who,t,a,paid\n"
	for i := range payments {
		p := &payments[i]
		p.who, p.t, p.paid = r.IntN(30), float64(60*i+r.IntN(60)), float64(1+r.IntN(9999))/100
		p.a = p.t + math.Floor(900*r.ExpFloat64())
		log += fmt.Sprintf("c%d,%v,%v,%v\n", p.who, p.t, p.a, p.paid)
	}
	return payments, log
}

func (payments till) serve(who int, at, wait float64) (spent, idle float64) {
	idle = math.NaN()
	for _, p := range payments {
		if p.who == who && p.t < at && p.a <= at+wait {
			if idle = at - p.t; p.t >= at-3*3600 {
				spent += p.paid
			}
		}
	}
	return spent, idle
}

const tillStudy = seconds + `, entity: who}
features: {spent: {agg: sum, of: paid, over: 3h}, idle: {agg: since_last}}
schedules: {s: {test: {from: 1970-01-02, to: 1970-01-04, every: 3h}}}
policies: [kept]
watermarks: [0, 10m, 1h]`

func TestAuditNamesThePipelineAndTheFault(t *testing.T) {
	payments, log := newTill()
	dir := t.TempDir()
	study := write(t, dir, tillStudy, "log.csv", log)
	right := func(who int, at float64) (spent, idle float64) { return payments.serve(who, at, 600) }
	for want, production := range map[string]func(who int, at, spent, idle float64) (float64, float64){
		"":                             func(_ int, _, spent, idle float64) (float64, float64) { return float64(float32(spent)), idle },
		"spent unexplained factor 100": func(_ int, _, spent, idle float64) (float64, float64) { return 100 * spent, idle },
		"spent unexplained missing 0":  func(_ int, _, _, idle float64) (float64, float64) { return math.NaN(), idle },
		"spent unexplained constant 7": func(_ int, _, _, idle float64) (float64, float64) { return 7, idle },
		"spent unexplained swapped 0":  func(_ int, _, _, idle float64) (float64, float64) { return idle, idle },
		"spent unexplained rounded 0":  func(_ int, _, spent, idle float64) (float64, float64) { return math.Round(spent), idle },
		"idle unexplained shift 7200":  func(_ int, _, spent, idle float64) (float64, float64) { return spent, idle + 7200 },
		"spent unexplained shift -18000": func(who int, at, _, idle float64) (float64, float64) {
			spent, _ := right(who, at-5*3600)
			return spent, idle
		},
		"spent unexplained": func(who int, at, spent, idle float64) (float64, float64) { return spent + float64(who) + at, idle },
	} {
		table := "who,t,spent,idle\n"
		for who := range 30 {
			for at := 86400.0; at <= 3*86400; at += 3 * 3600 {
				spent, idle := right(who, at)
				spent, idle = production(who, at, spent, idle)
				table += fmt.Sprintf("c%d,%v,%v,%v\n", who, at, spent, idle)
			}
		}
		path := filepath.Join(dir, "served.csv")
		must(0, os.WriteFile(path, []byte(table), 0o600))(t)
		audit := must(audited(t, study, path))(t)
		if got := faults(audit); got != want || audit.Nearest.WatermarkS != 600 || audit.Matches != (want == "") {
			t.Errorf("got %q at %v s, want %q", got, audit.Nearest.WatermarkS, want)
		}
		if same := audit.Cost.RowsDiffer == audit.NearestCost.RowsDiffer; same != (want == "") || audit.Cost.DifferLow == nil {
			t.Errorf("%q costs %+v, and the nearest pipeline %+v", want, audit.Cost, audit.NearestCost)
		}
	}
}

func faults(audit *results.Audit) (all string) {
	for _, f := range audit.Features {
		if f.Verdict != "matches" {
			all += f.Feature + " " + f.Verdict
		}
		if f.Pattern != nil {
			all += fmt.Sprintf(" %s %v", f.Pattern.Kind, f.Pattern.Value)
		}
	}
	return all
}

func TestAuditRefusesATableThatDoesNotJoin(t *testing.T) {
	_, log := newTill()
	for table, want := range map[string]string{
		"who,t,other\nc1,86400,1\n":   "no column named like a feature",
		"who,spent\nc1,1\n":           "no columns to join it",
		"who,t,spent\nC1,86400,1\n":   `Its first is "C1" at 1970-01-02`,
		"who,t,spent\nc1,86400,ten\n": "ten",
	} {
		dir := t.TempDir()
		_, err := audited(t, write(t, dir, tillStudy, "log.csv", log, "served.csv", table), filepath.Join(dir, "served.csv"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", table, err, want)
		}
	}
}

func TestAuditOfFlights(t *testing.T) {
	study := must(lab.ReadStudy(testenv.Shared(t, "flights", "study.yaml")))(t)
	audit := must(audited(t, study, testenv.Shared(t, "flights", "production.parquet")))(t)
	if got := fmt.Sprint(audit.Nearest.Policy, " ", audit.Nearest.WatermarkS, ": ", faults(audit)); got != "dropped 3600: plane_idle_hours unexplained factor 60" {
		t.Errorf("got %s", got)
	}
}

func TestAuditOfPayments(t *testing.T) {
	study := must(lab.ReadStudy(testenv.Shared(t, "cases", "payments.yaml")))(t)
	lines := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(testenv.Shared(t, "cases", "payments.csv")))(t))).ReadAll())(t)[1:]
	type row struct {
		line                             []string
		at, arrived, paid, recent, spent float64
	}
	var rows []row
	byCard := map[string][]row{}
	for _, line := range lines {
		number := func(k int) float64 { return must(strconv.ParseFloat(line[k], 64))(t) }
		r := row{line: line, at: number(2) / 1000, arrived: number(3) / 1000, paid: number(6)}
		rows, byCard[line[1]] = append(rows, r), append(byCard[line[1]], r)
	}
	for k := range rows {
		r := &rows[k]
		for _, e := range byCard[r.line[1]] {
			if e.at < r.at && e.arrived <= r.at && e.at >= r.at-86400 {
				if r.spent += e.paid; e.at >= r.at-600 {
					r.recent++
				}
			}
		}
	}
	for want, plant := range map[string]func(*row){
		"matches": func(r *row) { r.at += 0.04 },
		"differs: recent is 0 in production where it should be 2 or more, -0.096": func(r *row) {
			if r.recent >= 2 {
				r.recent = 0
			}
		},
		"differs: spent is 100 times too large in production where country is DE, 0.000": func(r *row) {
			if r.line[5] == "DE" {
				r.spent *= 100
			}
		},
		"differs: spent is 0 in production, since 2026-03-12, 0.000": func(r *row) {
			if r.at >= float64(time.Date(2026, 3, 12, 0, 0, 0, 0, time.UTC).Unix()) {
				r.spent = 0
			}
		},
		"differs: recent is 1 too high in production, 0.000": func(r *row) { r.recent++ },
	} {
		table := []byte("id,card,at,recent,spent\n")
		for _, r := range rows {
			plant(&r)
			table = fmt.Appendf(table, "%s,%s,%.3f,%v,%v\n", r.line[0], r.line[1], r.at, r.recent, r.spent)
		}
		path := filepath.Join(t.TempDir(), "served.csv")
		must(0, os.WriteFile(path, table, 0o600))(t)
		audit := must(audited(t, study, path))(t)
		got := audit.Verdict
		for _, f := range audit.Features {
			if f.Pattern != nil {
				got += fmt.Sprintf(": %s %s, %.3f", f.Feature, f.Pattern.Sentence, *f.MetricChange)
			}
		}
		if got != want || audit.Rows != 10043 {
			t.Errorf("got %q on %d rows, want %q", got, audit.Rows, want)
		}
	}
}
