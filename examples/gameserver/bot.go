package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"github.com/vicinity/vicinity/geom"
)

// bot is a client that walks from zone to zone, shooting now and then, until ctx or its connection ends.
func bot(ctx context.Context, addr string, period time.Duration) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return unlessDone(ctx, err)
	}
	defer func() { _ = conn.Close() }()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, conn) // a bot has no eyes
	}()

	at := geom.Vec{X: worldSide * rand.Float64(), Y: worldSide * rand.Float64()}
	goal := at
	for ticks := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if way := goal.Sub(at); way.Len() < 1 {
			goal = captureZones[rand.IntN(len(captureZones))].center
		} else {
			at = at.Add(way.Scale(1 / way.Len()))
		}
		verb, to := "move", at
		if rand.IntN(100) == 0 {
			verb, to = "shoot", goal
		}
		if _, err := fmt.Fprintf(conn, "%s %.1f %.1f\n", verb, to.X, to.Y); err != nil {
			stop()
		}
	}
}
