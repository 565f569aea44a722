package text

import (
	"strings"
	"testing"
)

func TestOnlyAProgramsNameIsShown(t *testing.T) {
	for command, want := range map[string]string{
		"./score":                                     "score",
		"python score.py --password hunter2":          "python …",
		"PW=hunter2 /opt/bin/python score.py":         "python …",
		"PW='a hunter2' 'my tools/score' -phunter2":   "score …",
		`PW="it's hunter2" score`:                     "score …",
		"PW=$(printf hunter2 x) score":                "…",
		"export PW=hunter2;score":                     "export …",
		"score db://me:hunter2@host/db":               "score …",
		"score --db=db://host/db?password=hunter2&a=": "score …",
		"db://me:x@host/hunter2":                      "…",
	} {
		if got := Program(command); got != want {
			t.Errorf("of %s: got %q, want %q", command, got, want)
		}
		stored := WithoutScorer("latelab run s.yaml --scorer " + ShellWord(command) + " --seeds 1")
		if stored != "latelab run s.yaml --scorer "+ShellWord(want)+" --seeds 1" || WithoutScorer(stored) != stored {
			t.Errorf("of %s: stored %s", command, stored)
		}
	}
}

func TestArgumentsAreBlankedInWhatAProgramPrints(t *testing.T) {
	for _, command := range []string{
		"score program.go --password hunter2", "score --password=hunter2", "score -phunter2", "PW=hunter2 score",
		"cd /; score hunter2", "score 'db://me:hunter2@host/db'", "score --db 'host=h;pw=hunter2'",
	} {
		if got := WithoutArguments("score: program.go: --password hunter2 is wrong", command); strings.Contains(got, "hunter2") || !strings.HasPrefix(got, "score: program.go: --password") {
			t.Errorf("for %s: %s", command, got)
		}
	}
}
