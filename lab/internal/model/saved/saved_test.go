package saved

import (
	"os"
	"path/filepath"
	"testing"
)

// FuzzRead checks that a damaged model is refused or scored, without a panic.
// Package model holds the scores to those of the libraries.
func FuzzRead(f *testing.F) {
	files, _ := filepath.Glob("../testdata/small/[0-9]*")
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Fuzz(func(_ *testing.T, content []byte) {
		for _, read := range []func([]byte) (*Model, error){LightGBM, XGBoost} {
			if m, err := read(content); err == nil {
				m.Score(make([]float64, len(m.Inputs)), make([]float64, 1))
			}
		}
	})
}
