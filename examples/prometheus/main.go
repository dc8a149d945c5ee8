// Prometheus runs a small world, and serves its counters at /metrics and its
// live page at /debug/vicinity/.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const units = 500

func main() {
	addr := flag.String("addr", "127.0.0.1:2112", "where to listen")
	flag.Parse()
	if err := run(*addr); err != nil {
		log.Fatal(err)
	}
}

func run(addr string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	sched := jobs.New()
	defer sched.Close()
	world, err := newWorld(sched)
	if err != nil {
		return err
	}

	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	fmt.Printf("http://%[1]s/metrics\nhttp://%[1]s/debug/vicinity/\n", listener.Addr())
	server := &http.Server{Handler: routes(world), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	clock := time.Tick(time.Second / 30)
	for tick := uint64(0); ; tick++ {
		select {
		case <-clock:
			if err := step(world, tick); err != nil {
				return errors.Join(err, server.Close())
			}
		case err := <-failed:
			return err
		case <-ctx.Done():
			return server.Close()
		}
	}
}

func routes(world inspect.World) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{world})
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("/debug/vicinity/", inspect.Handler(world, inspect.Options{}))
	return mux
}

func newWorld(sched *jobs.Scheduler) (inspect.World, error) {
	index := zones.New(sched)
	world := inspect.World{Name: "orbits", Index: index, Regions: trigger.NewRegions(index)}
	_, err := world.Regions.Create(trigger.Region{Shape: geom.Area(0, -20, 100, 20)})
	return world, err
}

// step moves each unit along its orbit, the inner ones faster.
func step(world inspect.World, tick uint64) error {
	batch := world.Index.Batch()
	defer batch.Discard()
	for id := range uint64(units) {
		radius := float64(id + 1)
		sin, cos := math.Sincos(float64(tick) / radius)
		if err := batch.Put(id, geom.Point(geom.Vec{X: radius * cos, Y: radius * sin})); err != nil {
			log.Print(err) // returning it would lose the other writes
		}
	}
	if err := batch.Commit(); err != nil {
		return err
	}
	return world.Regions.Evaluate(tick, world.Index.Fence(tick)).Wait()
}
