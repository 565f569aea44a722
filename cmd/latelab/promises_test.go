package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/latelab/latelab/lab"
)

// TestPromises holds the commands and flags, the study keys, the output columns, the JSON keys and
// the Python package to the names that the last release's manual showed.
func TestPromises(t *testing.T) {
	dir := t.TempDir()
	now := slices.Concat(commandNames(), studyKeys(t), outputColumns(t, dir), jsonKeys(t, dir), pythonAPI(t))
	promised, err := os.ReadFile("testdata/promises.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(promised)) {
		if !slices.Contains(now, strings.TrimSpace(line)) {
			t.Errorf("a promise is broken: %s", line)
		}
	}
}

func commandNames() (lines []string) {
	root := (&app{}).rootCommand()
	for _, cmd := range append(root.Commands(), root) {
		lines = append(lines, "command "+cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { lines = append(lines, "command "+cmd.CommandPath()+" --"+f.Name) })
	}
	return lines
}

func studyKeys(t *testing.T) (lines []string) {
	type mapping struct {
		Properties map[string]struct{ Enum []string }
		AnyOf      []mapping
	}
	var schema struct {
		Defs map[string]mapping `json:"$defs"`
	}
	if err := json.Unmarshal(lab.Schema(), &schema); err != nil {
		t.Fatal(err)
	}
	for name, m := range schema.Defs {
		properties := append(m.AnyOf, m)[0].Properties
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			lines = append(lines, fmt.Sprintf("study %s: %s", name, key))
			for _, value := range properties[key].Enum {
				lines = append(lines, fmt.Sprintf("study %s: %s: %s", name, key, value))
			}
		}
	}
	return lines
}

func outputColumns(t *testing.T, dir string) (lines []string) {
	const columns = " log.csv --event-time event_time --arrival-time arrival_time --key device "
	execute(t, dir, "latelab generate fleet --events 500 --out log.csv")
	execute(t, dir, "latelab replay"+columns+"--value temperature --window tumbling:1m --watermark 0 --out replay")
	execute(t, dir, "latelab reorder"+columns+"--seq seq --hold 1m --out reorder")
	execute(t, dir, "latelab demo --seeds 1 --draws 10 --out run")
	files, _ := fs.Glob(os.DirFS(dir), "*/*.csv")
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		header, _, _ := strings.Cut(string(content), "\n")
		for column := range strings.SplitSeq(header, ",") {
			lines = append(lines, "output "+file+": "+column)
		}
	}
	return lines
}
