// Gameserver is a small multiplayer server. Players connect over TCP, walk about,
// capture zones and shoot, and are sent what changes in their view. Walls block moves,
// sight and shots, and turning guards shoot at whom they see.
//
//	go run ./examples/gameserver -bots 20
//	nc 127.0.0.1 7777
//
// A client sends lines of text:
//
//	move X Y    go toward a place; the first move joins the world
//	shoot X Y   fire toward a place
//	near        ask for the nearest other players
//
// The server sends:
//
//	welcome ID
//	appeared ID X Y, moved ID X Y, teleported ID X Y, disappeared ID
//	health ID N
//	hit ID, hit wall X Y, missed
//	bumped ID, spotted GUARD
//	entered ZONE, left ZONE, captured ZONE ID
//	near ID...
//	error TEXT
//
// game.go is the tick loop, world.go what stands and walks in it, shots.go the
// projectiles, player.go a connection, and bot.go a client.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:7777", "address to listen on")
	rate := flag.Int("rate", 30, "ticks a second, from 1 to 1000")
	bots := flag.Int("bots", 0, "players to simulate, up to 1000")
	flag.Parse()
	if err := run(*addr, *rate, *bots); err != nil {
		log.Fatal(err)
	}
}

func run(addr string, rate, bots int) error {
	if rate < 1 || rate > 1000 || bots < 0 || bots > maxPlayers {
		return fmt.Errorf("-rate must be from 1 to 1000, and -bots from 0 to %d", maxPlayers)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	log.Println("listening on", listener.Addr())
	period := time.Second / time.Duration(rate)
	all, ctx := errgroup.WithContext(ctx)
	all.Go(func() error { return serve(ctx, listener, period, log.Default()) })
	for range bots {
		all.Go(func() error { return bot(ctx, listener.Addr().String(), period) })
	}
	return all.Wait()
}
