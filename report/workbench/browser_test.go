package workbench

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/testenv/browser"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A tab is a page in a browser. Anything that it writes to the console fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, address string, view browser.View) tab {
	p := tab{t, browser.Tab(t)}
	p.visit(address, view)
	return p
}

func (p tab) visit(address string, view browser.View) {
	p.t.Helper()
	browser.Visit(p.ctx, address, view)
	p.wait(`document.body.ariaBusy === "false"`)
}

func (p tab) reload() { p.t.Helper(); p.visit(p.value("location.href"), browser.Desktop) }

func (p tab) value(script string) string {
	p.t.Helper()
	return browser.Value[string](p.ctx, p.t, script)
}

// wait waits for a condition. It polls from outside, as the page's policy forbids eval.
func (p tab) wait(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if browser.Value[bool](p.ctx, p.t, "Boolean("+condition+")") {
			return
		}
	}
	p.t.Fatalf("it never came true that %s; the page shows:\n%s", condition, p.value(`["current", "problem", "command"].map(id => document.getElementById(id).innerText).join("\n")`))
}

func (p tab) shows(selector, text string) {
	p.t.Helper()
	p.wait(fmt.Sprintf(`document.body.ariaBusy === "false" && document.querySelector(%q)?.textContent.includes(%q)`, selector, text))
}

func (p tab) click(selector string) {
	p.t.Helper()
	p.wait(`document.body.ariaBusy === "false"`) // or the element could still move
	browser.Click(p.ctx, p.t, selector)
}

func (p tab) press(selector, keys string) {
	p.t.Helper()
	p.wait(fmt.Sprintf(`document.body.ariaBusy === "false" && (document.querySelector(%q).focus(), true)`, selector))
	browser.Press(p.ctx, keys)
}

func (p tab) enter(selector, text string) {
	p.t.Helper()
	p.press(selector, browser.End+strings.Repeat(browser.Backspace, 5)+text+browser.Enter)
}

func TestControlsChangeAnEventsFate(t *testing.T) {
	address := start(t, nil)
	p := open(t, address, browser.Desktop)
	p.shows("#fate", "dropped")
	p.shows("#reason", "watermark 10:00:37 > window end 10:00:30 + lateness 0")
	p.shows("#stage .window.current", "closed")

	p.press("#lateness-slider", strings.Repeat(browser.Right, 11))
	p.shows("#fate", "late but accepted")
	p.shows("#happened", "revised to 6 events")
	p.shows("#windows", "revised")
	p.enter("#watermark", "15s")
	p.shows("#fate", "on time")
	p.shows("#total-on-time dd", "24")
	p.enter("#watermark", "soon")
	p.shows("#watermark-row #problem", "soon")

	p.click("#reset")
	p.shows("#fate", "dropped")
	p.click("[value=kafka]")
	p.shows("#reason", "stream time")
	p.shows("#note", "no watermark delay")
	p.click("[value=sliding]")
	p.shows("#fate", "lost from some windows")
	p.click("[value=session]")
	p.shows("#size-name", "Gap")
	p.reload()
	p.wait(`document.querySelector("#command")?.textContent.includes("--engine kafka --window session:30s")`)

	for _, s := range examples() {
		p.click("[value=" + s.id + "]")
		p.shows("#about", s.about)
		p.press("#forward", browser.End)
		p.shows("#fate", "end of the log")
		p.press("#forward", browser.Home+browser.Right+browser.Right+browser.Left)
		p.shows("#which", fmt.Sprint("Event 2 of ", len(s.events)))
	}
	p.click("[value=outage]")
	p.shows("#which", "Event 20")
	p.press("#forward", "n")
	p.shows("#which", "Event 21")
	p.press("#scrub", browser.Home)
	p.shows("#which", "Event 1 ")
	p.press("#scrub", " ")
	p.wait(`document.querySelector("#scrub").value > 0`)
	p.click("#play")
	p.shows("#play", "Play")
	p.wait(fmt.Sprintf(`performance.getEntriesByType("resource").every(r => r.name.startsWith(%q))`, address))
}

func TestAnAddressHoldsThePicture(t *testing.T) {
	p := open(t, start(t, nil), browser.Desktop)
	p.click("[value=outage]")
	p.shows("#which", "Event 20")
	p.click("[value=beam]")
	p.click("#kafka-io")
	p.shows("#command", "--kafka-io")
	p.press("#forward", browser.Home+browser.Right+browser.Right)
	p.shows("#which", "Event 3 ")
	const picture = `document.querySelector("main").innerHTML + document.querySelector("#command").textContent`
	saved, want := p.value("location.href"), p.value(picture)
	samePicture := func() {
		t.Helper()
		p.shows("#which", "Event 3 ")
		p.shows("#command", "--kafka-io")
		if got := p.value(picture); got != want {
			t.Errorf("the picture was\n%s\nand is now\n%s", want, got)
		}
	}
	p.click("[value=clock]")
	p.shows("#about", "70 seconds ahead")
	p.value(fmt.Sprintf("location.href = %q", saved))
	samePicture()
	p.reload()
	samePicture()
}

