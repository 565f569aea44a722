package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/latelab/latelab/lab"
	"github.com/latelab/latelab/policies"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

// TestReferenceIsCurrent holds the generated part of each page to the table in the code that it is made from.
func TestReferenceIsCurrent(t *testing.T) {
	const begin, end = "<!--generated-->\n", "<!--/generated-->\n"
	for name, want := range map[string]string{"jobs.md": jobSettings(), "warnings.md": warningCodes(t), "study-file.md": logKeys(t)} {
		path := "../../docs/" + name
		page, err := os.ReadFile(path)
		require(t, err)
		before, rest, _ := strings.Cut(string(page), begin)
		have, after, marked := strings.Cut(rest, end)
		switch {
		case !marked:
			t.Errorf("%s lacks its markers", name)
		case *update:
			require(t, os.WriteFile(path, []byte(before+begin+want+end+after), 0o600))
		case have != want:
			t.Errorf("%s is stale; run go test ./cmd/latelab -run Reference -update\n%s", name, cmp.Diff(have, want))
		}
	}
}

// jobSettings leaves out those of a join's right log, which repeat the left log's.
func jobSettings() string {
	table := "\n| flag | study key | meaning |\n|---|---|---|\n"
	for _, s := range new(policies.Job).Settings(nil) {
		if strings.HasPrefix(s.Name, "right-") {
			continue
		}
		if s.StudyKey != "" {
			s.StudyKey = "`" + s.StudyKey + "`"
		}
		table += fmt.Sprintf("| `--%s` | %s | %s |\n", s.Name, s.StudyKey, strings.ReplaceAll(s.Help, "`", ""))
	}
	return table + "\n"
}

func warningCodes(t *testing.T) (list string) {
	source, err := os.ReadFile("../../results/warnings.go")
	require(t, err)
	subject := ""
	for _, match := range regexp.MustCompile(`= Warning\{"(\w+)", About(\w+)\}(?: +// (.*))?`).FindAllStringSubmatch(string(source), -1) {
		code, about, meaning := match[1], strings.ToLower(match[2]), match[3]
		if meaning == "" {
			t.Errorf("no comment says what %s means", code)
		}
		if about != subject {
			list, subject = list+"\n## About `"+about+"`\n\n", about
		}
		list += fmt.Sprintf("- `%s`: %s\n", code, meaning)
	}
	return list + "\n"
}

// logKeys has those that say what a log's columns mean.
func logKeys(t *testing.T) string {
	type mapping struct {
		Properties map[string]struct {
			Description string
			Enum        []string
		}
	}
	var schema struct {
		Defs struct{ Log mapping } `json:"$defs"`
	}
	require(t, json.Unmarshal(lab.Schema(), &schema))
	list := "\n"
	for key := range strings.FieldsSeq("entity event_time arrival_time missing_arrival unit id where derive") {
		property, known := schema.Defs.Log.Properties[key]
		if !known {
			t.Errorf("a log has no key %s", key)
		}
		if property.Enum != nil {
			property.Description += " One of `" + strings.Join(property.Enum, "`, `") + "`."
		}
		list += fmt.Sprintf("- `%s`: %s\n", key, property.Description)
	}
	return list + "\n"
}
