package testenv

import (
	"os"
	"testing"
)

// Feast returns the path of a Python with Feast.
func Feast(t testing.TB) string {
	t.Helper()
	path := os.Getenv("LATELAB_FEAST")
	if path == "" {
		missing(t, "needs LATELAB_FEAST: a Python with Feast")
	}
	return path
}
