package results

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/text"
)

// A Finding holds one published figure beside ours.
type Finding struct {
	Figure    string `json:"figure"`
	Published string `json:"published"`
	Ours      string `json:"ours"`
	Verdict   string `json:"verdict"` // FindingMatches, FindingClose or FindingDiffers
}

// The verdicts of a finding.
const (
	FindingMatches = "matches"
	FindingClose   = "close"
	FindingDiffers = "differs"
)

// FindingRule says how a finding gets its verdict.
const FindingRule = "A figure matches if ours rounds to the published digits, and is close within 1% of it. " +
	"A change in the metric is close if the published one lies inside our interval. " +
	"An end of an interval is close if it is on the same side of zero and off by at most a quarter of our interval's width. " +
	"Anything else differs."

// A published figure is spelled as it was printed, since its digits say how
// exact it is: "8.6", "1.24%", "8,717", "-0.00493".
type published string

// read returns the figure, and the unit of its last digit.
func (p published) read() (value, unit float64) {
	value, _ = ReadFigure(string(p))
	if unit = math.Pow10(-p.decimals()); strings.HasSuffix(string(p), "%") {
		unit /= 100
	}
	return value, unit
}

// ReadFigure returns the number with which a finding's figure begins, if it does.
func ReadFigure(figure string) (value float64, ok bool) {
	first, _, _ := strings.Cut(strings.TrimPrefix(figure, "about "), " ")
	digits, percent := strings.CutSuffix(strings.ReplaceAll(first, ",", ""), "%")
	value, err := strconv.ParseFloat(digits, 64)
	if percent {
		value /= 100
	}
	return value, err == nil
}

func (p published) decimals() int {
	_, fraction, _ := strings.Cut(strings.TrimSuffix(string(p), "%"), ".")
	return len(fraction)
}

// spell writes ours as the published figure is written, with one digit more
// unless it is a whole count.
func (p published) spell(ours float64) string {
	switch {
	case math.IsNaN(ours):
		return "not computed"
	case strings.HasSuffix(string(p), "%"):
		return text.Fixed(100*ours, p.decimals()+1) + "%"
	case p.decimals() == 0 && ours == math.Trunc(ours):
		return text.Fixed(ours, 0)
	case strings.ContainsAny(string(p[:1]), "+-"):
		return fmt.Sprintf("%+.*f", min(p.decimals()+1, 6), ours)
	}
	return text.Fixed(ours, p.decimals()+1)
}

// verdict takes a figure that lies halfway as rounding either way.
func (p published) verdict(ours float64, isClose bool) string {
	switch value, unit := p.read(); {
	case math.Abs(ours-value) <= unit/2*(1+1e-9):
		return FindingMatches
	case isClose:
		return FindingClose
	}
	return FindingDiffers
}

func (p published) level(figure string, ours float64) Finding {
	value, _ := p.read()
	return Finding{figure, string(p), p.spell(ours), p.verdict(ours, math.Abs(ours-value) <= 0.01*math.Abs(value))}
}

// count is for a tally of yes-or-no outcomes, which is never merely close.
func (p published) count(figure string, ours float64) Finding {
	return Finding{figure, string(p), p.spell(ours), p.verdict(ours, false)}
}

func (p published) change(figure string, ours Summary) Finding {
	value, _ := p.read()
	return Finding{figure, string(p), p.spell(ours.MetricChange), p.verdict(ours.MetricChange, ours.Change.Low <= value && value <= ours.Change.High)}
}

// end is for one end of the interval in.
func (p published) end(figure string, ours float64, in Interval) Finding {
	value, _ := p.read()
	return Finding{figure, string(p), p.spell(ours), p.verdict(ours, value*ours > 0 && math.Abs(ours-value) <= (in.High-in.Low)/4)}
}

// bothEnds gives an interval the worse verdict of its two ends.
func bothEnds(figure string, low, high published, ours Interval) Finding {
	a, b := low.end("", ours.Low, ours), high.end("", ours.High, ours)
	f := Finding{figure, a.Published + " to " + b.Published, a.Ours + " to " + b.Ours, a.Verdict}
	if a.Verdict == FindingMatches || b.Verdict == FindingDiffers {
		f.Verdict = b.Verdict
	}
	if !ours.Known() {
		f.Ours = a.Ours
	}
	return f
}

// statement is for a published figure that is words.
func statement(figure, published, ours string) Finding {
	if published == ours {
		return Finding{figure, published, ours, FindingMatches}
	}
	return Finding{figure, published, ours, FindingDiffers}
}
