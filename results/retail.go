package results

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// CompareRetail holds each figure of the published study of Online Retail II
// beside ours, by [FindingRule]. The published values stand here and nowhere
// else, and nothing is computed from them.
//
// main is the study itself: schedules midnight and noon, delay models main and
// heavy, and the missing share of the last 24 hours. staleness has a kept
// pipeline that answers on time for each of 24 h and 72 h. customer is the story
// of customer 15977 on 1 November 2011, under main and seed 0. Either of those
// two may be nil, and its figures are then left out.
func CompareRetail(main, staleness *Run, customer *Story) []Finding {
	findings := slices.Concat(retailCounts(main), retailChanges(main), retailChangedRows(main))
	if staleness != nil {
		findings = append(findings, retailStaleness(staleness)...)
	}
	if customer != nil {
		findings = append(findings, retailCustomer(customer)...)
	}
	return findings
}

// find returns the first pipeline that is wanted, or figures that are all NaN.
func (r *Run) find(wanted func(Summary) bool) Summary {
	if i := slices.IndexFunc(r.Summary, wanted); i >= 0 {
		return r.Summary[i]
	}
	nan := math.NaN()
	return Summary{Figures: Figures{nan, nan, nan, nan, nan}, Spread: Spread{Change: NoInterval()}}
}

func (r *Run) at(schedule, delays, policy string, watermark time.Duration) Summary {
	return r.find(func(s Summary) bool { return s.Pipeline == Pipeline{schedule, delays, policy, watermark} })
}

const twoDays = 48 * time.Hour

func retailCounts(r *Run) []Finding {
	main, heavy, noon := r.at("midnight", "main", "kept", 0), r.at("midnight", "heavy", "kept", 0), r.at("noon", "main", "kept", 0)
	return []Finding{
		published("26,851").count("test rows", float64(main.Rows)),
		published("0.5450").level("AP on true features", main.MetricTrue),
		published("8.6").level("rows that differ: main, kept, 0", main.RowsDiffer),
		published("3.1").level("rows that differ: main, kept, 48 h", r.at("midnight", "main", "kept", twoDays).RowsDiffer),
		published("about 275").level("rows that differ: heavy, kept, 0", heavy.RowsDiffer),
		published("about 39").level("of those, repaired by 48 h", heavy.RowsDiffer-r.at("midnight", "heavy", "kept", twoDays).RowsDiffer),
		published("8,717").level("rows that differ: heavy, dropped, 0", r.at("midnight", "heavy", "dropped", 0).RowsDiffer),
		published("11.8").level("rows that differ: noon, main, kept, 0", noon.RowsDiffer),
		published("1.24%").level("last 24 h missing: main, kept, 0", main.MissingRecent),
		published("3.01%").level("last 24 h missing: noon, main, kept, 0", noon.MissingRecent),
		published("2.11%").level("last 24 h missing: noon, main, kept, 15 min", r.at("noon", "main", "kept", 15*time.Minute).MissingRecent),
	}
}

func retailChanges(r *Run) []Finding {
	dropped := func(delays string, w time.Duration) Summary { return r.at("midnight", delays, "dropped", w) }
	upperEnd := func(p published, w time.Duration) Finding {
		in := dropped("main", w).Change
		return p.end("upper end: main, dropped, "+span.Words(w), in.High, in)
	}
	tally := func(policy, delays string, from, to time.Duration, counts func(Interval) bool) float64 {
		return float64(len(where(r.Summary, func(s Summary) bool {
			return s.Policy == policy && (delays == "" || s.Delays == delays) && from <= s.Watermark && s.Watermark <= to && counts(s.Change)
		})))
	}
	below := func(i Interval) bool { return i.High < 0 }
	return []Finding{
		published("-0.0038").change("AP change: heavy, dropped, 0", dropped("heavy", 0)),
		bothEnds("interval: heavy, dropped, 0", "-0.00493", "-0.00241", dropped("heavy", 0).Change),
		bothEnds("interval: heavy, dropped, 48 h", "-0.00195", "-0.00054", dropped("heavy", twoDays).Change),
		bothEnds("interval: main, dropped, 0", "-0.00071", "-0.00005", dropped("main", 0).Change),
		upperEnd("-0.000078", 15*time.Minute),
		upperEnd("-0.000067", time.Hour),
		upperEnd("-0.000001", 6*time.Hour),
		published("24").count("intervals that cross zero: kept", tally("kept", "", 0, twoDays, crossesZero)),
		published("2").count("intervals that cross zero: main, dropped, from 24 h", tally("dropped", "main", span.Day, twoDays, crossesZero)),
		published("6").count("intervals below zero: heavy, dropped", tally("dropped", "heavy", 0, twoDays, below)),
		published("4").count("intervals below zero: main, dropped, up to 6 h", tally("dropped", "main", 0, 6*time.Hour, below)),
	}
}

