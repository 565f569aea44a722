package folder

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// recordName is the file in which an output folder lists what latelab wrote
// there: a JSON list of paths with forward slashes.
const recordName = ".latelab-files"

func readRecord(dir string) (names []string, err error) {
	data, err := os.ReadFile(filepath.Join(dir, recordName))
	if err == nil {
		err = json.Unmarshal(data, &names)
	}
	return names, err
}

func writeRecord(dir string, names []string) error {
	return WriteFile(filepath.Join(dir, recordName), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(slices.Compact(slices.Sorted(slices.Values(names))))
	})
}

// Written returns the files in dir that latelab wrote, by their paths in it, with forward slashes.
func Written(dir string) []string {
	names, _ := readRecord(dir) // with no record, none is known to be ours
	return present(dir, names)
}

// present keeps the names of plain files that lie in dir itself, and not behind a link.
func present(dir string, names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		if !fs.ValidPath(name) || !filepath.IsLocal(name) || notAFolder(dir, name) != "" {
			return true
		}
		info, err := os.Lstat(filepath.Join(dir, name))
		return err != nil || !info.Mode().IsRegular()
	})
}
