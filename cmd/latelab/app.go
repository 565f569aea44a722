package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/latelab/latelab/internal/text"
)

// app is what every command shares: the streams and the global flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	args           []string // the command line
	out            string   // the folder that a study is written to, once that is known
	quiet          bool
	cleanUps       []func() error // for when the command has ended
	started        bool           // the command line was accepted
}

// note tells the user something that needs no action.
func (a *app) note(notes ...string) {
	for _, n := range notes {
		if !a.quiet {
			fmt.Fprintln(a.stderr, text.Lines(n))
		}
	}
}

// warn tells the user something that may make a result mislead.
func (a *app) warn(warnings ...string) {
	for _, w := range warnings {
		fmt.Fprintln(a.stderr, "warning:", text.Lines(w))
	}
}

// printJSON writes the result of a command that was given --json.
func (a *app) printJSON(result any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// color reports whether stdout should be coloured.
func (a *app) color() bool {
	return isTerminal(a.stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// A progress draws a bar on a terminal, and nothing anywhere else.
type progress struct {
	out   io.Writer // nil: draw nothing
	mu    sync.Mutex
	stage string
	bar   *progressbar.ProgressBar
	lines *progressLines // if not nil, it takes the bar's place
}

// progress returns a bar, which the caller clears before it prints anything.
func (a *app) progress() *progress {
	if !a.quiet && wantsProgressLines() {
		return &progress{out: a.stderr, lines: &progressLines{}}
	}
	if a.quiet || !isTerminal(a.stderr) {
		return &progress{}
	}
	return &progress{out: a.stderr}
}

// update shows that done of total steps of a stage are over. A total of 0 is unknown.
func (p *progress) update(stage string, done, total int64) {
	if p.out == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lines != nil {
		p.lines.update(p.out, stage, done, total)
		return
	}
	if p.bar == nil || stage != p.stage {
		p.erase()
		if total <= 0 {
			total = -1
		}
		p.stage = stage
		p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.out),
			progressbar.OptionSetDescription(stage), progressbar.OptionSetWidth(30), progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionThrottle(80*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done) // a bar that cannot be drawn is no reason to stop
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *progress) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
