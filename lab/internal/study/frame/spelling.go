package frame

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// CheckSpelling refuses a table of rows if most of its entities that the log lacks are there in another spelling.
func CheckSpelling(ctx context.Context, s *study.Study, d *dataset.Data) error {
	const enough = 1000
	var asked []string
	for k := 0; k < len(d.Strangers); k += len(d.Strangers)/enough + 1 {
		asked = append(asked, d.Strangers[k])
	}
	if asked == nil {
		return nil
	}
	twins := map[string]string{}
	err := twinWalk.Over(ctx, d.Scored, func(*dataset.Shard) []string { return asked }, func(some map[string]string) { maps.Copy(twins, some) })
	if err != nil || 2*len(twins) <= len(asked) {
		return err
	}
	id := slices.Min(slices.Collect(maps.Keys(twins)))
	return s.Errorf("rows.entity", "the log lacks %s of %s, but has most in another spelling, such as %q for %q: spell them alike, or their lateness would seem to cost nothing",
		text.Plural(len(d.Strangers), "entity"), d.Rows.Name, twins[id], id)
}

// findTwins returns the keys that differ from some ids only as [bare] allows, by those ids.
func findTwins(e *dataset.Events, ids []string) (map[string]string, error) {
	wanted, twins := map[string]string{}, map[string]string{}
	for _, id := range ids {
		wanted[bare(id)] = id
	}
	for _, key := range e.Key.Names {
		if id, ok := wanted[bare(key)]; ok {
			twins[id] = key
		}
	}
	return twins, nil
}

// bare takes from an id what saving it may change: spaces, case, leading zeros and a float's ending.
func bare(id string) string {
	return strings.TrimLeft(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(id)), ".0"), "0")
}
