package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/small"
	"github.com/latelab/latelab/results"
)

// FileName is the name of the profile in an output folder.
const FileName = "profile.json"

const maxSavedBytes = 256 << 20

// Write writes p as JSON, which [Load] reads.
func Write(w io.Writer, p *results.Profile) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(savedProfile{p, p.Doubts.Sentences()})
}

// A savedProfile gives a profile's doubts a second time, as sentences alone.
type savedProfile struct {
	*results.Profile
	Warnings []string `json:"warnings"`
}

// Save writes p to a file, whole or not at all. It replaces an earlier profile,
// and refuses to replace anything else.
func Save(path string, p *results.Profile) error {
	if err := CheckSave(path); err != nil {
		return err
	}
	return folder.WriteFile(path, func(w io.Writer) error { return Write(w, p) })
}

// CheckSave returns the error with which [Save] would refuse path.
func CheckSave(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	if info.Mode().IsRegular() {
		if _, err := Load(path); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s exists and is not a saved profile: give another file's name, or remove it", path)
}

// Load reads a saved profile: a file, or a folder that holds [FileName].
func Load(path string) (*results.Profile, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no saved profile at %s: make one with latelab profile --save", path)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // only read
	data, err := readText(f, maxSavedBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// Unmarshal fills in what it can, so a newer format is named even if the rest has changed shape.
	var p results.Profile
	saved := savedProfile{Profile: &p}
	switch err = json.Unmarshal(data, &saved); {
	case p.Format > results.ProfileFormat:
		return nil, fmt.Errorf("%s is a profile of format %d, and this latelab reads format %d: update latelab", path, p.Format, results.ProfileFormat)
	case err == nil:
		err = checkSaved(&p)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole saved profile (%w): make one with latelab profile --save", path, err)
	}
	for _, sentence := range saved.Warnings[min(len(p.Doubts), len(saved.Warnings)):] { // release 0.1 had no codes
		p.Doubts = append(p.Doubts, results.Doubt{Sentence: sentence})
	}
	return &p, nil
}

func checkSaved(p *results.Profile) error {
	if p.Format < 1 || len(p.Groups) == 0 || p.Settings.Percentile == 0 || p.Settings.Margin == 0 {
		return errors.New("it has no format, no groups or no settings")
	}
	sound := func(seconds, covered float64) bool { return seconds >= 0 && covered >= 0 && covered <= 1 }
	if w := p.Watermark(); w != nil && !sound(w.Seconds, w.Covered) {
		return errors.New("its watermark is out of range")
	}
	for _, g := range append([]results.ProfileGroup{*p.Whole()}, p.Groups...) {
		if g.Grace != nil && !sound(g.Grace.Seconds, g.Grace.Covered) {
			return fmt.Errorf("the grace of %q is out of range", g.Name)
		}
	}
	return nil
}

// readText reads UTF-8, or UTF-16 with a byte order mark, as PowerShell's > writes.
func readText(r io.Reader, limit int64) ([]byte, error) {
	data, err := small.Read(r, limit)
	if errors.Is(err, small.ErrTooLarge) {
		return nil, fmt.Errorf("it is over the limit of %d MiB", limit>>20)
	} else if err == nil {
		data, err = small.Text(data)
	}
	return bytes.TrimRight(data, " \t\r\n"), err
}
