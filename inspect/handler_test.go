package inspect

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestMountsAnywhere(t *testing.T) {
	r := newRig(t)
	for _, strip := range []string{"", "/debug/a.b/map", "/debug/a.b/map/"} {
		h := http.StripPrefix(strip, r.handler)
		for name, kind := range map[string]string{
			"": "text/html", "?x=1": "text/html", "app.js": "text/javascript", "layout.css": "text/css", "stats.json": "application/json",
		} {
			w := ask(h, http.MethodGet, "/debug/a.b/map/"+name, "")
			if w.Code != http.StatusOK || !strings.HasPrefix(w.Header().Get("Content-Type"), kind) {
				t.Errorf("stripping %q, %q: status %d, type %q", strip, name, w.Code, w.Header().Get("Content-Type"))
			}
			want(t, "policy", w.Header().Get("Content-Security-Policy"), policy)
		}
		want(t, "a file that is not the page's", ask(h, http.MethodGet, "/debug/a.b/map/../handler.go", "").Code, http.StatusNotFound)
		if !strings.HasSuffix(strip, "/") {
			want(t, "without the slash", ask(h, http.MethodGet, "/debug/a.b/map", "").Header().Get("Location"), "./map/")
		}
	}
}

func TestPageNamesNothingOutside(t *testing.T) {
	for _, name := range sure(fs.Glob(page, "page/*")) {
		text := strings.ReplaceAll(string(sure(page.ReadFile(name))), `xmlns="http://www.w3.org/2000/svg"`, "")
		for _, word := range []string{"://", "innerHTML", "@import"} {
			if strings.Contains(text, word) {
				t.Errorf("%s has %q", name, word)
			}
		}
	}
}

func TestWhoMayEdit(t *testing.T) {
	r := newRig(t)
	h := r.Populate()
	body := fmt.Sprintf(`{"item":%q,"move":[1,0]}`, regionItem(h))
	on, named := Options{Edit: true}, Options{Edit: true, Hosts: []string{"game.test"}}
	for _, c := range []struct {
		name         string
		options      Options
		method, host string
		headers      []string
		status       int
	}{
		{"not turned on", Options{}, "POST", "localhost", nil, 403},
		{"the page", on, "POST", "localhost:80", []string{"Sec-Fetch-Site", "same-origin", "Origin", "http://localhost:80"}, 200},
		{"by address", on, "POST", "[::1]:80", nil, 200},
		{"by a listed name", named, "POST", "Game.test.:80", nil, 200},
		{"GET", on, "GET", "localhost", nil, 405},
		{"preflight", on, "OPTIONS", "localhost", []string{"Origin", "http://other.test"}, 405},
		{"another site", on, "POST", "localhost", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		{"another port", on, "POST", "localhost", []string{"Sec-Fetch-Site", "same-site"}, 403},
		{"Origin alone", on, "POST", "localhost", []string{"Origin", "http://localhost:81"}, 403},
		{"a sandboxed frame", on, "POST", "localhost", []string{"Origin", "null"}, 403},
		{"a form", on, "POST", "localhost", []string{"Content-Type", "text/plain"}, 415},
		{"a rebound name", on, "POST", "other.test", []string{"Sec-Fetch-Site", "same-origin", "Origin", "http://other.test"}, 403},
		{"a name that starts well", named, "POST", "localhost.other.test", nil, 403},
	} {
		before := sure(r.Regions.Get(h)).Shape
		w := ask(Handler(r.world(), c.options), c.method, "http://"+c.host+"/edit.json", body,
			append([]string{"Content-Type", "application/json"}, c.headers...)...)
		want(t, c.name, w.Code, c.status)
		want(t, c.name+": changed", !sure(r.Regions.Get(h)).Shape.Equal(before), c.status == 200)
		want(t, c.name+": CORS", w.Header().Get("Access-Control-Allow-Origin"), "")
	}
}

func TestWhoMayWatch(t *testing.T) {
	r := newRig(t)
	loopback, network, listed := net.IPv4(127, 0, 0, 1), net.IPv4(192, 0, 2, 1), []string{"game.test"}
	for _, c := range []struct {
		local            net.IP
		hosts            []string
		host, file, site string
		status           int
	}{
		{loopback, nil, "localhost", "stats.json", "same-origin", 200},
		{loopback, nil, "other.test", "stats.json", "same-origin", 403},
		{loopback, listed, "game.test", "stats.json", "", 200},
		{network, nil, "game.test", "stats.json", "", 200},
		{network, listed, "other.test", "stats.json", "", 403},
		{loopback, nil, "localhost", "stats.json", "cross-site", 403},
		{loopback, nil, "localhost", "", "cross-site", 200}, // a link from a dashboard
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: c.local})
		req, w := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.host+"/"+c.file, nil), httptest.NewRecorder()
		req.Header.Set("Sec-Fetch-Site", c.site)
		Handler(r.world(), Options{Hosts: c.hosts}).ServeHTTP(w, req)
		want(t, fmt.Sprint(c), w.Code, c.status)
	}
}

func TestBadQueries(t *testing.T) {
	r := newRig(t)
	for query, word := range map[string]string{
		"u=NaN": "u must", "v=Inf": "v must", "scale=0": "scale must", "w=1e9": "w must", "h=": "h must",
		"plane=YZ": "plane must", "hide=-1": "hide must", "select=entry:64:1": "names nothing", "select=": "names nothing",
	} {
		if w := r.get("map.json?" + query + "&" + view); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), word) {
			t.Errorf("%s: status %d: %s", query, w.Code, w.Body)
		}
	}
}

func TestIndexAloneAndClosed(t *testing.T) {
	r := newRig(t)
	r.handler = Handler(World{Index: r.Index}, Options{})
	all := view + "&fit&show=entries,nodes,regions,pairs,views,oriented"
	if f := r.frame(all); f.Parts != nil || f.Extent != nil || f.InView != 0 {
		t.Errorf("an empty world gave %+v", f)
	}
	want(t, "picked", decode[[]picked](t, r.get("pick.json?"+all)), "[]")
	want(t, "a region", r.frame("select=region:0:1&"+all).Selected.Gone, true)
	want(t, "a view", r.frame("select=view:0:1&"+all).Selected.Gone, true)
	r.Index.Close()
	want(t, "closed", r.get("map.json?"+all).Code, http.StatusServiceUnavailable)
}

func TestStats(t *testing.T) {
	r := newRig(t)
	r.Populate()
	s := r.world().Stats()
	want(t, "counters", []any{s.Index.Entries, s.Regions.Enters, s.Pairs.Pairs, s.Volumes, s.Views.Seen}, "[5 2 1 2 1]")
	want(t, "stats.json", decode[Stats](t, r.get("stats.json")), s)
	want(t, "no world", World{}.Stats(), Stats{})
}
