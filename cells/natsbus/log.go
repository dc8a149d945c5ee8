package natsbus

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/vicinity/vicinity/cells"
)

const (
	// callTimeout bounds a request to the server that has no deadline of its own.
	callTimeout = 5 * time.Second
	// heartbeat is how often an idle consumer shows that it lives.
	heartbeat = time.Second
	// abandonAfter is when the server deletes the consumer of a cell that died.
	abandonAfter = 30 * time.Second
)

// whileConnected returns a context that also ends when the connection drops, as
// a reply to a server that has gone would otherwise be awaited to the deadline.
func (b *bus) whileConnected(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	dropped := b.conn.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	if err := b.online(); err != nil {
		cancel(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		select {
		case <-dropped:
			cancel(nats.ErrDisconnected)
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
		b.conn.RemoveStatusListener(dropped)
	}
}

// explain prefers the reason that ctx ended to the error that this caused.
func explain(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Append sets no message ID. The server's duplicate window is two minutes by
// default, and an outage can be longer, so cells tell repeats apart themselves.
func (b *bus) Append(ctx context.Context, from, to int, data []byte) (uint64, error) {
	ctx, stop := b.whileConnected(ctx)
	defer stop()
	ack, err := b.js.Publish(ctx, b.route(from, to), data, jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, explain(ctx, err)
	}
	return ack.Sequence, nil
}

func (b *bus) Trim(ctx context.Context, from, to int, through uint64) error {
	ctx, stop := b.whileConnected(ctx)
	defer stop()
	return explain(ctx, b.stream.Purge(ctx, jetstream.WithPurgeSubject(b.route(from, to)), jetstream.WithPurgeSequence(through+1)))
}

// Read uses a consumer that nothing is acknowledged to, and so redelivers
// nothing. A cell's place is in its save, and at any doubt it reads anew from
// where it is. The client's ordered consumer does the same, but backs off for
// seconds between tries.
func (b *bus) Read(ctx context.Context, cell, n int, after uint64, deliver func(cells.Record)) error {
	ctx, stop := b.whileConnected(ctx)
	defer stop()
	filters := []string{b.prefix + "log." + strconv.Itoa(cell) + ".*"}
	for from := range n {
		if from != cell {
			filters = append(filters, b.route(from, cell))
		}
	}
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	consumer, err := b.js.CreateConsumer(call, b.name, jetstream.ConsumerConfig{
		FilterSubjects: filters, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: abandonAfter, MemoryStorage: true, Replicas: 1,
	})
	if err != nil {
		return explain(ctx, err)
	}
	defer b.discard(ctx, consumer.CachedInfo().Name)
	// Little is in flight at a time, so a long replay does not make the server or
	// the client drop this connection as a slow consumer.
	messages, err := consumer.Messages(jetstream.PullHeartbeat(heartbeat), jetstream.PullMaxBytes(max(64<<10, 3*int(min(b.conn.MaxPayload(), 1<<28)))))
	if err != nil {
		return explain(ctx, err)
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for count := uint64(1); ; count++ {
		m, err := messages.Next()
		if err != nil {
			return explain(ctx, err)
		}
		meta, err := m.Metadata()
		if err != nil {
			return err
		}
		if meta.Sequence.Consumer != count {
			return errors.New("natsbus: a record was dropped on its way from the server")
		}
		r := cells.Record{Seq: meta.Sequence.Stream, Data: m.Data()}
		r.From, r.To = b.ends(m.Subject())
		deliver(r)
	}
}

// discard deletes a consumer, which would otherwise linger for abandonAfter.
func (b *bus) discard(ctx context.Context, consumer string) {
	if b.online() == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout/20)
		defer cancel()
		_ = b.js.DeleteConsumer(ctx, b.name, consumer) // the server's timeout covers a failure
	}
}

// ends returns the cells that a record's subject names, or -1.
func (b *bus) ends(subject string) (from, to int) {
	first, second, _ := strings.Cut(strings.TrimPrefix(subject, b.prefix+"log."), ".")
	from, err1 := strconv.Atoi(first)
	to, err2 := strconv.Atoi(second)
	if err1 != nil || err2 != nil {
		return -1, -1
	}
	return from, to
}
