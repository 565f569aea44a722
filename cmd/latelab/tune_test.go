package main

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/latelab/latelab/policies"
)

func TestTuneFitsAScreen(t *testing.T) {
	const mostWords = 250
	for _, engine := range policies.Engines() {
		for _, dump := range []string{"held-by-producer.jsonl.gz", "two-topics.jsonl.gz"} {
			var both bytes.Buffer
			dir := t.TempDir()
			args := []string{"tune", filepath.Join("testdata", "cases", dump), "--engine", engine, "--key", "key", "--out", filepath.Join(dir, "out"), "--save", filepath.Join(dir, "job.yaml")}
			if code := run(args, &both, &both); code != 0 || len(strings.Fields(both.String())) > mostWords {
				t.Errorf("%s on %s: exit code %d, and %d words:\n%s", engine, dump, code, len(strings.Fields(both.String())), &both)
			}
		}
	}
}
