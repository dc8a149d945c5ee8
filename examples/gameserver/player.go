package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

const (
	backlog = 256 // messages that a client may fall behind
	maxLine = 256
)

var errNotJoined = errors.New("you are not in the world yet")

// message is a line of text, or what changed in a view.
type message struct {
	text    string
	view    fov.Changes
	health  *fov.Component[int] // reads the view's values
	written chan<- struct{}     // if not nil, closed once it has gone out
}

type player struct {
	id     uint64
	outbox chan message
	hangUp context.CancelFunc
}

// send never blocks. A client that missed a change would have a wrong view for
// good, so one that is too far behind is disconnected instead.
func (p *player) send(m message) {
	select {
	case p.outbox <- m:
	default:
		p.hangUp()
	}
}

// reply sends an answer and waits until it has gone out. A client that asks
// faster than it reads is then slowed down, instead of filling its own backlog.
func (p *player) reply(ctx context.Context, text string) {
	written := make(chan struct{})
	p.send(message{text: text, written: written})
	select {
	case <-written:
	case <-ctx.Done():
	}
}

// host serves one connection. Only a failure of the game itself is an error.
func (g *game) host(ctx context.Context, id uint64, conn net.Conn) error {
	var writer sync.WaitGroup
	defer writer.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // which ends both reading and writing

	p := &player{id: id, outbox: make(chan message, backlog), hangUp: hangUp}
	if !g.admit(p) {
		_, _ = fmt.Fprintln(conn, "error the game is full")
		return nil
	}
	defer g.dismiss(p)
	err := g.views.Put(id, fov.Observer{
		Shape: geom.Circle(geom.Vec{}, sight), Filter: bodies, Follow: &zones.Hit{ID: id}, ExitMargin: 2, Occluders: &g.walls, Detailed: true,
	})
	if err != nil {
		return err
	}
	writer.Go(func() { p.write(ctx, bufio.NewWriter(conn)) })

	g.listen(ctx, p, bufio.NewReaderSize(conn, maxLine))
	if err = g.bodies.Remove(id); errors.Is(err, zones.ErrNotFound) { // it never joined
		err = nil
	}
	return errors.Join(err, g.views.Remove(id))
}

// listen obeys the player's lines until the connection ends.
func (g *game) listen(ctx context.Context, p *player, r *bufio.Reader) {
	for tooLong := false; ; {
		line, more, err := r.ReadLine()
		switch {
		case err != nil:
			return
		case more: // the rest of this line is skipped
		case tooLong:
			p.reply(ctx, "error the line is too long")
		default:
			if answer, err := g.obey(p, strings.Fields(string(line))); err != nil {
				p.reply(ctx, "error "+err.Error())
			} else if answer != "" {
				p.reply(ctx, answer)
			}
		}
		tooLong = more
	}
}

// obey runs on the connection's goroutine, while the tick runs.
func (g *game) obey(p *player, words []string) (answer string, err error) {
	switch {
	case len(words) == 3 && (words[0] == "move" || words[0] == "shoot"):
		x, errX := strconv.ParseFloat(words[1], 64)
		y, errY := strconv.ParseFloat(words[2], 64)
		if inside := min(x, y) >= 0 && max(x, y) <= worldSide; errX != nil || errY != nil || !inside {
			return "", fmt.Errorf("%s takes two numbers from 0 to %d", words[0], worldSide)
		}
		if words[0] == "move" {
			return "", g.walk(p.id, geom.Vec{X: x, Y: y})
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		return "", g.fire(p.id, geom.Vec{X: x, Y: y})
	case len(words) == 1 && words[0] == "near":
		return g.near(p)
	}
	return "", errors.New("say move X Y, shoot X Y, or near")
}

func (g *game) near(p *player) (string, error) {
	snap := g.index.Snapshot()
	defer snap.Release()
	self, err := snap.Get(zones.Hit{ID: p.id})
	if err != nil {
		return "", errNotJoined
	}
	nearest, err := snap.Nearest(nil, self.Box.Center(), 4, math.Inf(1), players)
	if err != nil {
		return "", err
	}
	words := []string{"near"}
	for _, n := range nearest {
		if n.ID != p.id {
			words = append(words, strconv.FormatUint(n.ID, 10))
		}
	}
	return strings.Join(words, " "), nil
}

// write sends the player's messages until the connection ends.
func (p *player) write(ctx context.Context, w *bufio.Writer) {
	defer p.hangUp()
	for {
		select {
		case <-ctx.Done():
			return
		case m := <-p.outbox:
			flush := m.written != nil || len(p.outbox) == 0
			if _, err := w.Write(m.appendTo(w.AvailableBuffer())); err != nil || flush && w.Flush() != nil {
				return
			}
			if m.written != nil {
				close(m.written)
			}
		}
	}
}

func (m *message) appendTo(b []byte) []byte {
	if m.text != "" {
		b = fmt.Appendln(b, m.text)
	}
	place := func(what string, list []fov.Seen) {
		for _, s := range list {
			b = fmt.Appendf(b, "%s %d %.4g %.4g\n", what, s.ID, s.Box.Center().X, s.Box.Center().Y)
		}
	}
	place("appeared", m.view.Appeared)
	place("moved", m.view.Moved)
	place("teleported", m.view.Teleported)
	for _, list := range [...][]fov.Seen{m.view.Appeared, m.view.Updated} {
		for _, s := range list {
			health, _ := m.health.Of(s)
			b = fmt.Appendln(b, "health", s.ID, health)
		}
	}
	for _, h := range m.view.Disappeared {
		b = fmt.Appendln(b, "disappeared", h.ID)
	}
	return b
}
