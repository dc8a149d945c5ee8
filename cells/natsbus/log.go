package natsbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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
	// pullBatch is how many records are asked for at a time.
	pullBatch = 4096
	// smallBatch is the longest batch that often fills before the reader takes a record.
	smallBatch = 16
	// pullAgainAfter is how long a reader waits before it makes sure that it has asked for more.
	pullAgainAfter = 200 * time.Millisecond
	// defaultConsumers is a server's limit for each stream, which no client can ask for.
	defaultConsumers = 1000
)

// Append sets no message ID. The server's duplicate window is two minutes by
// default, and an outage can be longer, so cells tell repeats apart themselves.
func (b *bus) Append(ctx context.Context, from, to int, data []byte) (seq uint64, err error) {
	err = b.call(ctx, func(ctx context.Context) error {
		ack, err := b.js.Publish(ctx, b.route(from, to), data, jetstream.WithRetryAttempts(0))
		if err == nil {
			seq = ack.Sequence
		}
		return err
	}, b.route(from, to))
	return seq, err
}

func (b *bus) Trim(ctx context.Context, from, to int, through uint64) error {
	return b.call(ctx, func(ctx context.Context) error {
		return b.stream.Purge(ctx, jetstream.WithPurgeSubject(b.route(from, to)), jetstream.WithPurgeSequence(through+1))
	}, b.api("STREAM.PURGE"))
}

// Read uses a consumer that nothing is acknowledged to, and so redelivers
// nothing. A cell's place is in its save, and at any doubt it reads anew from
// where it is. The client's ordered consumer does the same, but backs off for
// seconds between tries.
func (b *bus) Read(ctx context.Context, cell, n int, after uint64, deliver func(cells.Record)) error {
	// Every cell says so once, since only the last to start would be refused.
	if _, checked := b.checked.LoadOrStore(cell, true); !checked {
		if err := b.checkConsumers(ctx, n); err != nil {
			return err
		}
	}
	return b.call(ctx, func(ctx context.Context) error { return b.read(ctx, cell, n, after, deliver) },
		b.api("CONSUMER.CREATE"), b.api("CONSUMER.MSG.NEXT"))
}

// checkConsumers says if the stream may not have a consumer for each of n cells.
func (b *bus) checkConsumers(ctx context.Context, n int) error {
	config := b.stream.CachedInfo().Config
	limits := []int{config.MaxConsumers}
	// A user who may not ask for the account's limits can still run a world.
	_ = b.call(ctx, func(ctx context.Context) error {
		account, err := b.js.AccountInfo(ctx)
		if err == nil {
			limits = append(limits, account.Limits.MaxConsumers, account.Tiers["R"+strconv.Itoa(config.Replicas)].Limits.MaxConsumers)
		}
		return err
	}, jetstream.DefaultAPIPrefix+"INFO")
	switch limits = slices.DeleteFunc(limits, func(limit int) bool { return limit <= 0 }); {
	case len(limits) > 0 && slices.Min(limits) < n:
		return b.tooFewConsumers(n, fmt.Errorf("the limit is %d", slices.Min(limits)))
	case len(limits) == 0 && defaultConsumers < n:
		return b.tooFewConsumers(n, fmt.Errorf("a server's default limit is %d", defaultConsumers))
	}
	return nil
}

func (b *bus) tooFewConsumers(n int, cause error) error {
	return fmt.Errorf("%w: %d cells need a consumer each, so raise max_consumers of the stream %s or of the account: %w", ErrConfig, n, b.name, cause)
}

func (b *bus) read(ctx context.Context, cell, n int, after uint64, deliver func(cells.Record)) error {
	filters := []string{b.prefix + "log." + strconv.Itoa(cell) + ".*"}
	for from := range n {
		if from != cell {
			filters = append(filters, b.route(from, cell))
		}
	}
	inactive := abandonAfter
	if limit := b.stream.CachedInfo().Config.ConsumerLimits.InactiveThreshold; limit > 0 {
		inactive = min(inactive, limit)
	}
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	consumer, err := b.js.CreateConsumer(call, b.name, jetstream.ConsumerConfig{
		FilterSubjects: filters, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: inactive, MemoryStorage: true, Replicas: 1,
	})
	if errors.Is(err, jetstream.ErrMaximumConsumersLimit) {
		return b.tooFewConsumers(n, err)
	} else if err != nil {
		return err
	}
	defer b.discard(ctx, consumer.CachedInfo().Name)
	// Little is in flight at a time, so a long replay does not make the server or
	// the client drop this connection as a slow consumer.
	largest := int(min(max(b.conn.MaxPayload(), 1), 1<<28))
	bytes := max(64<<10, 3*largest)
	// The server puts its max_request_batch in the consumer, and ignores a larger pull.
	batch := min(pullBatch, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, pullBatch))
	pull := jetstream.PullMessagesOpt(jetstream.PullMaxMessagesWithBytesLimit(batch, bytes))
	if batch <= smallBatch {
		// A pull with a limit in bytes ends with a notice, which can push a record out of
		// the client's buffer of one batch. So ask for as many as fit at their largest.
		pull = jetstream.PullMaxMessages(min(batch, bytes/largest))
	}
	messages, err := consumer.Messages(jetstream.PullHeartbeat(heartbeat), pull)
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for count := uint64(1); ; count++ {
		// If a batch is used up before the client has noted that it asked for it, it
		// asks for no more until the next call.
		m, err := messages.Next(jetstream.NextMaxWait(pullAgainAfter))
		if errors.Is(err, nats.ErrTimeout) {
			m, err = messages.Next()
		}
		if err != nil {
			return err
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
