package inspect

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/vicinity/vicinity/internal/testkit/worldtest"
	"github.com/vicinity/vicinity/trigger"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// view is a camera of 200 by 200 pixels on the square from 0 to 100.
const view = "u=50&v=50&scale=0.5&w=200&h=200"

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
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

const markup = worldtest.Markup

// rig is a world with every part, and a handler that may edit it.
type rig struct {
	*worldtest.World
	t       testing.TB
	handler http.Handler
}

func newRig(t testing.TB) *rig {
	r := &rig{World: worldtest.New(t), t: t}
	r.handler = Handler(r.world(), Options{Edit: true})
	return r
}

func (r *rig) world() World {
	return World{Name: markup, Index: r.Index, Regions: r.Regions, Views: r.Views, Volumes: r.Volumes, Pairs: r.Pairs}
}
