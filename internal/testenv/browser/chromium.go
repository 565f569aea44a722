package browser

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

type chromium struct {
	t   *testing.T
	ctx context.Context
}

func startChromium(t *testing.T, path string) chromium {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 { // it will not start as root otherwise
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := context.WithTimeout(context.Background(), patience)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for m, err := range messages {
			if err == nil && m.Text != last {
				t.Errorf("the console says: %s", m)
			} else if err == nil {
				return
			}
		}
	}()
	t.Cleanup(func() {
		// Messages come in order, so once this one is in, none is on its way.
		if _, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`console.log("`+last+`"), true`)); err != nil {
			t.Errorf("the page does not answer: %v", err)
			stopTab()
		}
		<-heard
		stopTab()
		stopBrowser()
		stop()
	})
	return chromium{t, ctx}
}

const last = "the test is over"

func (c chromium) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c chromium) visit(address string, v View) {
	c.must(chromedp.Do(c.ctx, chromedp.EmulateViewport(v.Width, 900), chromedp.Navigate("about:blank"), chromedp.Navigate(address)))
	media := emulation.SetEmulatedMediaParams{Media: v.Media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: v.Scheme}}}
	_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, media)
	c.must(err)
}

func (c chromium) evaluate(script string) json.RawMessage {
	value, err := chromedp.Run(c.ctx, chromedp.Evaluate[json.RawMessage](script))
	c.must(err)
	return value
}

func (c chromium) click(x, y float64) { c.must(chromedp.Do(c.ctx, chromedp.MouseClickXY(x, y))) }

func (c chromium) press(keys string) { c.must(chromedp.Do(c.ctx, chromedp.KeyEvent(keys))) }
