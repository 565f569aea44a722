package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const manifestName = "run.json"

// A manifest is run.json: the run, and the count of rows in each of its CSV
// files, by which one that was cut short is known.
type manifest struct {
	*Run
	Warnings []string       `json:"warnings"` // the sentences of Doubts
	Files    map[string]int `json:"files"`
}

// Write saves the run's files into dir, which must exist. It writes run.json
// last, so a folder that it failed to finish is not taken for a run.
func (r *Run) Write(dir string) error {
	run := *r
	run.Format, run.Remedies = Format, r.AllRemedies()
	// A reader in another language should find an empty list, not null.
	run.Notes, run.Doubts, run.Log.LeftOut = orEmpty(r.Notes), orEmpty(r.Doubts), orEmpty(r.Log.LeftOut)
	m := manifest{&run, r.Doubts.Sentences(), map[string]int{}}
	for _, t := range run.tables() {
		if !t.needed() {
			continue
		}
		rows, err := t.write(dir)
		if err != nil {
			return err
		}
		m.Files[t.file()] = rows
	}
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(m); err != nil {
		return fmt.Errorf("writing %s: %w", manifestName, err)
	}
	return os.WriteFile(filepath.Join(dir, manifestName), b.Bytes(), 0o666)
}

// IsRun reports whether dir is a run folder, of any format, whole or not.
func IsRun(dir string) bool {
	data, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return false
	}
	var m struct {
		Format int             `json:"format"`
		Study  json.RawMessage `json:"study"`
	}
	return json.Unmarshal(data, &m) == nil && m.Format > 0 && m.Study != nil
}

// Read returns the run that [Run.Write] saved in dir, with every figure as it was.
func Read(dir string) (*Run, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	for _, t := range m.tables() {
		rows, listed := m.Files[t.file()]
		if !listed && !t.needed() {
			continue
		} else if !listed {
			return nil, damaged(dir, fmt.Errorf("%s does not list %s", manifestName, t.file()))
		}
		if err := t.read(dir, rows, m.mayLack(t.file())); err != nil {
			return nil, damaged(dir, err)
		}
	}
	if err := m.check(); err != nil {
		return nil, damaged(dir, err)
	}
	m.Remedies = where(m.Remedies, Remedy.measured)
	if err := m.migrate(dir); err != nil {
		return nil, damaged(dir, err)
	}
	return m.Run, nil
}

func damaged(dir string, cause error) error {
	return fmt.Errorf("the run in %s is damaged: %w; restore the folder, or run the study again", dir, cause)
}

func readManifest(dir string) (manifest, error) {
	m := manifest{Run: &Run{}}
	switch info, err := os.Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return m, fmt.Errorf("there is no run folder %s; latelab run STUDY --out %[1]s makes one", dir)
	case err != nil:
		return m, err
	case !info.IsDir():
		return m, fmt.Errorf("%s is a file, not a run folder; give the folder that latelab run wrote", dir)
	}
	data, err := os.ReadFile(filepath.Join(dir, manifestName))
	if errors.Is(err, fs.ErrNotExist) {
		return m, fmt.Errorf("%s is not a run folder, or only part of one: it has no %s; give the folder that latelab run wrote", dir, manifestName)
	} else if err != nil {
		return m, err
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	// The format comes first: the rest of a newer file may have any shape.
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return m, damaged(dir, fmt.Errorf("%s: %w", manifestName, err))
	}
	switch {
	case head.Format > Format:
		return m, fmt.Errorf("the run in %s has format %d, and this latelab reads formats up to %d; install a newer latelab, or run the study again with this one", dir, head.Format, Format)
	case head.Format < 1:
		return m, fmt.Errorf("%s is not a run folder: its %s names no format; give the folder that latelab run wrote", dir, manifestName)
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, damaged(dir, fmt.Errorf("%s: %w", manifestName, err))
	}
	var study bytes.Buffer
	if json.Compact(&study, m.Study) == nil && study.String() != "null" {
		m.Study = study.Bytes()
	} else {
		m.Study = nil
	}
	m.Notes, m.Doubts, m.Log.LeftOut = append([]string(nil), m.Notes...), append(Doubts(nil), m.Doubts...), append([]LeftOut(nil), m.Log.LeftOut...)
	return m, nil
}

// check makes sure of what the conclusions take for granted.
func (r *Run) check() error {
	if len(r.Summary) == 0 {
		return errors.New("summary.csv has no rows")
	}
	seen := map[Pipeline]bool{}
	for _, s := range r.Summary {
		if seen[s.Pipeline] {
			return fmt.Errorf("summary.csv has %s twice", s.path())
		}
		seen[s.Pipeline] = true
	}
	for _, s := range r.Series {
		if !s.whole() {
			return fmt.Errorf("series.csv has lists of different lengths for %s", s.path())
		}
	}
	for _, s := range r.Segments {
		if !seen[s.Pipeline] {
			return fmt.Errorf("segments.csv has %s, which summary.csv lacks", s.path())
		}
	}
	return nil
}
