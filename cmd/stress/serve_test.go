package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/vicinity/vicinity/inspect"
)

func TestServeShowsTheCityUntilInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	notes, stderr := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- new(cli).execute(&env{ctx: ctx, stdout: io.Discard, stderr: stderr}, strings.Fields("run --scene city --entities 1000 --serve :0"))
		_ = stderr.Close()
	}()
	line, _ := bufio.NewReader(notes).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, notes) }()
	url, ok := strings.CutPrefix(strings.TrimSpace(line), "watch at ")
	if !ok || !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatalf("it said %q", line)
	}

	ask := func(method, file, host string) (int, []byte) {
		req, err := http.NewRequestWithContext(ctx, method, url+file, nil)
		if err != nil {
			t.Fatal(err)
		}
		req.Host, req.Close = host, true
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = res.Body.Close() }()
		body, err := io.ReadAll(res.Body)
		if err != nil {
			t.Fatal(err)
		}
		return res.StatusCode, body
	}
	var s inspect.Stats
	if _, body := ask(http.MethodGet, "stats.json", ""); json.Unmarshal(body, &s) != nil ||
		s.Index.Entries < 1000 || s.Regions.Regions == 0 || s.Pairs.Evaluations == 0 || s.Views.Observers == 0 {
		t.Errorf("the counters are %s", body)
	}
	if code, _ := ask(http.MethodGet, "stats.json", "other.test"); code != http.StatusForbidden {
		t.Errorf("under a stranger's name: status %d", code)
	}
	if code, _ := ask(http.MethodPost, "edit.json", ""); code != http.StatusForbidden {
		t.Errorf("an edit without --edit: status %d", code)
	}
	interrupt()
	if got := <-status; got != 0 {
		t.Errorf("exit status %d", got)
	}
}

func TestServeRefusals(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	for args, word := range map[string]string{
		"--edit":                           "needs --serve",
		"--serve 0 --edit --verify":        "cannot go with",
		"--serve 65536":                    "PORT or HOST:PORT",
		"--serve localhost":                "PORT or HOST:PORT",
		"--serve " + taken.Addr().String(): "--serve: listen",
	} {
		if status, _, stderr := call(t, new(cli), strings.Fields("run --ticks 1 "+args)...); status != 2 || !strings.Contains(stderr, word) {
			t.Errorf("%s: status %d: %s", args, status, stderr)
		}
	}
}

func TestListenAddress(t *testing.T) {
	for addr, want := range map[string]string{"80": "127.0.0.1", ":80": "127.0.0.1", "[::1]:80": "::1", "0.0.0.0:80": "0.0.0.0"} {
		if host, port, err := listenAddress(addr); host != want || port != "80" || err != nil {
			t.Errorf("%s: got %q, %q, %v", addr, host, port, err)
		}
	}
}

func TestRate(t *testing.T) {
	start := time.Now()
	if status, _, stderr := call(t, new(cli), strings.Fields("run --entities 100 --ticks 6 --rate 50")...); status != 0 || time.Since(start) < 100*time.Millisecond {
		t.Errorf("six ticks took %v, with status %d: %s", time.Since(start), status, stderr)
	}
	for args, word := range map[string]string{
		"run --rate 0":   "--rate must be",
		"run --rate NaN": "--rate must be",
		"replay none.csv --region 0,0,1,1 --rate 5":                   "needs --serve",
		"replay none.csv --region 0,0,1,1 --serve 0 --reload-every 2": "cannot go with",
	} {
		if status, _, stderr := call(t, new(cli), strings.Fields(args)...); status != 2 || !strings.Contains(stderr, word) {
			t.Errorf("%s: status %d: %s", args, status, stderr)
		}
	}
}
