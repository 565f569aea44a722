package report

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/latelab/latelab/internal/testenv/browser"
	"github.com/latelab/latelab/results"
)

func savedPage(t *testing.T, run *results.Run) string {
	var html bytes.Buffer
	path := filepath.Join(t.TempDir(), "report.html")
	if err := errors.Join(newRunView(run, onPage).page().HTML(&html), os.WriteFile(path, html.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRunPageInABrowser(t *testing.T) {
	ctx := browser.Tab(t)
	const name = `"'><script>console.error(1)</script>=1+1`
	run := madeUp{suffix: name, watermarks: thirtyWatermarks(), policies: []string{"dropped", "flink"}, budget: results.Budget{MaxLoss: new(0.001)}}.run()
	path := savedPage(t, run)
	browser.CheckReport(ctx, t, path)
	for _, view := range []browser.View{browser.Phone, browser.Desktop} {
		browser.Open(ctx, t, path, view)
		// A phone names the delay model above the rows, and a wide screen in them.
		const delays = `((cell) => getComputedStyle(cell, "::before").content.replace("attr(data-group)", JSON.stringify(cell.dataset.group)))
			(document.querySelector("table[data-grouped] td[data-group]"))` // Firefox leaves attr() as it is
		if got := browser.Value[string](ctx, t, delays); (got == `"logged arrivals"`) != (view == browser.Phone) {
			t.Errorf("at %d px a table's rows are headed %s", view.Width, got)
		}
	}
	for selector, want := range map[string]string{"h1": "shop", "svg text": "dropped", "td": "north", "code": "latelab run study.yaml"} {
		if !slices.Contains(browser.Value[[]string](ctx, t, `[...document.querySelectorAll("`+selector+`")].map((e) => e.textContent)`), want+name) {
			t.Errorf("no %s reads %s", selector, want+name)
		}
	}

	// As text, "9 min" would come after "14 h".
	browser.Value[string](ctx, t, `([...document.querySelectorAll("h2")].find((h) => h.textContent === "Every pipeline").parentNode.id = "all")`)
	for _, want := range []string{"0|0|0", "14 h 1 min|14 h 1 min|14 h 1 min", "0|1 min|4 min"} {
		browser.Click(ctx, t, "#all th:nth-child(3) button")
		if got := browser.Value[string](ctx, t, `[...document.querySelectorAll("#all td:nth-child(3)")].slice(0, 3).map((e) => e.textContent).join("|")`); got != want {
			t.Errorf("sorted by watermark, the table begins %s, want %s", got, want)
		}
	}
}

func TestLongNamesAndOtherScriptsInABrowser(t *testing.T) {
	ctx, m := browser.Tab(t), fullRun()
	m.suffix = "_on_black_friday_with_a_gateway_outage_and_a_retry_storm_שלום"
	m.sources = []string{"orders", "clicks"}
	run := m.run()
	for _, figure := range []string{"8,717", "-0.5", "12%", "-0.004 to -0.001", "about 90", "none"} {
		run.Findings = append(run.Findings, results.Finding{Figure: "f", Published: figure, Ours: figure, Verdict: results.FindingMatches})
	}
	path := savedPage(t, run)
	browser.CheckReport(ctx, t, path)

	browser.Open(ctx, t, path, browser.Desktop)
	const sorted = `const table = [...document.querySelectorAll("table")].find((e) => e.tHead.textContent.includes("published"));
		table.querySelector("th:nth-child(2) button").click();
		[...table.querySelectorAll("td:nth-child(2)")].map((e) => e.textContent).join("|")`
	if got, want := browser.Value[string](ctx, t, sorted), "-0.5|-0.004 to -0.001|12%|about 90|8,717|none"; got != want {
		t.Errorf("the published figures sort as %s, want %s", got, want)
	}

	run.Name = "שלום, 12 shops"
	browser.Open(ctx, t, savedPage(t, run), browser.Desktop)
	const inOrder = `const title = document.querySelector("h1"), rest = document.createRange();
		rest.selectNode(title.lastChild);
		rest.getBoundingClientRect().left >= title.firstChild.getBoundingClientRect().right - 1`
	if !browser.Value[bool](ctx, t, inOrder) {
		t.Error("what follows a right-to-left name is drawn before it")
	}
}
