package inspect

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// markup is a name that would show if it were ever taken for HTML.
const markup = `<img src=x onerror="document.title='run'"><b>&amp;`

// view is a camera of 200 by 200 pixels on the square from 0 to 100.
const view = "u=50&v=50&scale=0.5&w=200&h=200"

// rig is a world with every part, and a handler that may edit it.
type rig struct {
	World
	t       testing.TB
	sched   *jobs.Scheduler
	handler http.Handler
	next    uint64
}

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, sched: jobs.New()}
	t.Cleanup(r.sched.Close)
	index := zones.New(r.sched)
	layer := sure(index.AddLayer(zones.LayerOptions{Name: markup}))
	r.World = World{
		Name: markup, Index: index, Regions: trigger.NewRegions(index), Views: fov.New(index),
		Volumes: []*trigger.Volumes{sure(trigger.NewVolumes(index, layer.ID()))},
		Pairs:   sure(trigger.NewPairs(index, trigger.PairOptions{Filter: zones.Filter{Layers: zones.Only(layer.ID())}})),
	}
	r.handler = Handler(r.World, Options{Edit: true})
	return r
}

// furnish adds three entries, two of them in a region and one in a view, and two
// volumes that overlap. It returns the region.
func (r *rig) furnish() trigger.Handle {
	r.ok(r.Index.Put(1, geom.Rect(10, 10, 12, 12)))
	r.ok(r.Index.Put(math.MaxUint64, geom.Rect(20, 20, 22, 22), 5))
	r.ok(r.Index.Put(3, geom.Rect(80, 20, 82, 22)))
	for id, x := range map[uint64]float64{8: 50, 9: 62} {
		place := geom.Transform{Position: geom.Vec{X: x, Y: 70}, Rotation: geom.Yaw(math.Pi / 4)}
		r.ok(r.Volumes[0].Put(trigger.Volume{ID: id, Size: geom.Vec{X: 20, Y: 4}, Transform: place}))
	}
	r.ok(r.Views.Put(4, fov.Observer{Shape: geom.Circle(geom.Vec{X: 80, Y: 20}, 10)}))
	h := sure(r.Regions.Create(trigger.Region{Key: 7, Shape: geom.Area(0, 0, 40, 40), Dwell: 1 << 30}))
	r.tick()
	return h
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Error(err)
	}
}

func (r *rig) tick(after ...jobs.Handle) {
	tick := r.next
	r.next++
	fenced := r.Index.Fence(tick, r.Volumes[0].Sync(after...))
	r.ok(jobs.Combine(r.Regions.Evaluate(tick, fenced), r.Pairs.Evaluate(tick, fenced), r.Views.Evaluate(tick, fenced)).Wait())
}

// run ticks until the test ends. Each tick begins with a job of 2 ms, which takes
// entry 1 in or out of furnish's region.
func (r *rig) run() {
	var wg sync.WaitGroup
	r.t.Cleanup(wg.Wait)
	wg.Go(func() {
		for r.t.Context().Err() == nil {
			x := 10 + 35*float64(r.next%2)
			r.tick(r.sched.GoWith(jobs.Options{Name: markup}, func() error {
				time.Sleep(2 * time.Millisecond)
				return r.Index.Move(1, geom.Rect(x, 10, x+2, 12))
			}))
			time.Sleep(10 * time.Millisecond)
		}
	})
}

// ask makes a request of h. headers alternates names and values.
func ask(h http.Handler, method, url, body string, headers ...string) *httptest.ResponseRecorder {
	req := httptest.NewRequest(method, url, strings.NewReader(body))
	req.RequestURI = req.URL.RequestURI()
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, req)
	return w
}

func (r *rig) get(name string) *httptest.ResponseRecorder {
	return ask(r.handler, http.MethodGet, "http://localhost/"+name, "")
}

func (r *rig) post(body string) *httptest.ResponseRecorder {
	return ask(r.handler, http.MethodPost, "http://localhost/edit.json", body, "Content-Type", "application/json")
}

func decode[T any](t testing.TB, w *httptest.ResponseRecorder) (v T) {
	t.Helper()
	if w.Code != http.StatusOK {
		t.Fatalf("status %d: %s", w.Code, w.Body)
	}
	if err := json.Unmarshal(w.Body.Bytes(), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func (r *rig) frame(query string) frame {
	r.t.Helper()
	return decode[frame](r.t, r.get("map.json?"+query))
}

// want compares how two values print.
func want(t testing.TB, what string, got, wanted any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func regionItem(h trigger.Handle) string { return fmt.Sprint("region:0:", uint64(h)) }
