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
)

// denialPoll is how often a call looks whether the server has denied it.
const denialPoll = 20 * time.Millisecond

// denial is the server's refusal of a subject. It is not a reply: the client
// keeps it as the connection's last error, and passes it to the error handler,
// which belongs to the connection's owner.
type denial struct {
	err       error // nil if there is none; each denial is a new value
	subject   string
	subscribe bool
}

func (b *bus) lastDenial() denial {
	switch err := b.conn.LastError(); {
	case errors.Is(err, nats.ErrMaxSubscriptionsExceeded):
		return denial{err: err, subscribe: true}
	case errors.Is(err, nats.ErrPermissionViolation):
		before, after, _ := strings.Cut(err.Error(), `"`)
		subject, _, _ := strings.Cut(after, `"`)
		return denial{err, subject, strings.Contains(before, "Subscription")}
	}
	return denial{}
}

// under reports whether the denied subject is the given one, or below it.
func (d denial) under(subject string) bool { return strings.HasPrefix(d.subject+".", subject+".") }

func (b *bus) denied(d denial) error {
	if d.subject == "" {
		return fmt.Errorf("natsbus: the connection needs more subscriptions than its limit: %w", d.err)
	}
	return fmt.Errorf("natsbus: the user needs permissions for %s>, %s> and %s.>: %w", b.prefix, jetstream.DefaultAPIPrefix, b.replies(), d.err)
}

// api returns the subject of a JetStream request about the stream.
func (b *bus) api(request string) string { return jetstream.DefaultAPIPrefix + request + "." + b.name }

// replies returns the subject under which the connection takes replies.
func (b *bus) replies() string { return cmp.Or(b.conn.Opts.InboxPrefix, "_INBOX") }

// call runs requests on some subjects. It ends them when the connection drops or
// the server denies one, as the reply would otherwise be awaited to the deadline.
func (b *bus) call(ctx context.Context, requests func(context.Context) error, subjects ...string) error {
	dropped := b.conn.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	defer b.conn.RemoveStatusListener(dropped)
	if err := b.online(); err != nil {
		return err
	}
	return b.watch(ctx, dropped, requests, subjects...)
}

// watch is call for a channel of the connection's drops, which may be nil.
func (b *bus) watch(ctx context.Context, dropped <-chan nats.Status, requests func(context.Context) error, subjects ...string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	subjects = append(subjects, b.replies())
	before, done := b.lastDenial(), make(chan struct{})
	go func() {
		defer close(done)
		for poll := time.Tick(denialPoll); ctx.Err() == nil; {
			select {
			case <-dropped:
				cancel(nats.ErrDisconnected)
			case <-poll:
				if d := b.lastDenial(); d != before && d.err != nil && (d.subject == "" || slices.ContainsFunc(subjects, d.under)) {
					cancel(b.denied(d))
				}
			case <-ctx.Done():
			}
		}
	}()
	defer func() {
		cancel(nil)
		<-done
	}()
	err := requests(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	// The denial may be older than the call, or have given way to another call's.
	if d := b.lastDenial(); d.err != nil && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrNoHeartbeat)) {
		return fmt.Errorf("%w, perhaps because of this: %w", err, b.denied(d))
	}
	return err
}

// sendDenial returns, once, a denial of an earlier message to a cell, or of a
// subscription that Listen made. The others are kept for the next message to
// their cell, because an error costs the rest of a frame.
func (b *bus) sendDenial(to int) error {
	d := b.lastDenial()
	if number, ok := strings.CutPrefix(d.subject, b.prefix+"cell."); ok && b.lastSeen.Swap(d) != d {
		if cell, err := strconv.Atoi(number); err == nil && !d.subscribe {
			b.undelivered.Store(cell, d)
		} else {
			return b.denied(d)
		}
	}
	if _, ok := b.undelivered.Load(to); ok { // Load takes no lock, and LoadAndDelete does
		if d, ok := b.undelivered.LoadAndDelete(to); ok {
			return b.denied(d)
		}
	}
	return nil
}
