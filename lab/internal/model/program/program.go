// Package program runs the user's scorer or feature code, and trades Arrow IPC
// streams with it over its standard input and output.
package program

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// A process is a program that starts when it is first asked.
type process struct {
	command string        // run by the system's shell
	timeout time.Duration // for each answer, and for the start
	// These are for messages: what the program is, what it is asked with, and the flag of the timeout.
	what, request, flag string

	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr tail
	end    func() error // if not nil, writes the last of the input
	wait   func() error
	failed error
}

func (p *process) start() (err error) {
	p.cmd = shell(p.command)
	p.cmd.Stderr, p.cmd.WaitDelay = &p.stderr, time.Second
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	p.stdout, p.wait = bufio.NewReader(stdout), sync.OnceValue(p.cmd.Wait)
	return p.cmd.Start()
}

// ask sends a request while it receives the answer. Calls come one at a time.
func (p *process) ask(ctx context.Context, send, receive func() error) error {
	if p.cmd == nil {
		if err := p.start(); err != nil {
			p.failed = fmt.Errorf("cannot start the %s %q: %w", p.what, text.Program(p.command), err)
		}
	}
	if p.failed != nil {
		return p.failed
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, errSilent)
	defer cancel()
	defer context.AfterFunc(ctx, func() { kill(p.cmd) })()

	sent := make(chan error, 1)
	go func() { sent <- send() }()
	err := receive()
	if err == nil {
		err = <-sent
	} else {
		defer func() { <-sent }()
	}
	if err != nil {
		p.failed = p.explain(cmp.Or(context.Cause(ctx), err))
	}
	return p.failed
}

var errSilent = errors.New("silent")

// explain ends the program, and says what went wrong with what it last printed.
func (p *process) explain(err error) error {
	ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if ended { // let it finish its last words
		defer time.AfterFunc(2*time.Second, func() { kill(p.cmd) }).Stop()
	} else {
		kill(p.cmd)
	}
	exit := p.wait()
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, errSilent):
		err = fmt.Errorf("gave no answer within %s: it must answer each %s as it comes and flush its output; if it is just slow, raise %s", span.Words(p.timeout), p.request, p.flag)
	case ended && exit != nil:
		err = fmt.Errorf("ended before it had answered (%w)", exit)
	case ended:
		err = errors.New("ended before it had answered: it must keep reading until its input closes")
	}
	return p.withLastWords(err)
}

func (p *process) withLastWords(err error) error {
	if words := p.stderr.String(); words != "" {
		return fmt.Errorf("the %s %q %w\nIts standard error ends:\n%s", p.what, text.Program(p.command), err, text.WithoutArguments(words, p.command))
	}
	return fmt.Errorf("the %s %q %w", p.what, text.Program(p.command), err)
}

// expectMessage tells an Arrow message from text, whose letters would be taken for a length.
func (p *process) expectMessage() error {
	start, err := p.stdout.Peek(4)
	if len(start) == 0 || bytes.Equal(start, []byte{0xff, 0xff, 0xff, 0xff}) {
		return err
	}
	start, _ = p.stdout.Peek(p.stdout.Buffered())
	start, _, _ = bytes.Cut(start, []byte{0xff})
	return fmt.Errorf("wrote %.60q where an Arrow IPC stream should be: print to standard error instead", text.WithoutArguments(string(start), p.command))
}

// Close ends the input, and gives the program a moment to leave. It
// returns an error if the program fails then, since its answers may be wrong.
// One that only lingers is ended. Later calls do nothing.
func (p *process) Close() error {
	if p.cmd == nil || p.failed != nil {
		return nil
	}
	p.failed = fmt.Errorf("the %s %q has been stopped", p.what, text.Program(p.command))
	patience := time.AfterFunc(5*time.Second, func() { kill(p.cmd) })
	// A program that has left already cannot take the end of the stream, and need not.
	if p.end != nil {
		_ = p.end()
	}
	_ = p.stdin.Close()
	_, _ = io.Copy(io.Discard, p.stdout)
	exit, failed := errors.AsType[*exec.ExitError](p.wait())
	if leftByItself := patience.Stop(); !leftByItself || !failed {
		return nil
	}
	return p.withLastWords(fmt.Errorf("answered every %s, but then failed (%w), so its answers cannot be trusted", p.request, exit))
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const most = 4096
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	if over := len(t.kept) - most; over > 0 { // from a word's start, as half a password would not be recognised
		t.kept = t.kept[over+max(0, bytes.IndexAny(t.kept[over:], " \n")):]
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ReplaceAll(string(t.kept), "\r\n", "\n"))
}
