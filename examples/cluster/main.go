// Cluster runs a world of wandering ships, divided among cells. Each cell has
// radar stations that see across its borders, and ships take their course with
// them from cell to cell.
//
// All cells in this process:
//
//	go run ./examples/cluster -cells 4
//
// One process for each, on a server started with "nats-server -js". Kill one and
// start it again, and it rejoins from its save:
//
//	go run ./examples/cluster -cells 2 -cell 0 -nats nats://127.0.0.1:4222 -saves DIR -ticks 3000
//	go run ./examples/cluster -cells 2 -cell 1 -nats nats://127.0.0.1:4222 -saves DIR -ticks 3000
//
// The server remembers a world, so give each new run another -world.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/cells/natsbus"
	"github.com/vicinity/vicinity/jobs"
)

type settings struct {
	cells, only        int
	ships, radars      int
	last               uint64
	pace, deadline     time.Duration
	nats, world, saves string
}

func main() {
	var s settings
	flag.IntVar(&s.cells, "cells", 4, "cells in the world")
	flag.IntVar(&s.only, "cell", -1, "the one cell to run here, with -nats (default: all)")
	flag.IntVar(&s.ships, "ships", 10_000, "ships that each cell starts with")
	flag.IntVar(&s.radars, "radars", 100, "radar stations in each cell")
	flag.Uint64Var(&s.last, "ticks", 200, "the tick to stop after")
	flag.DurationVar(&s.pace, "pace", 20*time.Millisecond, "the least time for a tick")
	flag.DurationVar(&s.deadline, "deadline", time.Second, "how long to wait for another cell")
	flag.StringVar(&s.nats, "nats", "", "the URL of a NATS server (default: none, in one process)")
	flag.StringVar(&s.world, "world", "ships", "the world's name on that server")
	flag.StringVar(&s.saves, "saves", "", "a directory to save in and restart from, with -nats")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, s, os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, s settings, out io.Writer) error {
	switch {
	case s.cells < 1 || s.cells > 1024 || s.only < -1 || s.only >= s.cells || s.ships < 0 || s.radars < 0:
		return errors.New("-cells must be 1 to 1024, -cell below that, and no count negative")
	case s.nats == "" && (s.only >= 0 || s.saves != ""):
		return errors.New("-cell and -saves need -nats")
	}

	// Only this differs between one process and many.
	var transport cells.Transport = new(cells.Memory)
	if s.nats != "" {
		conn, err := nats.Connect(s.nats, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
		if err != nil {
			return err
		}
		defer conn.Close()
		if transport, err = natsbus.New(ctx, conn, s.world); err != nil {
			return err
		}
	}

	sched := jobs.New()
	defer sched.Close()
	var seas []*sea
	for number := range s.cells {
		if s.only < 0 || s.only == number {
			sea, err := newSea(s, number, sched, transport)
			if err != nil {
				return err
			}
			defer sea.cell.Close()
			seas = append(seas, sea)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, sea := range seas {
		group.Go(func() error { return sea.run(ctx) })
	}
	if err := group.Wait(); err != nil && !errors.Is(err, context.Canceled) {
		return err
	}
	return report(out, seas)
}

func report(out io.Writer, seas []*sea) error {
	var sum cells.Stats
	var ships, ticks, blips, ghosts int
	for _, sea := range seas {
		s := sea.cell.Stats()
		ships, ticks, blips, ghosts = ships+len(sea.courses), ticks+sea.ticks, blips+sea.blips, ghosts+sea.ghosts
		sum.Messages, sum.Bytes, sum.Questions = sum.Messages+s.Messages, sum.Bytes+s.Bytes, sum.Questions+s.Questions
		sum.Records, sum.LogBytes = sum.Records+s.Records, sum.LogBytes+s.LogBytes
		sum.Left, sum.Partial = sum.Left+s.Left, sum.Partial+s.Partial
	}
	each := func(n uint64) float64 { return float64(n) / float64(max(ticks, 1)) }
	_, err := fmt.Fprintf(out, `%d ships, %d partial results
for each cell and tick:
  %.0f ships seen, %.1f of them in other cells, from %.1f questions
  %.1f messages of %.0f bytes in all
  %.1f handovers, in %.1f records of %.0f bytes in all
`, ships, sum.Partial, each(uint64(blips)), each(uint64(ghosts)), each(sum.Questions),
		each(sum.Messages), each(sum.Bytes), each(sum.Left), each(sum.Records), each(sum.LogBytes))
	return err
}