func TestControlsSayOnlyWhatHolds(t *testing.T) {
	p := open(t, start(t, nil), browser.Desktop)
	p.click("[value=gateway]")
	p.shows("#about", "gateway")
	p.click("[value=spark]")
	p.shows("#command", "--engine spark")
	browser.Press(p.ctx, browser.Home)
	p.shows("#facts", "none yet")
	browser.Press(p.ctx, browser.Right)
	p.shows("#which", "Event 2 ")
	p.shows("#command", "--engine spark")
	p.enter("#trigger", "5m")
	p.shows("#total-dropped dd", "0")
	p.wait(`document.querySelector("#loses-spark").textContent === "0" && document.querySelector("#watermark-interval-row").hidden`)

	p.click("[value=flink-sql]")
	p.enter("#watermark-interval", "200ms")
	p.enter("#size", "10s")
	p.click("[value=sliding]")
	p.enter("#offset", "2s")
	p.shows("#command", "--engine flink-sql --window sliding:10s/5s+2s --watermark 5s --watermark-interval 200ms")
	p.enter("#slide", "1m")
	p.shows("#slide-row #problem", "the size comes first")
	p.wait(`!/\d/.test([...document.querySelectorAll("#engines, #totals dd, #remarks, #command")].map(e => e.textContent).join())`)

	p.click("[value=partition]")
	p.shows("#which", "B 4")
	p.shows("#remarks", "Partition B held the watermark back")
	p.press("#forward", browser.Home)
	p.enter("#idle", "20s")
	p.shows("#remarks", "The first that is lost is event 24: B 4")
	p.click("[data-code=first_loss] button")
	p.shows("#fate", "dropped")
}

func TestTheFormSaysWhatItHolds(t *testing.T) {
	p := open(t, start(t, nil), browser.Desktop)
	p.click("[value=flink]")
	p.enter("#watermark-interval", "soon")
	p.shows("#watermark-interval-row #problem", "soon")
	p.wait(`document.querySelector("#watermark-interval").ariaInvalid === "true"`)
	p.click("[value=spark]") // which hides the field, and so ignores it
	p.shows("#command", "--engine spark")
	p.wait(`document.querySelector("#trigger").placeholder === "1s" && document.querySelector("#emit").selectedOptions[0].text === "(final)"`)
	p.enter("#watermark", "")
	p.wait(`document.querySelector("#watermark").placeholder === "0" && /tumbling:30s$/.test(document.querySelector("#command").innerText)`)
	p.click("#copy")
	p.wait(`getSelection().toString().startsWith("latelab replay LOG") && document.querySelector("#copy").textContent !== "Copy"`)

	p.click("[value=outage]")
	p.shows("#which", "Event 20")
	p.click("#stop-here")
	p.shows("#command", "--down 2025-03-03T10:01:56")
	p.shows("#remarks", "The job stops at")
}

func TestTheThemeFollowsTheReaders(t *testing.T) {
	address := start(t, nil)
	p := open(t, address, browser.Desktop)
	for _, view := range []browser.View{browser.Desktop, browser.Night} {
		p.visit(address, view)
		p.wait(`getComputedStyle(document.querySelector("#current")).backgroundColor ===
			(matchMedia("(prefers-color-scheme: dark)").matches ? "rgb(27, 33, 41)" : "rgb(255, 255, 255)")`)
	}
}

func TestALogsTextStaysTextOnAPhone(t *testing.T) {
	const markup, formula = `<script>console.log("ran")</script><img src=x>'"`, "=1+1"
	cell := `"` + strings.ReplaceAll(markup, `"`, `""`) + `"`
	csv := "t,a," + cell + ",p\n"
	for i := range 200 {
		csv += fmt.Sprintf("%d,%d,%s,%s\n", epoch+i-i%7*3, epoch+i, []string{cell, formula}[i%2], cell)
	}
	log := logOf(t, csv, policies.Job{Columns: policies.Columns{Key: markup, Partition: "p"}})
	log.Paths, log.Shown().Log = []string{markup}, markup
	log.Shown().Doubts = results.Doubts{{Sentence: markup}}
	p := open(t, start(t, log), browser.Phone)
	for _, selector := range []string{"#about", "#warnings", "#events thead", "#events tbody"} {
		p.shows(selector, markup)
	}
	p.shows("#command", "<img src=x>")
	p.shows("#scenarios", "<img src=x>")
	p.press("#forward", browser.End)
	for _, selector := range []string{"#stage", "#windows", "#happened"} {
		p.shows(selector, markup)
		p.shows(selector, formula)
	}
	p.click("#zoom")
	p.wait(`document.querySelectorAll("#stage .event").length === 200`)
	p.wait(`document.scripts.length === 1 && document.images.length === 0`)
	p.wait(`document.documentElement.scrollWidth <= 380`)
}
