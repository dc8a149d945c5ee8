// Package natsbus connects the cells of a world through NATS.
// Questions and answers go by core NATS, and handovers through a JetStream stream.
//
// By task:
//
//   - Make a transport for cells.Config from your own connection: [New].
//   - Keep the log on several servers: [WithReplicas].
//
// A world uses the subjects under "vicinity.WORLD." and the stream
// "vicinity-WORLD", so its user also needs "$JS.API.>" and "_INBOX.>". The stream
// outlives the cells: to begin the world anew, delete it or choose another name.
package natsbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/puzpuzpuz/xsync/v3"

	"github.com/vicinity/vicinity/cells"
)

// ErrConfig refuses the arguments of [New], or a stream that could lose handovers
// or has too few replicas or consumers.
var ErrConfig = errors.New("natsbus: bad configuration")

// headroom is for what the server adds to a record when it delivers it.
const headroom = 256

var worldName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Option configures the stream.
type Option func(*options)

type options struct{ replicas int }

// WithReplicas keeps the log on n servers of a NATS cluster. The default is 1.
// [New] refuses a stream that exists with fewer.
func WithReplicas(n int) Option { return func(o *options) { o.replicas = n } }

// bus is the transport. It holds nothing that needs closing.
type bus struct {
	conn   *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
	name   string // of the stream
	prefix string // of the subjects
	limit  int    // the stream's on a record

	checked     *xsync.MapOf[int, bool]   // the cells that have checked the limit on consumers
	undelivered *xsync.MapOf[int, denial] // by cell, until Send reports it
	lastSeen    atomic.Value              // the last denial that Send has noticed
	listening   sync.Mutex                // keeps one Listen's denial from replacing another's
}

// New returns the transport of a world, whose name is 1 to 64 letters, digits,
// hyphens and underscores. It creates the world's stream unless that exists.
//
// The connection stays the caller's, with its TLS and credentials, and may serve
// several cells. Give it nats.MaxReconnects(-1), or it closes for good after
// about two minutes without a server, and close it after the cells.
func New(ctx context.Context, conn *nats.Conn, world string, opts ...Option) (cells.Transport, error) {
	o := options{replicas: 1}
	for _, opt := range opts {
		if opt != nil {
			opt(&o)
		}
	}
	switch {
	case conn == nil:
		return nil, fmt.Errorf("%w: the connection is nil", ErrConfig)
	case !worldName.MatchString(world):
		return nil, fmt.Errorf("%w: the world's name %q is not 1 to 64 letters, digits, hyphens and underscores", ErrConfig, world)
	case o.replicas < 1:
		return nil, fmt.Errorf("%w: %d replicas", ErrConfig, o.replicas)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, fmt.Errorf("natsbus: %w", err)
	}
	b := &bus{conn: conn, js: js, name: "vicinity-" + world, prefix: "vicinity." + world + "."}
	b.checked, b.undelivered = xsync.NewMapOf[int, bool](), xsync.NewMapOf[int, denial]()
	want := jetstream.StreamConfig{
		Name: b.name, Subjects: []string{b.prefix + "log.*.*"},
		Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew, Replicas: o.replicas,
	}
	// This outlasts a drop of the connection, which may yet have to be made.
	err = b.watch(ctx, nil, func(ctx context.Context) (err error) {
		if b.stream, err = js.Stream(ctx, b.name); errors.Is(err, jetstream.ErrStreamNotFound) {
			if b.stream, err = js.CreateStream(ctx, want); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
				b.stream, err = js.Stream(ctx, b.name)
			}
		}
		return err
	}, b.api("STREAM.INFO"), b.api("STREAM.CREATE"))
	switch {
	case errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return nil, fmt.Errorf("natsbus: open the stream %s, for which the server needs JetStream: %w", b.name, err)
	case err != nil:
		return nil, fmt.Errorf("natsbus: open the stream %s: %w", b.name, err)
	}
	got := b.stream.CachedInfo().Config
	if cause := unsafeFor(got, want); cause != "" {
		return nil, fmt.Errorf("%w: the stream %s %s", ErrConfig, b.name, cause)
	}
	b.limit = 1 << 30
	// A record of all the stream's size would never find room, however it was trimmed.
	for _, limit := range []int64{int64(got.MaxMsgSize), got.MaxBytes / 4} {
		if limit > 0 {
			b.limit = int(min(int64(b.limit), limit))
		}
	}
	return b, nil
}

// unsafeFor says why a stream that someone else made cannot be the log, if so.
func unsafeFor(c, want jetstream.StreamConfig) string {
	switch {
	case len(c.Subjects) != 1 || c.Subjects[0] != want.Subjects[0]:
		return "must have the one subject " + want.Subjects[0]
	case c.Replicas < want.Replicas:
		return fmt.Sprintf("has %d of the %d replicas that were asked for", c.Replicas, want.Replicas)
	case c.AllowMsgCounter:
		return "takes only counters"
	case c.Storage != jetstream.FileStorage:
		return "is not stored in files"
	case c.Retention != jetstream.LimitsPolicy || c.MaxAge > 0 || c.MaxMsgsPerSubject > 0 && !c.DiscardNewPerSubject:
		return "forgets messages by itself"
	case (c.MaxMsgs > 0 || c.MaxBytes > 0) && c.Discard != jetstream.DiscardNew:
		return "discards old messages when it is full"
	case c.NoAck || c.DenyPurge || c.Sealed:
		return "does not acknowledge, or cannot be purged"
	case c.PersistMode == jetstream.AsyncPersistMode:
		return "acknowledges messages before it has written them"
	case c.SubjectTransform != nil:
		return "changes the subjects of messages"
	case c.MaxMsgSize > 0 && c.MaxMsgSize < 2*headroom:
		return fmt.Sprintf("must take messages of %d bytes", 2*headroom)
	}
	return ""
}

func (b *bus) inbox(cell int) string { return b.prefix + "cell." + strconv.Itoa(cell) }

func (b *bus) route(from, to int) string {
	return b.prefix + "log." + strconv.Itoa(from) + "." + strconv.Itoa(to)
}

func (b *bus) MaxMessage() int {
	return max(int(min(b.conn.MaxPayload(), int64(b.limit)))-headroom, headroom)
}

func (b *bus) Listen(ctx context.Context, cell int, deliver func(message []byte)) error {
	b.listening.Lock()
	defer b.listening.Unlock()
	before := b.lastDenial()
	sub, err := b.conn.Subscribe(b.inbox(cell), func(m *nats.Msg) { deliver(m.Data) })
	if err != nil {
		return err
	}
	err = b.conn.FlushTimeout(callTimeout) // the server has taken or denied it from here on
	if d := b.lastDenial(); d != before && d.subscribe && (d.subject == "" || d.subject == sub.Subject) {
		b.lastSeen.Store(d)
		err = b.denied(d)
	}
	if err != nil {
		_ = sub.Unsubscribe() // the first error is the one to report
		return err
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() }) // it fails only if the connection has closed
	return nil
}

// online refuses a call while the connection is down. The client would keep it
// in its reconnect buffer, to deliver ticks that are long past in one burst.
func (b *bus) online() error {
	switch b.conn.Status() {
	case nats.CONNECTED:
		return nil
	case nats.CLOSED:
		return nats.ErrConnectionClosed
	}
	return nats.ErrDisconnected
}

func (b *bus) Send(_ context.Context, to int, message []byte) error {
	if err := b.online(); err != nil {
		return err
	}
	return cmp.Or(b.conn.Publish(b.inbox(to), message), b.sendDenial(to))
}
