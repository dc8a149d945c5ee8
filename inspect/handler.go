package inspect

import (
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

//go:embed page
var page embed.FS

// Options say who may do what. The zero value gives a page that changes nothing.
type Options struct {
	// Edit lets the page move and resize regions and volumes. A request from
	// another origin never can.
	Edit bool
	// Hosts lists the names, without a port, that browsers reach the handler by.
	// IP addresses and localhost need not be listed. Against DNS rebinding, any
	// other name is refused: always for an edit, and for watching too if Hosts
	// is set or the connection is to a loopback address.
	Hosts []string
	// Player, if set, is controlled by anyone who may watch.
	Player Player
}

type handler struct {
	world World
	Options
	instance string // tells a page that the program has restarted
	origins  http.CrossOriginProtection

	// turn is held by the one request that is reading the world, so that any
	// number of watchers take one core and pin one snapshot between them.
	turn     chan struct{}
	painters sync.Pool // of *painter; the collector empties it when nobody watches
	recorder recorder

	// Guarded by the turn.
	pauses    pauses
	occupants occupantReader
	undos     undos
}

// Handler returns the page for w, to mount under any path that ends in a slash.
// It panics if w has no Index.
//
// The handler needs no closing: what it starts ends by itself once nobody watches.
// It never schedules a job. It checks no password, so serve it as privately as you
// would net/http/pprof.
func Handler(w World, o Options) http.Handler {
	if w.Index == nil {
		panic("inspect: the World has no Index")
	}
	w.Volumes, o.Hosts = slices.Clone(w.Volumes), slices.Clone(o.Hosts)
	w.EntryNames = maps.Clone(w.EntryNames)
	h := &handler{world: w, Options: o, instance: rand.Text(), turn: make(chan struct{}, 1)}
	h.recorder.init(&h.world)
	if o.Player != nil && w.Regions != nil { // a recording's events matter from its start
		cut.KeepHistory(w.Regions, math.MaxInt64)
	}
	return h
}

// refusal is an error that knows its HTTP status.
type refusal struct {
	status int
	error
}

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	switch {
	case errors.Is(err, zones.ErrClosed):
		return http.StatusServiceUnavailable
	case errors.Is(err, zones.ErrNotFound), errors.Is(err, trigger.ErrNoRegion), errors.Is(err, fov.ErrNoObserver):
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	secure(w.Header())
	if err := h.route(w, r); err != nil {
		http.Error(w, err.Error(), statusOf(err))
	}
}

// route goes by the last part of the path alone, which is what lets the handler
// sit under any prefix, stripped or not.
func (h *handler) route(w http.ResponseWriter, r *http.Request) error {
	_, name := path.Split(r.URL.Path)
	if err := h.admit(w, r, name); err != nil {
		return err
	}
	switch name {
	case "map.json":
		return answer(w, r, h.turn, h.frame)
	case "pick.json":
		return answer(w, r, h.turn, h.pick)
	case "find.json":
		return answer(w, r, h.turn, h.find)
	case "pause.json":
		return answer(w, r, h.turn, h.pause)
	case "resume.json":
		return answer(w, r, h.turn, h.resume)
	case "edit.json":
		return obey(w, r, h.turn, "edit", h.apply)
	case "play.json":
		return obey(w, r, nil, "order", h.play)
	case "ticks.json":
		return answer(w, r, nil, h.recorder.ticks)
	case "stats.json":
		return answer(w, r, nil, func(*http.Request) (Stats, error) { return h.world.Stats(), nil })
	}
	return serveFile(w, r, name)
}

// answer sends what read returns, as JSON. If turn is not nil, it holds that
// while it reads and encodes, but not while it sends.
func answer[T any](w http.ResponseWriter, r *http.Request, turn chan struct{}, read func(*http.Request) (T, error)) error {
	body, err := func() ([]byte, error) {
		if turn != nil {
			select {
			case turn <- struct{}{}:
				defer func() { <-turn }()
			case <-r.Context().Done():
				return nil, refusal{http.StatusServiceUnavailable, r.Context().Err()}
			}
		}
		v, err := read(r)
		if err != nil {
			return nil, err
		}
		return json.Marshal(v)
	}()
	if err == nil {
		send(w, "application/json", body)
	}
	return err
}

const maxBodyBytes = 4 << 10

// obey is answer for a request with a body, which it reads before its turn: a slow
// client must not hold that.
func obey[B, T any](w http.ResponseWriter, r *http.Request, turn chan struct{}, what string, do func(*B) (T, error)) error {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, long := errors.AsType[*http.MaxBytesError](err); long {
		return refuse(http.StatusRequestEntityTooLarge, "an %s has at most %d bytes", what, maxBodyBytes)
	}
	body := new(B)
	if err == nil {
		err = json.Unmarshal(data, body)
	}
	if err != nil {
		return fmt.Errorf("reading the %s: %w", what, err)
	}
	return answer(w, r, turn, func(*http.Request) (T, error) { return do(body) })
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) error {
	if !strings.Contains(name, ".") {
		// The page's links are relative, so the browser's address must end in a
		// slash. Only RequestURI still tells after http.StripPrefix.
		asked, _, _ := strings.Cut(r.RequestURI, "?")
		if _, last := path.Split(asked); last != "" {
			w.Header().Set("Location", "./"+last+"/")
			w.WriteHeader(http.StatusFound)
			return nil
		}
		name = "index.html"
	}
	body, err := page.ReadFile("page/" + name)
	if err != nil {
		return refuse(http.StatusNotFound, "no file is called %.64q", name)
	}
	// Not package mime, which on Windows takes these from the registry.
	kind := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	send(w, kind[path.Ext(name)]+"; charset=utf-8", body)
	return nil
}

func send(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(body) // fails only if the browser has gone
}
