package browser

import (
	"context"
	_ "embed" // the script
	"path/filepath"
	"testing"
)

//go:embed faults.js
var faults string

// A View is a way to look at a page. Firefox takes only its width.
type View struct {
	Width         int64  // in CSS pixels
	Media, Scheme string // screen or print; light or dark
}

// The views that every report must bear. A4 leaves 673 px between its margins.
var (
	Phone   = View{380, "screen", "dark"}
	Desktop = View{1200, "screen", "light"}
	Night   = View{1200, "screen", "dark"}
	Paper   = View{673, "print", "dark"}
)

// Open shows a file in a tab.
func Open(ctx context.Context, t *testing.T, path string, v View) {
	t.Helper()
	Visit(ctx, "file://"+filepath.ToSlash(path), v)
}

// CheckReport fails the test for whatever faults.js finds in a report, in any view.
func CheckReport(ctx context.Context, t *testing.T, path string) {
	t.Helper()
	for _, v := range []View{Phone, Desktop, Night, Paper} {
		Open(ctx, t, path, v)
		if found := Value[[]string](ctx, t, faults); len(found) > 0 {
			t.Errorf("%s, as %v: %q", path, v, found[:min(len(found), 10)])
		}
	}
}
