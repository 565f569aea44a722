package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// keyPaths lists every key of a JSON value by its path, as in log.left_out[].rows.
func keyPaths(value json.RawMessage, path string) (paths []string) {
	var (
		object map[string]json.RawMessage
		list   []json.RawMessage
	)
	if json.Unmarshal(value, &list) == nil {
		for _, item := range list {
			paths = append(paths, keyPaths(item, path+"[]")...)
		}
	} else if json.Unmarshal(value, &object) == nil {
		for key, item := range object {
			paths = append(paths, path+"."+key)
			// What these hold is named by the user, or promised as study keys.
			if key != "study" && key != "values" {
				paths = append(paths, keyPaths(item, path+"."+key)...)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// jsonKeys lists those of each command's JSON. dir holds what outputColumns has made.
func jsonKeys(t *testing.T, dir string) (lines []string) {
	const columns = " log.csv --event-time event_time --arrival-time arrival_time --key device "
	for name, command := range map[string]string{
		"profile":          "latelab profile" + columns + "--json",
		"tune":             "latelab tune" + columns + "--engine flink --max-lost 1% --period 10s --json",
		"choose":           "latelab choose run --max-differ 99% --json",
		"compare":          "latelab compare run kept dropped --json",
		"explain":          "latelab explain run --top 1 --json",
		"explain --entity": "latelab explain run --entity C0042 --json",
	} {
		lines = append(lines, keyPaths([]byte(execute(t, dir, command)), "json "+name+": ")...)
	}
	for _, file := range []string{"run/run.json", "replay/summary.json", "reorder/summary.json"} {
		content, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, keyPaths(content, "json "+file+": ")...)
	}
	return lines
}
