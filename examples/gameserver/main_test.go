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

func TestTwoPlayers(t *testing.T) {
	addr := start(t, 0)
	a := dial(t, addr)
	a.hear("welcome 1")
	b := dial(t, addr)
	b.hear("welcome 2")

	a.say("move NaN 3")
	a.hear("error move takes two numbers from 0 to 400")
	a.say("move 10 10")
	b.say("move 20 10")
	a.hear("appeared 2 20 10")
	b.hear("appeared 1 10 10")
	b.say("move 30 10")
	a.hear("moved 2 30 10")
	a.say("near")
	a.hear("near 2")

	b.say("move 100 100")
	b.hear("entered mill", "disappeared 1", "captured mill 2")
	a.hear("disappeared 2", "captured mill 2")
	dial(t, addr).hear("welcome 3", "captured mill 2")
	b.say("move 20 20")
	b.hear("left mill", "appeared 1 10 10")
	a.hear("appeared 2 20 20")
	if err := b.conn.Close(); err != nil {
		t.Fatal(err)
	}
	a.hear("disappeared 2")
}

func TestEveryRequestIsAnswered(t *testing.T) {
	c := dial(t, start(t, 0))
	c.hear("welcome 1")
	const burst = 4 * backlog
	c.say(strings.Repeat("near\n", burst) + strings.Repeat("x", 10*maxLine) + "\nhello")
	for range burst {
		c.hear("error you are not in the world yet")
	}
	c.hear("error the line is too long", "error say move X Y, or near")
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
