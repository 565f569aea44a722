// Package workbench serves a page on which event time and arrival time can be
// seen and played with. The page only draws: every fate, watermark and window
// comes from a trace by package policies.
package workbench

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/latelab/latelab/policies"
)

// MaxEvents is the most events that a [Log] may hold.
const MaxEvents = 2000

const maxRequestBytes = 2 << 10 // of a request's address

//go:embed assets
var assets embed.FS

// A Log is a slice of a user's own log, to show beside the built-in scenarios.
type Log struct {
	Name string
	// Rows counts the whole log.
	Rows int64
	// Replay holds the arguments with which latelab replay reads it, for the foot of the page.
	Replay []string
	// Warnings are what reading it put in doubt. The page shows them.
	Warnings []string
	// Events are in order of arrival.
	Events []Event
	// Job names the log's columns, and holds the first settings of the controls, and those that have no control.
	// Without a window, one is chosen to suit the events.
	Job policies.Job
}

// An Event is one row of a [Log]. Times are in microseconds since the Unix epoch.
type Event struct {
	Time, Arrival  int64
	Key, Partition string
	Value          float64 // NaN if it has none
	Batch          int64   // Spark's micro-batch, if the job is Numbered
	// Label tells a reader which event this is: "events.csv line 17".
	Label string
}

// Serve serves the workbench on a port of 127.0.0.1 until ctx ends. Port 0 is
// any free one. log may be nil. ready is called once with the page's address.
//
// It answers only GET and HEAD, only for a loopback Host and never to another
// site's page, and it reads no file.
func Serve(ctx context.Context, port int, log *Log, ready func(address string)) error {
	s, err := newServer(log)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w: give another --port, or 0 for any free one", err)
	}
	web := &http.Server{Handler: s, MaxHeaderBytes: 32 << 10, // room for the cookies of other programs on localhost
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })() // Serve reports how it ended
	ready("http://" + listener.Addr().String() + "/")
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type server struct {
	scenarios []*scenario
	tracing   chan struct{} // holds a token for each trace being made
}

func newServer(log *Log) (*server, error) {
	s := &server{scenarios: builtIn(), tracing: make(chan struct{}, 4)}
	if log != nil {
		own, err := scenarioOf(log)
		if err != nil {
			return nil, err
		}
		s.scenarios = slices.Insert(s.scenarios, 0, own)
	}
	return s, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cache-Control", "no-store")
	if status, why := refusal(r); status != 0 {
		h.Set("Connection", "close")
		h.Set("Allow", "GET, HEAD")
		http.Error(w, why, status)
		return
	}
	switch r.URL.Path {
	case "/":
		serveAsset(w, "index.html", "text/html")
	case "/style.css":
		serveAsset(w, "style.css", "text/css")
	case "/address.js", "/app.js", "/controls.js", "/dom.js", "/panels.js", "/stage.js":
		serveAsset(w, r.URL.Path[1:], "text/javascript")
	case "/icon.svg":
		serveAsset(w, "icon.svg", "image/svg+xml")
	case "/api/scenarios":
		serveJSON(w, menu{s.scenarios, engineMenu()})
	case "/api/trace":
		s.serveTrace(w, r)
	default:
		http.NotFound(w, r)
	}
}

// refusal returns the status and the reason with which to turn r away, or 0.
func refusal(r *http.Request) (status int, why string) {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	switch host := (&url.URL{Host: r.Host}).Hostname(); {
	// A name that someone else controls can be pointed at 127.0.0.1. Any port will do, for the sake of ssh -L.
	case host != "127.0.0.1" && host != "::1" && !strings.EqualFold(host, "localhost"):
		return http.StatusForbidden, "The workbench answers only to 127.0.0.1 and localhost."
	case origin != "" && origin != "http://"+r.Host, r.URL.Path != "/" && (site == "cross-site" || site == "same-site"):
		return http.StatusForbidden, "The workbench does not answer to other sites' pages."
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return http.StatusMethodNotAllowed, "The workbench takes only GET and HEAD."
	case r.ContentLength != 0:
		return http.StatusRequestEntityTooLarge, "The workbench takes no request body."
	case len(r.RequestURI) > maxRequestBytes:
		return http.StatusRequestURITooLong, "The address is too long."
	}
	return 0, ""
}

func serveAsset(w http.ResponseWriter, name, kind string) {
	data, err := assets.ReadFile("assets/" + name)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", kind+"; charset=utf-8")
	_, _ = w.Write(data) // a browser that has gone needs no answer
}

func serveJSON[T menu | reply](w http.ResponseWriter, body T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // as in serveAsset
}

type menu struct {
	Scenarios []*scenario `json:"scenarios"`
	Engines   []engine    `json:"engines"`
}

// A reply holds a trace, or what is wrong with the settings. A half-typed
// duration is an everyday answer, so it is not an HTTP error.
type reply struct {
	Trace   *trace `json:"trace,omitempty"`
	Problem string `json:"problem,omitempty"`
}

func (s *server) serveTrace(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	i := slices.IndexFunc(s.scenarios, func(c *scenario) bool { return c.ID == query.Get("scenario") })
	if i < 0 {
		http.Error(w, "There is no such scenario.", http.StatusNotFound)
		return
	}
	select {
	case s.tracing <- struct{}{}:
		defer func() { <-s.tracing }()
	case <-r.Context().Done():
		return
	}
	job, err := s.scenarios[i].job(query)
	var answer reply
	if err == nil {
		answer.Trace, err = s.scenarios[i].trace(job)
	}
	if err != nil {
		answer.Problem = err.Error()
	}
	serveJSON(w, answer)
}
