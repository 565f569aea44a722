package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"

	"github.com/latelab/latelab/internal/memory"
)

// longKey runs a study whose longest key may not fit in the least memory. If that is refused,
// the study must run within the memory that the refusal names.
func longKey(b *bench) (outcome, error) {
	s, err := b.shapeStudy("hot-entity", 3_000_000)
	if err != nil {
		return outcome{}, err
	}
	path, limited, free := b.scratch("long-key.yaml"), b.scratch("limited"), b.scratch("free")
	if err := os.WriteFile(path, []byte(s.String()), 0o666); err != nil {
		return outcome{}, err
	}
	within := func(limit uint64) []string {
		return append([]string{b.latelab, "run", path, "--out", limited}, b.limited(strconv.FormatUint(limit, 10))...)
	}
	limit := uint64(128 * mebibyte)
	if _, err := b.once(b.latelab, within(limit)[1:]...); err != nil {
		advice := regexp.MustCompile(`"C-1" alone has .* need about (.+) of memory`).FindStringSubmatch(err.Error())
		if advice == nil {
			return outcome{}, err
		}
		if limit, err = memory.Parse(advice[1]); err != nil {
			return outcome{}, err
		}
	}
	o, err := b.race(within(limit), []string{b.latelab, "run", path, "--out", free})
	o.against, o.target = "itself with no limit", target{peak: int64(limit)}
	o.notes = append(o.notes, fmt.Sprint("under --memory ", memory.Spell(float64(limit))))
	return o, errors.Join(err, sameFile("summary.csv", limited, free))
}
