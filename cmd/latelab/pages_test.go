package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/latelab/latelab/internal/testenv/browser"
)

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// TestEveryPageInABrowser opens what each command writes, on a phone, by day and night, and on paper.
func TestEveryPageInABrowser(t *testing.T) {
	ctx, dir := browser.Tab(t), t.TempDir()
	const columns = " --event-time event_time --arrival-time arrival_time"
	writeFile(t, filepath.Join(dir, "fast.csv"), "lower,upper,count\n0,1,9000\n1,2,990\n2,4,10\n")
	execute(t, dir, "latelab generate fleet --events 10000 --out log.csv")
	execute(t, dir, "latelab profile --histogram fast.csv --save fast.json")
	writeFile(t, filepath.Join(dir, "shop.yaml"), `log: {path: shop.csv, entity: customer, event_time: event_time, arrival_time: arrival_time}
features: {lines: {agg: count}}
schedules: {s: {test: {from: 2025-06-01, to: 2025-09-01, every: 1mo}}}
watermarks: [0, 1h]`)
	execute(t, dir, "latelab generate shop --events 3000 --out shop.csv")
	execute(t, dir, "latelab run shop.yaml --export-rows --out run")
	for _, c := range []struct{ command, says string }{
		{"demo --seeds 2", "The log is made up"},
		{"profile log.csv --by link" + columns, "Grace"},
		{"profile log.csv --against fast.json" + columns, "Drift"},
		{"profile --histogram fast.csv", "Grace"},
		{"replay log.csv --key device --window tumbling:1m --watermark 5s" + columns, "dropped"},
		{"replay log.csv --key device --window tumbling:1m --watermark 0,1m --engine flink,spark --trigger 2s" + columns, "spark"},
		{"replay log.csv --key device --engine flink-sql --join log.csv --between=0,2s --watermark 5s" + columns, "pairs"},
		{"replay log.csv --engine flink-sql --dedup device,seq --watermark 5s" + columns, "repeats"},
		{"tune log.csv --key device --engine flink --window tumbling:1m --max-lost 1%" + columns, "forBoundedOutOfOrderness"},
		{"audit shop.yaml --served run/rows/true.parquet", "lines"},
	} {
		out := t.TempDir()
		execute(t, dir, "latelab "+c.command+" --out "+out)
		browser.CheckReport(ctx, t, filepath.Join(out, "report.html"))
		if got := browser.Value[string](ctx, t, "document.body.textContent"); !strings.Contains(got, c.says) {
			t.Errorf("the page of %s does not say %q", c.command, c.says)
		}
	}
}

// TestMarkdownInABrowser renders a report by GitHub's rules, with raw HTML let through.
func TestMarkdownInABrowser(t *testing.T) {
	ctx, dir := browser.Tab(t), t.TempDir()
	const name = "*a* | <b>[c](d) `e` שלום"
	writeFile(t, filepath.Join(dir, "study.yaml"), `log: {path: log.csv, entity: customer, event_time: event_time, arrival_time: arrival_time}
features: {lines: {agg: count}}
schedules: {s: {test: {from: 2025-06-01, to: 2025-09-01, every: 1mo}}}
policies: [kept, {kind: flink, name: "`+name+`"}]
watermarks: [0, 1h, 2h, 3h, 4h, 5h, 6h, 7h]
budget: {max_differ: 100%}`)
	execute(t, dir, "latelab generate shop --events 3000 --out log.csv")
	execute(t, dir, "latelab run study.yaml --out .run")
	markdown := execute(t, dir, "latelab report .run --markdown")
	page := bytes.NewBufferString(`<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">`)
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(markdown), page); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, ".run", "markdown.html")
	writeFile(t, path, page.String())
	browser.Open(ctx, t, path, browser.Desktop)
	for what, script := range map[string]string{
		"every plot loads":               `document.images.length > 3 && [...document.images].every((e) => e.naturalWidth > 0)`,
		"a folded table is a table":      `!!document.querySelector("details table")`,
		"a name stays text, in one cell": `[...document.querySelectorAll("td")].some((e) => e.textContent === "` + name + `\u200e") && !document.querySelector("b, em, a")`,
		"the code is shown":              `/forBoundedOutOfOrderness/.test(document.body.innerText) && document.querySelector("pre").textContent.includes("<Map<String, String>>")`,
	} {
		if !browser.Value[bool](ctx, t, script) {
			t.Errorf("it is not so that %s", what)
		}
	}
}
