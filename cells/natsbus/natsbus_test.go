package natsbus_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/cells/natsbus"
	"github.com/vicinity/vicinity/internal/testkit/celltest"
)

// read returns the Seqs of a cell's records, up to and including last.
func read(t *testing.T, bus cells.Transport, cell int, after, last uint64) (seqs []uint64) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		_ = bus.Read(ctx, cell, 3, after, func(r cells.Record) {
			if r.From != cell && r.To != cell {
				t.Errorf("cell %d was given %+v", cell, r)
			}
			if seqs, after = append(seqs, r.Seq), r.Seq; r.Seq >= last {
				cancel()
			}
		})
	}
	return seqs
}

func add(t *testing.T, bus cells.Transport, from, to int, data []byte) uint64 {
	t.Helper()
	seq, err := bus.Append(t.Context(), from, to, data)
	must(t, err)
	return seq
}

func TestTheLogIsOrderedFilteredTrimmedAndDurable(t *testing.T) {
	b := startBroker(t, nil)
	bus := b.bus("w")
	add(t, b.bus("other"), 0, 1, nil)
	for _, route := range [][2]int{{0, 1}, {1, 2}, {1, 0}, {0, 0}, {0, 1}, {2, 0}, {0, 1}} {
		add(t, bus, route[0], route[1], []byte("same"))
	}
	if got := read(t, bus, 0, 1, 7); !slices.Equal(got, []uint64{3, 4, 5, 6, 7}) {
		t.Errorf("read %v", got)
	}
	must(t, bus.Trim(t.Context(), 1, 0, 0))
	must(t, bus.Trim(t.Context(), 0, 1, 5))
	b.stop()
	b.start()
	bus = b.bus("w")
	if got := read(t, bus, 1, 0, 7); !slices.Equal(got, []uint64{2, 3, 7}) {
		t.Errorf("read %v", got)
	}

	for from := range 3 {
		for to := range 3 {
			must(t, bus.Trim(t.Context(), from, to, 7))
		}
	}
	b.stop()
	b.start()
	if seq := add(t, b.bus("w"), 0, 1, nil); seq != 8 {
		t.Errorf("an emptied log goes on at %d", seq)
	}
}

func TestTheLargestMessageAndRecordFit(t *testing.T) {
	bus := startBroker(t, func(o *server.Options) { o.MaxPayload = 4096 }).bus("w")
	got := make(chan int, 1)
	must(t, bus.Listen(t.Context(), 1, func(m []byte) { got <- len(m) }))
	if err := bus.Send(t.Context(), 1, make([]byte, 4097)); !errors.Is(err, nats.ErrMaxPayload) {
		t.Errorf("past the limit: %v", err)
	}
	largest := make([]byte, bus.MaxMessage())
	must(t, bus.Send(t.Context(), 1, largest))
	if n := <-got; n != len(largest) || len(read(t, bus, 1, 0, add(t, bus, 0, 1, largest))) != 1 {
		t.Errorf("%d of %d bytes", n, len(largest))
	}
}

func TestALongReplayMakesNoSlowConsumer(t *testing.T) {
	b := startBroker(t, func(o *server.Options) { o.MaxPayload, o.MaxPending = 1<<16, 1<<20 })
	bus, want := b.bus("w"), []uint64(nil)
	for range 100 { // many times what the server lets wait for one client
		want = append(want, add(t, bus, 0, 1, make([]byte, bus.MaxMessage())))
	}
	if got := read(t, bus, 1, 0, 100); !slices.Equal(got, want) || b.server.NumSlowConsumers() != 0 {
		t.Errorf("read %v, with %d slow consumers", got, b.server.NumSlowConsumers())
	}
}

func TestNothingIsBufferedOrAwaitedWhileTheServerIsDown(t *testing.T) {
	b := startBroker(t, nil)
	conn := b.connect()
	bus, err := natsbus.New(t.Context(), conn, "w")
	must(t, err)
	got, ended := make(chan string, 2), make(chan error)
	must(t, bus.Listen(t.Context(), 1, func(m []byte) { got <- string(m) }))
	go func() { ended <- bus.Read(t.Context(), 0, 2, 0, func(cells.Record) {}) }()
	b.stop()
	celltest.Await(t, "the connection to drop", conn.IsReconnecting)
	_, appended := bus.Append(t.Context(), 0, 1, nil)
	if sent := bus.Send(t.Context(), 1, []byte("stale")); !errors.Is(sent, nats.ErrDisconnected) || !errors.Is(appended, nats.ErrDisconnected) || <-ended == nil {
		t.Errorf("Send: %v; Append: %v", sent, appended)
	}
	b.start()
	celltest.Await(t, "a send", func() bool { return bus.Send(t.Context(), 1, []byte("new")) == nil })
	if first := <-got; first != "new" || add(t, bus, 0, 1, nil) != 1 {
		t.Errorf("got %q, or a record from the outage", first)
	}
}

func TestRefusals(t *testing.T) {
	b := startBroker(t, func(o *server.Options) { o.Authorization = "token" })
	conn := b.connect(nats.Token("token"))
	refused := func(conn *nats.Conn, world string, opts ...natsbus.Option) {
		t.Helper()
		if _, err := natsbus.New(t.Context(), conn, world, opts...); !errors.Is(err, natsbus.ErrConfig) {
			t.Errorf("world %q: %v", world, err)
		}
	}
	refused(nil, "w")
	refused(conn, "w", natsbus.WithReplicas(0))
	for _, world := range []string{"", "a.b", "*", "a b", "a\n"} {
		refused(conn, world)
	}
	js, err := jetstream.New(conn)
	must(t, err)
	for world, c := range map[string]jetstream.StreamConfig{
		"memory": {Storage: jetstream.MemoryStorage}, "aging": {MaxAge: time.Hour}, "ring": {MaxMsgs: 10},
		"queue": {Retention: jetstream.WorkQueuePolicy}, "sealed": {DenyPurge: true},
		"hasty": {PersistMode: jetstream.AsyncPersistMode}, "narrow": {MaxMsgSize: 100},
		"renaming": {SubjectTransform: &jetstream.SubjectTransformConfig{Source: ">", Destination: "other.>"}},
	} {
		c.Name, c.Subjects = "vicinity-"+world, []string{"vicinity." + world + ".log.*.*"}
		_, err := js.CreateStream(t.Context(), c)
		must(t, err)
		refused(conn, world)
	}
	if _, err := natsbus.New(t.Context(), conn, "w", natsbus.WithReplicas(1)); err != nil {
		t.Error(err)
	}
	plain := startBroker(t, func(o *server.Options) { o.JetStream = false })
	if _, err := natsbus.New(t.Context(), plain.connect(), "w"); err == nil {
		t.Error("a server without JetStream was accepted")
	}
}
