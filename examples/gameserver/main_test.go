package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// flaky is a listener whose first Accept fails.
type flaky struct {
	net.Listener
	failed bool
}

func (f *flaky) Accept() (net.Conn, error) {
	if !f.failed {
		f.failed = true
		return nil, errors.New("too many open files")
	}
	return f.Listener.Accept()
}

// start runs a server on loopback, and some bots, until the test ends.
func start(t *testing.T, bots int) (addr string) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr = listener.Addr().String()
	var all errgroup.Group
	all.Go(func() error {
		return serve(t.Context(), &flaky{Listener: listener}, time.Millisecond, log.New(io.Discard, "", 0))
	})
	for range bots {
		all.Go(func() error { return bot(t.Context(), addr, time.Millisecond) })
	}
	t.Cleanup(func() {
		if err := all.Wait(); err != nil {
			t.Error(err)
		}
	})
	return addr
}

type client struct {
	t     *testing.T
	conn  net.Conn
	lines *bufio.Scanner
}

func dial(t *testing.T, addr string) *client {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	return &client{t, conn, bufio.NewScanner(conn)}
}

func (c *client) say(line string) {
	c.t.Helper()
	if _, err := fmt.Fprintln(c.conn, line); err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) hear(lines ...string) {
	c.t.Helper()
	for _, want := range lines {
		if !c.lines.Scan() || c.lines.Text() != want {
			c.t.Fatalf("heard %q (%v), want %q", c.lines.Text(), c.lines.Err(), want)
		}
	}
}

// await skips lines up to the wanted one, and returns them.
func (c *client) await(want string) (skipped string) {
	c.t.Helper()
	for c.lines.Scan() {
		if c.lines.Text() == want {
			return skipped
		}
		skipped += c.lines.Text() + "\n"
	}
	c.t.Fatalf("heard %q (%v), want %q", skipped, c.lines.Err(), want)
	return ""
}

// join returns the player with the next ID, once it stands at a place.
func join(t *testing.T, addr string, id int, place string) *client {
	c := dial(t, addr)
	c.hear(fmt.Sprint("welcome ", id))
	c.say("move " + place)
	c.await(fmt.Sprint("health ", id, " 100"))
	return c
}

func TestTwoPlayers(t *testing.T) {
	addr := start(t, 0)
	a, b := join(t, addr, 1, "10 10"), join(t, addr, 2, "20 10")
	a.hear("appeared 2 20 10", "health 2 100")
	a.say("move NaN 3")
	a.hear("error move takes two numbers from 0 to 400")
	b.say("move 11.5 11.5") // only their boxes meet
	a.hear("moved 2 11.5 11.5")
	b.say("move 11 11")
	a.hear("bumped 2", "moved 2 11 11")
	a.say("near")
	a.hear("near 2")

	b.say("move 100 100")
	b.await("entered mill")
	b.hear("moved 2 100 100", "disappeared 1", "captured mill 2")
	a.hear("disappeared 2", "captured mill 2")
	dial(t, addr).hear("welcome 3", "captured mill 2")
	b.say("move 20 20")
	b.hear("left mill", "appeared 1 10 10")
	a.hear("appeared 2 20 20", "health 2 100")
	if err := b.conn.Close(); err != nil {
		t.Fatal(err)
	}
	a.hear("disappeared 2")
}

func TestAWallBlocksSightShotsAndMoves(t *testing.T) {
	addr := start(t, 0)
	a := join(t, addr, 1, "195 55") // both are inside the box around the wall
	join(t, addr, 2, "205 45")
	a.say("shoot 205 45")
	a.hear("hit wall 199.8 50.18")
	a.say("move 205 45")
	a.hear("moved 1 199 50.95")
	join(t, addr, 3, "204 60") // on this side of it
	a.hear("appeared 3 204 60")
}

func TestShotsWoundUntilThePlayerStartsAgain(t *testing.T) {
	addr := start(t, 0)
	a, b := join(t, addr, 1, "10 30"), join(t, addr, 2, "40 30")
	a.await("health 2 100")
	a.say("shoot 10 400")
	a.hear("missed")
	for _, health := range []string{"75", "50", "25"} {
		a.say("shoot 11 30")
		a.hear("hit 2", "health 2 "+health)
	}
	a.say("shoot 11 30")
	a.hear("hit 2", "teleported 2 5 5", "health 2 100")
	if heard := b.await("teleported 2 5 5"); heard != "health 2 75\nhealth 2 50\nhealth 2 25\n" {
		t.Errorf("the target heard %q", heard)
	}
}

func TestAGuardTurnsToSeeAndShoot(t *testing.T) {
	c := dial(t, start(t, 0))
	c.say("move 280 80") // behind it, at first
	c.await(fmt.Sprint("spotted ", uint64(firstGuard)))
	c.await("health 1 75")
}

func TestEveryRequestIsAnswered(t *testing.T) {
	c := dial(t, start(t, 0))
	c.hear("welcome 1")
	const burst = 4 * backlog
	c.say(strings.Repeat("near\n", burst) + strings.Repeat("x", 10*maxLine) + "\nhello")
	for range burst {
		c.hear("error you are not in the world yet")
	}
	c.hear("error the line is too long", "error say move X Y, shoot X Y, or near")
}

func TestBotsCaptureAZone(t *testing.T) {
	c := dial(t, start(t, 5))
	for c.lines.Scan() {
		if strings.HasPrefix(c.lines.Text(), "captured ") {
			return
		}
	}
	t.Fatal("no capture:", c.lines.Err())
}

func TestSlowClientIsDisconnected(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	p := &player{outbox: make(chan message, backlog), hangUp: hangUp}
	for sent := range backlog + 1 {
		if ctx.Err() != nil {
			t.Fatalf("disconnected after %d messages", sent)
		}
		p.send(message{})
	}
	if ctx.Err() == nil {
		t.Error("a message was dropped and the client kept")
	}
}
