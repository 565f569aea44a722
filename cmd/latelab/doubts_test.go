package main

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestManualListsEveryDoubt(t *testing.T) {
	codes := func(file, pattern string) (found []string) {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(content), -1) {
			found = append(found, match[1])
		}
		return slices.Sorted(slices.Values(found))
	}
	declared := codes("../../results/warnings.go", `= Warning\{"(\w+)"`)
	listed := slices.DeleteFunc(codes("../../docs/warnings.md", "(?m)^\\| `([a-z_0-9]+)` \\|"), func(code string) bool {
		return slices.Contains([]string{"input", "figures", "metric", "intervals", "waits", "settings"}, code) // what a doubt is about
	})
	if diff := cmp.Diff(declared, listed); diff != "" || len(declared) == 0 {
		t.Errorf("(-declared +listed):\n%s", diff)
	}
}
