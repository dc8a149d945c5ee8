package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/vicinity/vicinity/cmd/stress/internal/run"
	"github.com/vicinity/vicinity/inspect"
)

// watchedTick paces a run that is only there to be watched.
const watchedTick = time.Second / 30

// serveFlags put a run's world on the page of package inspect.
type serveFlags struct {
	Serve string `placeholder:"ADDR" help:"Show the world on a live page at PORT, on loopback, or at HOST:PORT. Without --ticks or --duration, tick 30 times a second until Ctrl-C."`
	Edit  bool   `help:"Let the page of --serve move and resize regions."`
}

// listenAddress completes an address that names no host, which to package net
// would mean every interface.
func listenAddress(addr string) (host, port string, err error) {
	if port = addr; strings.Contains(addr, ":") {
		host, port, err = net.SplitHostPort(addr)
	}
	if _, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil {
		return "", "", fmt.Errorf("--serve takes PORT or HOST:PORT, with a port from 0 to 65535, not %q", addr)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	return host, port, nil
}

// serve adds the page to the hooks in o. It listens at once, so that a port in
// use does not cost the loading of a scene. The caller must call stop.
func (c *runCmd) serve(e *env, o *run.Options, bar progress) (stop func(), err error) {
	switch {
	case c.Page.Edit && c.Page.Serve == "":
		return nil, errors.New("--edit needs --serve")
	case c.Page.Edit && (c.Verify || c.Chaos):
		return nil, errors.New("--edit cannot go with --verify or --chaos, which would take an edit for a fault")
	case c.Page.Serve == "":
		return func() {}, nil
	}
	host, port, err := listenAddress(c.Page.Serve)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("--serve: %w", err)
	}
	// With Hosts set, a stranger's name is refused on every interface.
	options := inspect.Options{Edit: c.Page.Edit, Hosts: []string{host}}
	local, _ := listener.Addr().(*net.TCPAddr)
	if name, err := os.Hostname(); err == nil && !local.IP.IsLoopback() {
		options.Hosts = append(options.Hosts, name)
	}

	shutDown := func() {}
	stop = func() {
		shutDown()
		shutDown = func() {} // lets go of the world, whose memory is about to be weighed
		_ = listener.Close() // the server may have done so
	}
	o.Show = func(w inspect.World) {
		w.Name = filepath.Base(w.Name)
		shutDown = startServer(e, listener, inspect.Handler(w, options))
		bar.clear()
		e.note("watch at http://%s/", local)
		if !local.IP.IsLoopback() {
			e.note("the page has no password, and other machines can reach it")
		}
	}
	stopped := o.Stopped
	o.Stopped = func() {
		stopped()
		stop()
	}
	if c.Ticks == nil && c.Duration == 0 {
		o.Ticks, o.Progress = run.MaxTicks, pacer()
	}
	return stop, nil
}

// startServer returns a function that ends the server, and waits for its requests.
func startServer(e *env, listener net.Listener, h http.Handler) (shutDown func()) {
	requests, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: h, BaseContext: func(net.Listener) context.Context { return requests },
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			e.note("stress: the page has stopped: %v", err)
		}
	}()
	return func() {
		cancel()
		grace, end := context.WithTimeout(context.Background(), time.Second)
		defer end()
		if server.Shutdown(grace) != nil {
			_ = server.Close() // of a browser that keeps a connection it never used
		}
		<-done
	}
}

// pacer returns a Progress hook that sleeps out the rest of each watchedTick.
func pacer() func(int, time.Duration) {
	var next time.Time
	return func(int, time.Duration) {
		time.Sleep(time.Until(next))
		next = time.Now().Add(watchedTick)
	}
}
