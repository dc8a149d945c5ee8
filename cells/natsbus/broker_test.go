package natsbus_test

import (
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/cells/natsbus"
	"github.com/vicinity/vicinity/internal/testkit/celltest"
)

// broker is a real server on loopback that can be restarted with its store.
type broker struct {
	t       *testing.T
	options server.Options
	server  *server.Server
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startBroker(t *testing.T, change func(*server.Options)) *broker {
	b := &broker{t: t, options: server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoLog: true, NoSigs: true,
	}}
	if change != nil {
		change(&b.options)
	}
	b.start()
	b.options.Port = b.server.Addr().(*net.TCPAddr).Port
	t.Cleanup(b.stop)
	return b
}

func (b *broker) start() {
	var err error
	b.server, err = server.NewServer(b.options.Clone())
	must(b.t, err)
	if b.server.Start(); !b.server.ReadyForConnections(time.Minute) {
		b.t.Fatal("the server did not start")
	}
}

func (b *broker) stop() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

func (b *broker) connect(more ...nats.Option) *nats.Conn {
	conn, err := nats.Connect(b.server.ClientURL(), append(more,
		nats.MaxReconnects(-1), nats.ReconnectWait(10*time.Millisecond), nats.ReconnectJitter(0, 0), nats.Timeout(time.Minute),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
	must(b.t, err)
	b.t.Cleanup(conn.Close)
	return conn
}

func (b *broker) bus(world string) cells.Transport {
	bus, err := natsbus.New(b.t.Context(), b.connect(), world)
	must(b.t, err)
	return bus
}

func (b *broker) world(seed uint64, deadline time.Duration) *celltest.World {
	return celltest.Start(b.t, celltest.Options{
		Seed: seed, Entries: 120, Observers: 5, NX: 2, NY: 2, Deadline: deadline, Pace: 5 * time.Millisecond,
		Transport: func(int) (cells.Transport, func()) {
			conn := b.connect()
			bus, err := natsbus.New(b.t.Context(), conn, "test")
			must(b.t, err)
			return bus, conn.Close
		},
	})
}
