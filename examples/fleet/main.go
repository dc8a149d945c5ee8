// Command fleet tracks vehicles that report their positions over HTTP. It prints each
// enter, dwell and leave at the fences of a GeoJSON file, finds the nearest vehicles in
// metres, and drops those that go silent.
//
// By default it simulates a few vans on Taveuni, where the road crosses longitude 180, and
// then stops. With -vans 0 it serves until Ctrl-C:
//
//	curl -X PUT 'localhost:8080/vehicles/van-7?lon=179.98&lat=-16.8'
//	curl 'localhost:8080/nearest?lon=-179.99&lat=-16.8'
//
// A vehicle dwells after 10 ticks and expires after 30 silent ones, which by default is three
// seconds. To try it by hand, add -tick 1s.
//
// With -journal it goes on after a crash from its last durable tick. With -nats too, it
// passes each event to the JetStream stream FLEET, once.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/jobs"
)

//go:embed fences.geojson
var taveuni string

type options struct {
	addr, fences  string
	journal, nats string
	vans          int
	period        time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.addr, "addr", "localhost:8080", "where to listen")
	flag.StringVar(&o.fences, "fences", "", "a GeoJSON file; a point or line has a radius property, in metres")
	flag.StringVar(&o.journal, "journal", "", "a directory to keep the fleet in")
	flag.StringVar(&o.nats, "nats", "", "the URL of a NATS server with JetStream; needs -journal")
	flag.IntVar(&o.vans, "vans", 4, "how many vans to simulate")
	flag.DurationVar(&o.period, "tick", 100*time.Millisecond, "the length of a tick")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options, out io.Writer) (err error) {
	if o.nats != "" && o.journal == "" {
		return errors.New("-nats needs -journal, which numbers the events")
	}
	if o.period <= 0 {
		return fmt.Errorf("a tick cannot last %v", o.period)
	}
	fences := taveuni
	if o.fences != "" {
		file, err := os.ReadFile(o.fences)
		if err != nil {
			return err
		}
		fences = string(file)
	}
	sched := jobs.New()
	defer sched.Close()
	t, err := newTracker(sched, strings.NewReader(fences))
	if err != nil {
		return err
	}
	if o.journal != "" {
		if err := t.openJournal(o.journal, o.nats != ""); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, t.journal.Close()) }()
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.addr)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: t.handler(), ReadTimeout: 10 * time.Second, MaxHeaderBytes: 4096}
	log.Println("listening on", listener.Addr())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error {
		for tick := t.index.Stats().Tick + 1; pause(ctx, o.period); tick++ {
			if err := t.tick(tick, out); err != nil {
				return errors.Join(err, server.Close())
			}
		}
		return server.Close()
	})
	if o.nats != "" {
		group.Go(func() error { return t.publish(ctx, o.nats) })
	}
	if o.vans > 0 {
		group.Go(func() error { return simulate(ctx, "http://"+listener.Addr().String(), o) })
	}
	if err := group.Wait(); !errors.Is(err, errDone) && !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// pause reports whether some time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
