package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vicinity/vicinity/cmd/stress/internal/run"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/zones"
)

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

// site is the address of a page, which has a world to show from show until stop.
type site struct {
	e        *env
	listener net.Listener
	hosts    []string
	shutDown func() // nil unless it is serving
}

// listen takes the address at once, so that a port in use does not cost the loading of
// a file. The caller must call stop.
func listen(e *env, addr string) (*site, error) {
	host, port, err := listenAddress(addr)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("--serve: %w", err)
	}
	// With Hosts set, a stranger's name is refused on every interface.
	s := &site{e: e, listener: listener, hosts: []string{host}}
	if name, err := os.Hostname(); err == nil && !s.private() {
		s.hosts = append(s.hosts, name)
	}
	return s, nil
}

func (s *site) private() bool {
	local, ok := s.listener.Addr().(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}

func (s *site) show(w inspect.World, o inspect.Options) {
	w.Name, o.Hosts = filepath.Base(w.Name), s.hosts
	w.Regions.TrackReasons()
	s.shutDown = startServer(s.e, s.listener, inspect.Handler(w, o))
	s.e.note("watch at http://%s/", s.listener.Addr())
	if !s.private() {
		s.e.note("the page has no password, and other machines can reach it")
	}
}

func (s *site) stop() {
	if s.shutDown != nil {
		s.shutDown()
	}
	s.shutDown = nil       // lets go of the world, whose memory is about to be weighed
	_ = s.listener.Close() // the server may have done so
}

// fileNames are a file's own IDs, for things that are numbered in their order from first.
type fileNames struct {
	first uint64
	ids   []string
}

func (n fileNames) Key(id uint64) (string, bool) {
	if id -= n.first; id < uint64(len(n.ids)) {
		return n.ids[id], true
	}
	return "", false
}

func (n fileNames) ID(key string) (uint64, bool) {
	i := slices.Index(n.ids, key)
	return n.first + uint64(i), i >= 0
}

// serve adds the page to the hooks in o. The caller must call stop.
func (c *runCmd) serve(e *env, o *run.Options, bar progress) (stop func(), err error) {
	switch {
	case c.Page.Edit && c.Page.Serve == "":
		return nil, errors.New("--edit needs --serve")
	case c.Page.Edit && (c.Verify || c.Chaos):
		return nil, errors.New("--edit cannot go with --verify or --chaos, which would take an edit for a fault")
	case c.Page.Serve == "":
		return func() {}, nil
	}
	page, err := listen(e, c.Page.Serve)
	if err != nil {
		return nil, err
	}
	names := map[zones.LayerID]inspect.Names{}
	o.Scene.Variant.Tethered = true
	o.Scene.Read = func(name string) ([]geom.Box, bool, error) {
		file, err := scenefile.ReadScene(name, c.Source.File.options(e))
		if err != nil {
			return nil, false, err
		}
		names[zones.DefaultLayer] = fileNames{1, file.IDs}
		return file.Boxes, file.Is3D, nil
	}
	o.Show = func(w inspect.World) {
		bar.clear()
		w.EntryNames = names
		page.show(w, inspect.Options{Edit: c.Page.Edit})
	}
	stopped := o.Stopped
	o.Stopped = func() {
		stopped()
		page.stop()
	}
	return page.stop, nil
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
