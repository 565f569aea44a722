// Package testenv finds what some tests need beyond Go: public data, a browser,
// Python and engines. Without them a test is skipped, except in CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func inCI() bool { return os.Getenv("CI") != "" }

// Rounds returns how often to repeat a slow random test: fully in CI, and else quickly.
func Rounds(quick, full int) int {
	if inCI() {
		return full
	}
	return quick
}

func missing(t testing.TB, why string) {
	t.Helper()
	if inCI() {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no go.mod above the working folder")
	return ""
}

// Shared returns the absolute path of a file in the folder of public data,
// which lies beside the checkout.
func Shared(t testing.TB, path ...string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(filepath.Join(Root(t), "..", "shared"))
	if err != nil {
		missing(t, "needs the public data in ../shared, which is not part of the project")
	}
	return filepath.Join(append([]string{dir}, path...)...)
}

// Browser returns the path of the browser that LATELAB_BROWSER names, such as firefox-esr, or else of Chromium or Chrome.
func Browser(t testing.TB) string {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	if named := os.Getenv("LATELAB_BROWSER"); named != "" {
		names = []string{named}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	missing(t, "needs "+names[0]+" on PATH, or another browser in LATELAB_BROWSER")
	return ""
}

// Python returns the path of a Python with pyarrow, scikit-learn, pandas, Polars and DuckDB.
func Python(t testing.TB) string {
	t.Helper()
	return namedBy(t, "LATELAB_PYTHON", "a Python with pyarrow, scikit-learn, pandas, Polars and DuckDB")
}

// Feast returns the path of a Python with Feast.
func Feast(t testing.TB) string {
	t.Helper()
	return namedBy(t, "LATELAB_FEAST", "a Python with Feast")
}

// namedBy returns the path in an environment variable, without which the test cannot run.
func namedBy(t testing.TB, variable, what string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		missing(t, "needs "+variable+": "+what)
	}
	return path
}

// Jars returns the class path of one of the sets that .ci/jars fetches, which a JDK on PATH can run.
func Jars(t testing.TB, set string) string {
	t.Helper()
	dir := os.Getenv("LATELAB_JARS")
	_, unfetched := os.Stat(filepath.Join(dir, set, "ready"))
	if _, err := exec.LookPath("javac"); dir == "" || err != nil || unfetched != nil {
		missing(t, "needs a JDK, and LATELAB_JARS: a folder that .ci/jars has filled")
	}
	return filepath.Join(dir, set, "*")
}

// Java returns the command of a JVM that is set to start quickly, and to leave no files.
func Java(t testing.TB, classPath string, args ...string) *exec.Cmd {
	dir := t.TempDir()
	quick := []string{"-Xmx2g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=" + dir, "-cp", classPath}
	cmd := exec.CommandContext(t.Context(), "java", append(quick, args...)...)
	cmd.Dir = dir
	return cmd
}

// PySpark returns the path of a Python with pyspark, which a Java on PATH can run.
func PySpark(t testing.TB) string {
	t.Helper()
	python := os.Getenv("LATELAB_PYTHON")
	if _, err := exec.LookPath("java"); err != nil || python == "" || exec.Command(python, "-c", "import pyspark").Run() != nil {
		missing(t, "needs Java, and LATELAB_PYTHON: a Python with pyspark")
	}
	return python
}