func retailChangedRows(r *Run) []Finding {
	change := func(delays, measure, feature string) Change {
		for _, c := range r.Changes {
			if c.Pipeline == (Pipeline{"midnight", delays, "dropped", 0}) && c.Measure == measure && c.Feature == feature {
				return c
			}
		}
		return Change{Changed: math.NaN(), Unchanged: math.NaN(), All: math.NaN()}
	}
	bought, orders := change("heavy", "label_mean", ""), change("heavy", "median", "frequency")
	return []Finding{
		published("0.993").level("rank correlation: main, dropped, 0, seed 0", change("main", "rank_correlation", "").All),
		published("0.960").level("rank correlation: heavy, dropped, 0, seed 0", change("heavy", "rank_correlation", "").All),
		published("32.4%").level("its changed rows: bought again", bought.Changed),
		published("13.9%").level("its other rows: bought again", bought.Unchanged),
		published("24.8%").level("its changed rows: recency changed", change("heavy", "differ_share", "recency").Changed),
		published("7").count("its changed rows: median orders", orders.Changed),
		published("3").count("all rows: median orders", orders.All),
	}
}

func retailStaleness(r *Run) []Finding {
	old := func(age time.Duration) Summary {
		return r.find(func(s Summary) bool { return s.Policy == "kept" && s.Watermark == age })
	}
	one, three := old(span.Day), old(3*span.Day)
	return []Finding{
		published("+0.0006").change("AP change: features 1 day old", one),
		published("+0.0008").change("AP change: features 3 days old", three),
		published("2").count("of those two intervals, crossing zero", float64(len(where([]Interval{one.Change, three.Change}, crossesZero)))),
	}
}

func retailCustomer(s *Story) []Finding {
	first, lines, minutes, money := "no order", math.NaN(), math.NaN(), math.NaN()
	if len(s.Events) > 0 {
		e := s.Events[0]
		first, lines, minutes = e.Time.UTC().Format("2006-01-02 15:04"), float64(e.Count), e.DelayS()/60
	}
	if i := slices.Index(s.Features, "money"); i >= 0 && i < len(s.Truth.Values) {
		money = s.Truth.Values[i]
	}
	// watermarks lists those at which every policy's row is as wanted.
	watermarks := func(wanted func(StoryRow) bool) string {
		var list []string
		for _, w := range distinct(s.Pipelines, func(p StoryRow) time.Duration { return p.Watermark }) {
			if !slices.ContainsFunc(s.Pipelines, func(p StoryRow) bool { return p.Watermark == w && !wanted(p) }) {
				list = append(list, span.Words(w))
			}
		}
		return cmp.Or(text.List(list, "and"), "none")
	}
	return []Finding{
		statement("customer 15977: first order", "2011-10-31 16:24", first),
		published("28").count("customer 15977: lines", lines),
		published("355.63").level("customer 15977: pounds spent", money),
		published("535").level("customer 15977: minutes late, main, seed 0", minutes),
		statement("customer 15977: no row at", "0, 15 min and 1 h", watermarks(func(p StoryRow) bool { return !p.HasRow })),
		statement("customer 15977: row right at", "6 h, 24 h and 48 h", watermarks(func(p StoryRow) bool { return p.HasRow && !p.Differs })),
	}
}
