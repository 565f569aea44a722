package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/latelab/latelab/internal/testenv"
)

// TestWheel builds the Python package, and installs it in a new environment
// outside the checkout. There it runs the manual's notebook page and the
// package's own tests. LATELAB_BINARY saves the wheel from building a binary.
func TestWheel(t *testing.T) {
	tools := testenv.Python(t)
	t.Parallel()
	root, dir := testenv.Root(t), t.TempDir()
	source := filepath.Join(root, "cmd", "python")
	runPython(t, dir, os.Environ(), tools, "-m", "pip", "wheel", "--no-build-isolation", "--no-index", "--no-deps", source)
	wheels, _ := filepath.Glob(filepath.Join(dir, "latelab-*.whl"))
	if len(wheels) != 1 || strings.HasSuffix(wheels[0], "-any.whl") {
		t.Fatalf("want one wheel for this platform, but have %q", wheels)
	}

	// The environment borrows pandas and pyarrow, so that no index is needed.
	clean := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "LATELAB_") || strings.HasPrefix(v, "PYTHON")
	})
	runPython(t, dir, clean, tools, "-m", "venv", "--system-site-packages", "--without-pip", "env")
	python := filepath.Join(dir, "env", "bin", "python")
	if runtime.GOOS == "windows" {
		python = filepath.Join(dir, "env", "Scripts", "python.exe")
	}
	runPython(t, dir, clean, python, "-m", "pip", "install", "--no-index", wheels[0])

	for name, prints := range map[string]string{"notebook.md": "forBoundedOutOfOrderness", "own-features.md": "dropped", "model.md": "learned from"} {
		t.Run(name, func(t *testing.T) {
			page, err := os.ReadFile(filepath.Join(root, "docs", name))
			if err != nil {
				t.Fatal(err)
			}
			work, cells := t.TempDir(), ""
			for _, block := range fencedBlock.FindAllStringSubmatch(string(page), -1) {
				switch _, file, saved := strings.Cut(block[1], "file="); {
				case saved:
					if err := os.WriteFile(filepath.Join(work, file), []byte(block[2]), 0o600); err != nil {
						t.Fatal(err)
					}
				case block[1] == "console":
					runSession(t, work, block[2])
				case block[1] == "python":
					cells += block[2]
				}
			}
			if out := runPython(t, work, clean, python, "-c", cells); !strings.Contains(out, prints) {
				t.Errorf("the page does not print %q:\n%s", prints, out)
			}
		})
	}
	t.Run("feast", func(t *testing.T) {
		binary := strings.TrimSpace(runPython(t, dir, clean, python, "-c", "from latelab._command import binary; print(binary())"))
		env := append(slices.Clone(clean), "LATELAB_BINARY="+binary, "PYTHONPATH="+source+string(os.PathListSeparator)+filepath.Join(source, "tests"))
		runPython(t, t.TempDir(), env, testenv.Feast(t), "-B", "-m", "unittest", "with_feast")
	})
	t.Run("package", func(t *testing.T) {
		runPython(t, t.TempDir(), clean, python, "-B", "-m", "unittest", "discover", "-s", filepath.Join(source, "tests"))
	})
	t.Run("spark", func(t *testing.T) {
		env := append(sparkEnv(t, clean), "SHARED="+testenv.Shared(t), "MANUAL="+filepath.Join(root, "docs"))
		runPython(t, t.TempDir(), env, python, "-B", "-m", "unittest", "discover", "-s", filepath.Join(source, "tests", "spark"))
	})
}

func runPython(t *testing.T, dir string, env []string, python string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), python, args...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("python %.80s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}
