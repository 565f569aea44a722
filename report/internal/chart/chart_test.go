package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"
	"pgregory.net/rapid"
)

// A drawing is an SVG, read back.
type drawing struct {
	Width  float64 `xml:"width,attr"`
	Height float64 `xml:"height,attr"`
	Texts  []label `xml:"text"`
	Paths  []struct {
		D string `xml:"d,attr"`
	} `xml:"path"`
}

type label struct {
	X      float64 `xml:"x,attr"`
	Y      float64 `xml:"y,attr"`
	Size   float64 `xml:"font-size,attr"`
	Weight string  `xml:"font-weight,attr"`
	Words  string  `xml:",chardata"`
}

func (l label) right() float64 {
	return l.X + float64(newPen(vg.Length(l.Size), l.Weight != "", 0).width(l.Words))
}

func drawn(t rapid.TB, c Chart, width int) drawing {
	var d drawing
	if err := xml.Unmarshal(c.SVG(width, true), &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d drawing) words() []string {
	var words []string
	for _, l := range d.Texts {
		words = append(words, l.Words)
	}
	return words
}

func randomChart(t *rapid.T) Chart {
	name := rapid.SampledFrom([]string{"", "6 h", "15 min", "迟到的事件", `<b>"&$x^2$`, strings.Repeat("a_long_name_", 9), strings.Repeat("many words ", 12)})
	axis := rapid.Custom(func(t *rapid.T) Axis {
		a := Axis{Label: name.Draw(t, "label"), Unit: Unit(rapid.IntRange(0, int(Nines)).Draw(t, "unit")), Zero: rapid.Bool().Draw(t, "zero"), Tight: rapid.Bool().Draw(t, "tight")}
		a.Log = a.Unit < Time && rapid.Bool().Draw(t, "log")
		if rapid.IntRange(0, 2).Draw(t, "named") == 0 {
			return Axis{Label: a.Label, Categories: rapid.SliceOfN(name, 1, 30).Draw(t, "categories")}
		}
		return a
	})
	value := rapid.OneOf(rapid.Float64Range(-1, 1), rapid.Float64Range(0, 2e9), rapid.SampledFrom([]float64{0, 1, 1e-12, math.NaN(), math.Inf(1)}))
	c := Chart{Title: name.Draw(t, "title"), Note: name.Draw(t, "note"), X: axis.Draw(t, "x"), Y: axis.Draw(t, "y"), FreeY: rapid.Bool().Draw(t, "free")}
	for range rapid.IntRange(0, 4).Draw(t, "panels") {
		p := Panel{Title: name.Draw(t, "panel")}
		for i := range rapid.IntRange(0, 3).Draw(t, "series") {
			values := rapid.SliceOfN(value, 0, 4)
			p.Series = append(p.Series, Series{name.Draw(t, "name"), Kind(rapid.IntRange(0, int(Ring)).Draw(t, "kind")), Style(5 * i),
				values.Draw(t, "xs"), values.Draw(t, "ys"), values.Draw(t, "lows"), values.Draw(t, "highs")})
			p.Rules = append(p.Rules, Rule{value.Draw(t, "at"), rapid.Bool().Draw(t, "upright"), name.Draw(t, "rule")})
		}
		c.Panels = append(c.Panels, p)
	}
	return c
}

func TestLabelsStayInsideAndApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawn(t, randomChart(t), rapid.SampledFrom([]int{Wide, Narrow}).Draw(t, "width"))
		for i, a := range d.Texts {
			if !(a.X >= 0 && a.right() <= d.Width && a.Y >= 0.75*a.Size && a.Y <= d.Height) {
				t.Fatalf("%+v is outside %v × %v", a, d.Width, d.Height)
			}
			for _, b := range d.Texts[:i] {
				if a.X < b.right() && b.X < a.right() && a.Y-0.75*a.Size < b.Y+0.2*b.Size && b.Y-0.75*b.Size < a.Y+0.2*a.Size {
					t.Fatalf("%+v overlaps %+v", a, b)
				}
			}
		}
		for _, p := range d.Paths {
			if strings.ContainsAny(p.D, "NI") {
				t.Fatalf("a path is %.80s", p.D)
			}
		}
	})
}

func TestLongNamesStayDistinct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.SampledFrom([]string{"2h", "6h", "_", "black_friday_gateway_outage_", strings.Repeat("with_retry_storm", 5), "迟到"})
		name := rapid.Map(rapid.SliceOfN(part, 1, 5), func(parts []string) string { return strings.Join(parts, "") })
		names, room := rapid.SliceOfNDistinct(name, 2, 6, rapid.ID).Draw(t, "names"), vg.Length(rapid.IntRange(70, 400).Draw(t, "room"))
		l := Chart{}.measure(Wide, false)
		for i, short := range l.shorten(l.small, names, room) {
			if l.small.width(short) > room+1 || short != names[i] && l.fullNames[short] != names[i] {
				t.Fatalf("%q does not fit, or does not stand for %q alone", short, names[i])
			}
		}
	})
	c := Chart{Y: Axis{Categories: []string{"spend_in_the_last_7_days_at_the_same_merchant", "spend_in_the_last_30_days_at_the_same_merchant"}}}
	for _, hours := range []string{"2h", "6h"} {
		c.Panels = append(c.Panels, Panel{Title: "black_friday_gateway_outage_" + hours + "_with_retry_storm (simulated)"})
	}
	for _, width := range []int{Wide, Narrow} {
		got := strings.Join(drawn(t, c, width).words(), "")
		for _, want := range []string{"black_friday_gateway_outage_2h_with_retry_storm", "outage_6h_with", "7_days", "30_days"} {
			if !strings.Contains(got, want) {
				t.Errorf("at %d px there is no %s in %s", width, want, got)
			}
		}
	}
}

