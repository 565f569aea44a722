package study

import (
	"path/filepath"
	"slices"

	"github.com/latelab/latelab/internal/text"
)

// SetPaths has the table at a dotted key, such as rows or sources.weather, read
// from other files. The key log also stands for a study's only source.
func (s *Study) SetPaths(key string, paths []string) error {
	for _, log := range s.Logs() {
		if log.Name == key || key == "log" && s.Primary() != nil {
			log.Value.Builtin = ""
			log.Value.setPaths(paths)
			return nil
		}
	}
	if key == "label" && s.Label != nil {
		s.Label.setPaths(paths)
		return nil
	}
	files := s.files()
	for _, file := range files {
		if file.Name == key {
			file.Value.setPaths(paths)
			return nil
		}
	}
	return s.Errorf("", "the study has no %s to read from elsewhere: it has %s", key, text.List(files.Names(), "and"))
}

// setPaths forgets how the earlier files were laid out if the new ones are
// Arrow, which says that for itself. What the values mean stays as it was.
func (s *Source) setPaths(paths []string) {
	s.Path = paths
	if len(paths) > 0 && filepath.Ext(paths[0]) == ".arrow" {
		s.Format, s.Separator, s.Encoding, s.Sheet, s.Snapshot = "", "", "", "", ""
	}
}

// Piped reports whether a log comes from standard input, which cannot be read again.
func (s *Study) Piped() bool {
	return slices.ContainsFunc(s.Logs(), func(log Named[*Log]) bool { return slices.Contains(log.Value.Path, "-") })
}
