package study

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
)

// A hint answers words that people write for something that latelab spells
// otherwise, or cannot do.
type hint struct{ words, answer string }

var keyHints = map[reflect.Type][]hint{
	reflect.TypeFor[Study](): {
		{"logs join joins tables streams", "name several logs under sources, and pick one with a feature's source"},
		{"refresh answer", "it belongs to a schedule"},
		{"changes entity", "it belongs to the log"},
		{"scorer", "a study file never runs a program: give the command with --scorer"},
	},
	reflect.TypeFor[Log](): {
		{"key keys by", "the columns of whom features are about are its entity"},
		{"deleted deletes updates cdc upsert version", "updates and deletes are stated as changes: {id, deleted, version}"},
		{"delays window watermark", "with one log, delays, window and watermarks are keys of the study itself"},
	},
	reflect.TypeFor[Feature](): {
		{"n limit rows last_n top", "write last: N for the newest N events"},
		{"lag offset shift before until", "write ago: D for a window that ends earlier"},
		{"key keys entity group_by on partition_by", "write by: COLUMN for the key"},
		{"window", "write over: D for the span of events"},
		{"log table from", "write source: NAME to pick one of the sources"},
		{"asof as_of", "an as-of join is {agg: last, inclusive: true}"},
		{"every slide hop refresh", "a tumbling or hopping job is a schedule's refresh"},
		{"session gap", "features over session windows are not supported"},
		{"join via through", "a feature cannot look up one source's events through another's: join them in the log first"},
	},
}

var aggregateHints = []hint{
	{"avg average", "write mean"},
	{"median", "write {agg: percentile, percentile: 50}"},
	{"quantile", "write percentile"},
	{"std", "write stddev"},
	{"var", "write variance"},
	{"nunique count_distinct", "write distinct"},
	{"ewma ema", "divide a decayed_sum of the column by a decayed_sum with no of, in an expr"},
}

var valueHints = []hint{
	{"onnx catboost sklearn pickle torch tensorflow pmml", "such a model is not read here: score it in a program of your own, given with --scorer"},
}

// suggest ends a message about an unknown word. It offers a known one only
// where the word looks like a slip of the pen for it.
func suggest(word string, known []string, hints []hint) string {
	word = strings.ToLower(word)
	for _, h := range hints {
		if slices.Contains(strings.Fields(h.words), word) {
			return h.answer
		}
	}
	if nearest, edits := text.Nearest(word, known); edits <= min(2, (len(word)+1)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	last := len(known) - 1
	if last < 2 {
		return "choose " + text.List(known, "or")
	}
	return fmt.Sprintf("choose from %s or %s", strings.Join(known[:last], ", "), known[last])
}
