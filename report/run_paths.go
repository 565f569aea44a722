package report

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/latelab/latelab/results"
)

// withoutFolders returns a copy of run that names its inputs without the
// folders that they were in. A report is sent around, and those folders tell
// its readers nothing but the author's own names.
func withoutFolders(run *results.Run) *results.Run {
	folders := inputFolders(run)
	if folders == nil {
		return run
	}
	pattern := regexp.MustCompile(`(^|[\s"(])(?:` + strings.Join(folders, "|") + `)`)
	short := func(s string) string { return pattern.ReplaceAllString(s, "$1") }
	shown := *run
	shown.Log.Path, shown.Notes = short(run.Log.Path), slices.Clone(run.Notes)
	for i, note := range shown.Notes {
		shown.Notes[i] = short(note)
	}
	shown.Doubts, shown.Sources = slices.Clone(run.Doubts), slices.Clone(run.Sources)
	for i, d := range shown.Doubts {
		shown.Doubts[i].Sentence = short(d.Sentence)
	}
	for i, s := range shown.Sources {
		shown.Sources[i].Log.Path = short(s.Log.Path)
	}
	shown.Study = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllFunc(run.Study, func(quoted []byte) []byte {
		var s string
		if json.Unmarshal(quoted, &s) == nil && short(s) != s {
			quoted, _ = json.Marshal(short(s)) // a string always can be
		}
		return quoted
	})
	return &shown
}

// inputFolders returns the folders of a run's inputs as patterns, longest first.
// The run may have been made on another system, so either slash ends a folder.
func inputFolders(run *results.Run) (folders []string) {
	absolute := regexp.MustCompile(`(?:^|, )(/|\\\\|[A-Za-z]:[\\/])`)
	files := append([]results.File{run.Log.File}, run.Tables...)
	for _, s := range run.Sources {
		files = append(files, s.Log.File)
	}
	for _, file := range files {
		// A File's Path lists several with commas, which a folder's name may hold too.
		for _, path := range strings.Split(absolute.ReplaceAllString(file.Path, "\x00$1"), "\x00")[1:] {
			path, _, _ = strings.Cut(strings.TrimRight(path, `/\`), "*")
			if end := strings.LastIndexAny(path, `/\`); end > 0 {
				folders = append(folders, regexp.QuoteMeta(strings.ToValidUTF8(path[:end+1], "\uFFFD")))
			}
		}
	}
	slices.SortFunc(folders, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return folders
}
