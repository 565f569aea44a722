package report

import (
	"strings"

	"github.com/latelab/latelab/report/internal/grid"
	"github.com/latelab/latelab/report/internal/page"
	"github.com/latelab/latelab/results"
	"github.com/latelab/latelab/results/settings"
)

// This file shows what every verdict has: its doubts, and after them its code.

func printDoubts(s *grid.Screen, doubts results.Doubts) {
	for _, d := range doubts {
		s.Line(grid.Warn, "Warning: "+sentence(d.Sentence))
	}
}

func doubtBlocks(doubts results.Doubts) []page.Block {
	var warnings page.Warnings
	for _, d := range doubts {
		warnings = append(warnings, sentence(d.Sentence))
	}
	if warnings == nil {
		return nil
	}
	return []page.Block{warnings}
}

func printSettings(s *grid.Screen, codes []settings.Code) {
	for _, setting := range codes {
		s.Gap()
		s.Line(grid.Strong, "  "+settingTitle(setting))
		printIndented(s, setting.Text)
		s.Line(grid.Faint, "  "+setting.LaterEvents)
	}
}

func printIndented(s *grid.Screen, code string) {
	for line := range strings.SplitSeq(code, "\n") {
		s.Line(grid.Plain, strings.TrimRight("    "+line, " "))
	}
}

func settingBlocks(codes []settings.Code) []page.Block {
	var blocks []page.Block
	for _, setting := range codes {
		blocks = append(blocks, page.Code{Title: settingTitle(setting), Text: setting.Text}, page.Text(setting.LaterEvents))
	}
	return blocks
}

func settingTitle(s settings.Code) string {
	title := s.API
	if s.Source != "" {
		title += ", for the source " + s.Source
	}
	if s.Schedule != "" {
		title += ", on the schedule " + s.Schedule
	}
	return title
}
