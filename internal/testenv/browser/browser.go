// Package browser drives Chromium in tests, or Firefox if LATELAB_BROWSER names that.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/latelab/latelab/internal/testenv"
)

const patience = 12 * time.Minute // for a whole test

// A driver works one tab. Its methods fail the test if they fail.
type driver interface {
	visit(address string, v View)
	evaluate(script string) json.RawMessage
	click(x, y float64)
	press(keys string)
}

type driverKey struct{}

func driverOf(ctx context.Context) driver { return ctx.Value(driverKey{}).(driver) }

// Tab opens a tab for the length of a test. Anything that a page writes to its console fails the test.
func Tab(t *testing.T) context.Context {
	path := testenv.Browser(t)
	if strings.Contains(filepath.Base(path), "firefox") {
		return context.WithValue(t.Context(), driverKey{}, startFirefox(t, path))
	}
	return context.WithValue(t.Context(), driverKey{}, startChromium(t, path))
}

// Visit loads an address afresh.
func Visit(ctx context.Context, address string, v View) { driverOf(ctx).visit(address, v) }

// Value returns what a script comes to in the open page.
func Value[T any](ctx context.Context, t *testing.T, script string) (value T) {
	t.Helper()
	if err := json.Unmarshal(driverOf(ctx).evaluate(script), &value); err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return value
}

// Click clicks the middle of an element with the mouse.
func Click(ctx context.Context, t *testing.T, selector string) {
	t.Helper()
	at := Value[[]float64](ctx, t, fmt.Sprintf(`{
		const e = document.querySelector(%q);
		e.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
		const box = e.getBoundingClientRect();
		[box.x + box.width / 2, box.y + box.height / 2];
	}`, selector))
	driverOf(ctx).click(at[0], at[1])
}

// The keys that type nothing, for [Press].
const (
	Backspace = kb.Backspace
	Enter     = kb.Enter
	End       = kb.End
	Home      = kb.Home
	Left      = kb.ArrowLeft
	Right     = kb.ArrowRight
)

// Press presses some keys, one after another.
func Press(ctx context.Context, keys string) { driverOf(ctx).press(keys) }
