package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/websocket"
)

// A firefox is a tab that is driven by WebDriver BiDi, the only protocol that Firefox has.
type firefox struct {
	t    *testing.T
	conn *websocket.Conn
	tab  string
}

func startFirefox(t *testing.T, path string) *firefox {
	const origin, announcement = "http://127.0.0.1", "WebDriver BiDi listening on "
	ctx, stop := context.WithTimeout(context.Background(), patience)
	cmd := exec.CommandContext(ctx, path, "--headless", "--no-remote", "--profile", t.TempDir(), "--remote-debugging-port=0", "--remote-allow-origins="+origin)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	stderr, err := cmd.StderrPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait() // it has been told to end
	})
	f, address, found := &firefox{t: t}, "", false
	for lines := bufio.NewScanner(stderr); !found && lines.Scan(); {
		address, found = strings.CutPrefix(lines.Text(), announcement)
	}
	go io.Copy(io.Discard, stderr) //nolint:errcheck // it only keeps the pipe empty
	if f.conn, err = websocket.Dial(address+"/session", "", origin); err != nil {
		t.Fatalf("Firefox does not answer: %v", err)
	}
	f.call("session.new", `"capabilities":{}`)
	f.call("session.subscribe", `"events":["log.entryAdded"]`)
	f.tab = f.call("browsingContext.create", `"type":"tab"`).Context
	t.Cleanup(func() { f.evaluate("0") }) // which brings the last of the console
	return f
}

type answer struct {
	Context          string
	Result           remote
	ExceptionDetails struct{ Text string }
}

// call sends a command with its parameters in JSON, and waits for its answer.
func (f *firefox) call(method, format string, args ...any) answer {
	f.t.Helper()
	err := websocket.Message.Send(f.conn, fmt.Sprintf(`{"id":1,"method":%q,"params":{%s}}`, method, fmt.Sprintf(format, args...)))
	for err == nil {
		var m struct {
			Type, Message string
			Result        answer
			Params        struct {
				Text   string
				Source struct{ Context string }
			}
		}
		switch err = websocket.JSON.Receive(f.conn, &m); {
		case m.Type == "success":
			return m.Result
		case m.Type == "error":
			err = errors.New(m.Message)
		case m.Type == "event" && m.Params.Source.Context == f.tab:
			f.t.Errorf("the console says: %s", m.Params.Text)
		}
	}
	f.t.Fatalf("%s: %v", method, err)
	return answer{}
}

func quoted(s string) []byte {
	data, _ := json.Marshal(s) // a string always encodes
	return data
}

func (f *firefox) evaluate(script string) json.RawMessage {
	f.t.Helper()
	a := f.call("script.evaluate", `"target":{"context":%q},"awaitPromise":false,"expression":%s`, f.tab, quoted(script))
	if a.ExceptionDetails.Text != "" {
		f.t.Fatal(a.ExceptionDetails.Text)
	}
	return a.Result.json()
}

// A remote is a script's value: a plain one, or an array of others.
type remote struct {
	Type  string
	Value json.RawMessage
}

func (r remote) json() json.RawMessage {
	var items []remote
	if r.Type != "array" || json.Unmarshal(r.Value, &items) != nil {
		return r.Value
	}
	plain := []json.RawMessage{}
	for _, item := range items {
		plain = append(plain, item.json())
	}
	data, _ := json.Marshal(plain) // it is made of valid parts
	return data
}

// visit shows paper as a screen of its width, since Firefox cannot be told to draw for print.
func (f *firefox) visit(address string, v View) {
	f.t.Helper()
	f.call("browsingContext.setViewport", `"context":%q,"viewport":{"width":%d,"height":900}`, f.tab, v.Width)
	for _, address := range []string{"about:blank", address} {
		f.call("browsingContext.navigate", `"context":%q,"url":%s,"wait":"complete"`, f.tab, quoted(address))
	}
}

func (f *firefox) click(x, y float64) {
	f.t.Helper()
	f.call("input.performActions", `"context":%q,"actions":[{"type":"pointer","id":"mouse","actions":[{"type":"pointerMove","x":%.0f,"y":%.0f},
		{"type":"pointerDown","button":0},{"type":"pointerUp","button":0}]}]`, f.tab, x, y)
}

func (f *firefox) press(keys string) {
	f.t.Helper()
	// WebDriver has code points of its own for the keys that type nothing.
	for _, key := range strings.NewReplacer(Backspace, "\ue003", Enter, "\ue006", End, "\ue010", Home, "\ue011", Left, "\ue012", Right, "\ue014").Replace(keys) {
		f.call("input.performActions", `"context":%q,"actions":[{"type":"key","id":"keys","actions":[{"type":"keyDown","value":%[2]s},{"type":"keyUp","value":%[2]s}]}]`, f.tab, quoted(string(key)))
	}
}
