package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/vicinity/vicinity/cells/natsbus"
)

// broker is a run's NATS server: the user's, or one in this process.
type broker struct {
	url     string
	world   string          // new for each run, as a world's stream outlives it
	options *server.Options // nil for the user's
	server  *server.Server
}

func connect(url string, more ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect(url, append(more, nats.Name("vicinity stress"), nats.Timeout(5*time.Second),
		nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond), nats.ReconnectJitter(10*time.Millisecond, 10*time.Millisecond),
		// The default prints. Whatever matters also fails a call of the transport.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	return conn, nil
}

// openBroker also makes the world's stream, so that a server which will not do
// is refused before any cell starts.
func openBroker(ctx context.Context, url, dir string) (*broker, error) {
	b := &broker{url: url, world: "stress-" + rand.Text()}
	if url == "" {
		// The token keeps out the machine's other users.
		b.options = &server.Options{
			Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: rand.Text(), AuthTimeout: hangTimeout.Seconds(),
			JetStream: true, StoreDir: dir, NoLog: true, NoSigs: true,
		}
		if err := b.start(); err != nil {
			return nil, err
		}
		address := b.server.Addr().(*net.TCPAddr)
		b.options.Port, b.url = address.Port, fmt.Sprintf("nats://%s@%s", b.options.Authorization, address)
	}
	conn, err := connect(b.url)
	if err == nil {
		defer conn.Close()
		// Ctrl-C must not leave it unknown whether there is a stream to delete.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_, err = natsbus.New(ctx, conn, b.world)
	}
	if err != nil {
		b.stop()
		return nil, err
	}
	return b, nil
}

func (b *broker) start() (err error) {
	if b.server, err = server.NewServer(b.options.Clone()); err != nil {
		return fmt.Errorf("start the embedded NATS server: %w", err)
	}
	if b.server.Start(); !b.server.ReadyForConnections(hangTimeout) {
		b.stop()
		return errors.New("the embedded NATS server did not start")
	}
	return nil
}

func (b *broker) stop() {
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
		b.server = nil
	}
}

// close leaves nothing of the run on the user's server.
func (b *broker) close() error {
	if b.options != nil {
		b.stop()
		return nil
	}
	if err := b.deleteStream(); err != nil {
		return fmt.Errorf("the stream vicinity-%s is left on the server: %w", b.world, err)
	}
	return nil
}

func (b *broker) deleteStream() error {
	conn, err := connect(b.url)
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	return js.DeleteStream(context.Background(), "vicinity-"+b.world) // the client sets a timeout
}