func TestOnlyZeroHasNoBar(t *testing.T) {
	paths := func(x float64) int {
		bars := Series{Kind: Bars, X: []float64{1, x}, Y: []float64{0, 1}}
		return len(drawn(t, Chart{Y: Axis{Categories: []string{"a", "b"}}, Panels: []Panel{{Series: []Series{bars}}}}, Wide).Paths)
	}
	if paths(0) != paths(1e-9)-1 {
		t.Errorf("0 takes %d paths, and a little more %d", paths(0), paths(1e-9))
	}
}

func TestRightToLeftNames(t *testing.T) {
	if got := drawn(t, Chart{Title: "תל אביב, 5%"}, Wide).words()[0]; got != "תל אביב\u200e, 5%" {
		t.Errorf("an SVG has %q", got)
	}
}

func TestAxesReadAsWords(t *testing.T) {
	for want, c := range map[string]struct {
		axis   Axis
		values []float64
	}{
		"0|15 min|30 min|45 min|1 h": {Axis{Unit: Seconds}, []float64{0, hour}},
		"1 min|10 min|1 h|6 h|24 h":  {Axis{Unit: Seconds, Log: true}, []float64{minute, day}},
		"0%|0.01%|0.1%|1%|10%":       {Axis{Unit: Percent, Log: true, Zero: true}, []float64{0, 1e-4, 0.3}},
		"-0.004|-0.002|0|+0.002":     {Axis{Unit: Change}, []float64{-0.0047, 0.0021}},
		"90%|99%|99.9%":              {Axis{Unit: Nines}, []float64{0.5, 0.999, 1}},
		"1995|2000|2005|2010":        {Axis{Unit: Time}, []float64{7e8, 1.27e9}},
		"22:20|22:30|22:40":          {Axis{Unit: Time}, []float64{1.7e9, 1.7e9 + 2000}},
	} {
		d := drawn(t, Chart{X: c.axis, Y: Axis{Categories: []string{""}}, Panels: []Panel{{Series: []Series{{X: c.values}}}}}, Narrow)
		if got := strings.Join(d.words(), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const name = `<script>alert("x")</script> $a_1$ \frac 迟到 &amp;`
	got := drawn(t, Chart{Title: name, Note: "a\x00\u202eb"}, Wide).words()
	if !slices.Equal(got, []string{name, `a\x00\u202eb`}) {
		t.Errorf("got %q", got)
	}
}

func TestStyles(t *testing.T) {
	if got := fmt.Sprint(Styles([]string{"mine", "flink", "dropped", "yours"})); got != "map[dropped:1 flink:3 mine:2 yours:4]" {
		t.Errorf("got %s", got)
	}
	markers := map[string]bool{}
	for s := range Style(colors) {
		markers[fmt.Sprint(s.marker(vg.Point{}, 1))] = true
	}
	if len(markers) != colors {
		t.Errorf("%d colours have only %d markers", colors, len(markers))
	}
}

func TestPNGHasABarWhereTheSVGDoes(t *testing.T) {
	c := Chart{Title: "Bars", X: Axis{Categories: []string{"a", "b"}}, Panels: []Panel{{Series: []Series{{Kind: Bars, Style: 1, X: []float64{1}, Y: []float64{3}}}}}}
	var b bytes.Buffer
	if err := c.PNG(&b); err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(&b)
	if err != nil {
		t.Fatal(err)
	}
	d := drawn(t, c, Wide)
	for _, l := range d.Texts {
		want, ok := map[string]string{"a": "ffffff", "b": "d55e00"}[l.Words]
		red, green, blue, _ := picture.At(int(density*l.X), int(density*(l.Y-100))).RGBA()
		if got := fmt.Sprintf("%02x%02x%02x", red>>8, green>>8, blue>>8); ok && got != want {
			t.Errorf("above %s the picture is %s, want %s", l.Words, got, want)
		}
	}
}

func TestPNGBorrowsAFontForOtherScripts(t *testing.T) {
	if !hasLetters(fontFor("x ა", newPen(12, false, 0).face.Face), "x ა") {
		t.Skip("no font here has Georgian")
	}
	// Without one, both would be the same box.
	var a, b bytes.Buffer
	if err := errors.Join(Chart{Title: "x ა"}.PNG(&a), Chart{Title: "x ბ"}.PNG(&b)); err != nil || bytes.Equal(a.Bytes(), b.Bytes()) {
		t.Errorf("two letters look alike (%v)", err)
	}
}
