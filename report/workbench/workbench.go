// Package workbench serves a page on which event time and arrival time can be
// seen and played with. The page only draws: every fate, watermark and window
// comes from a [Replayer].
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
	"github.com/latelab/latelab/results"
)

// MaxEvents is the most events that a [Log] may hold.
const MaxEvents = 2000

const maxRequestBytes = 2 << 10 // of a request's address

//go:embed assets
var assets embed.FS

// A Replayer runs jobs on a slice of a log, and on all of it. Package excerpt has one.
type Replayer interface {
	Shown() *results.Excerpt
	// Fit returns a job as it runs on the log, or says why it cannot.
	Fit(context.Context, policies.Job) (policies.Job, error)
	Try(context.Context, policies.Job) (results.Replayed, error)
	Trace(ctx context.Context, job policies.Job, spell func(instant int64) string) (results.Traced, error)
	Whole(context.Context, policies.Job) (results.Replayed, error)
	Close()
}

// An Opener makes the replayer of a built-in scenario.
type Opener func(ctx context.Context, csv string, job policies.Job) (Replayer, error)

// A Log is a user's own log, to show beside the built-in scenarios. If its job
// has no stage, it gets windows that suit its events.
type Log struct {
	Replayer
	// Paths and Flags are how latelab replay reads it, beside the settings of the job.
	Paths []string
	Flags map[string]string
}

// Serve serves the workbench on a port of 127.0.0.1 until ctx ends. Port 0 is
// any free one. log may be nil. ready is called once with the page's address.
//
// It answers only GET and HEAD, only for a loopback Host and never to another
// site's page, and it serves no file.
func Serve(ctx context.Context, port int, log *Log, open Opener, ready func(address string)) error {
	s := &server{tracing: make(chan struct{}, 4), replaying: make(chan struct{}, 1)}
	defer s.close()
	if err := s.load(ctx, log, open); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w: give another --port, or 0 for any free one", err)
	}
	web := &http.Server{Handler: s, MaxHeaderBytes: 32 << 10, // room for the cookies of other programs on localhost
		ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })() // Serve reports how it ended
	ready("http://" + listener.Addr().String() + "/")
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type server struct {
	scenarios []*scenario
	// These hold a token for each trace that is being made, and each replay of a whole log.
	tracing, replaying chan struct{}
}

func (s *server) load(ctx context.Context, log *Log, open Opener) error {
	if log != nil {
		own, err := scenarioOf(ctx, log)
		if err != nil {
			return err
		}
		s.scenarios = append(s.scenarios, own)
	}
	for _, e := range examples() {
		scenario, err := e.open(ctx, open)
		if err != nil {
			return err
		}
		s.scenarios = append(s.scenarios, scenario)
	}
	return nil
}

// close leaves the user's log to its owner.
func (s *server) close() {
	for _, scenario := range s.scenarios {
		if scenario.paths == nil {
			scenario.log.Close()
		}
	}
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
		serveJSON(w, menu{s.scenarios, engineMenu(), controls()})
	case "/api/trace":
		s.answer(w, r, s.tracing, (*scenario).traceReply)
	case "/api/whole":
		s.answer(w, r, s.replaying, (*scenario).wholeReply)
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
	Controls  []control   `json:"controls"`
}

// A reply holds a trace, or what is wrong with the settings. A half-typed
// duration is an everyday answer, so it is not an HTTP error.
type reply struct {
	Trace *trace `json:"trace,omitempty"`
	// Whole says what the job loses on the whole log.
	Whole   string   `json:"whole,omitempty"`
	Problem string   `json:"problem,omitempty"`
	Field   string   `json:"field,omitempty"`  // the control that the problem is with
	Hidden  []string `json:"hidden,omitempty"` // the controls that mean nothing for the job
}

func (s *server) answer(w http.ResponseWriter, r *http.Request, turns chan struct{}, work func(*scenario, context.Context, policies.Job) (reply, error)) {
	query := r.URL.Query()
	i := slices.IndexFunc(s.scenarios, func(c *scenario) bool { return c.ID == query.Get("scenario") })
	if i < 0 {
		http.Error(w, "There is no such scenario.", http.StatusNotFound)
		return
	}
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-r.Context().Done():
		return
	}
	var answer reply
	form, err := s.scenarios[i].read(r.Context(), query)
	if err == nil {
		answer, err = work(s.scenarios[i], r.Context(), form.job)
	}
	if answer.Hidden = form.hidden; err != nil {
		answer.Problem, answer.Field = problem(err)
	}
	serveJSON(w, answer)
}
