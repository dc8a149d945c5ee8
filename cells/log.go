package cells

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// A failed call to the transport is tried again after a pause between these.
	firstPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond
	// A write to the log gets this long at first, and twice as long after each
	// time that it ran out, so that a slow log still makes progress.
	firstTimeout, longestTimeout = time.Second, 16 * time.Second
)

// logClient is the goroutines that write, read and trim the log for a ledger.
type logClient struct {
	*shared
	ledger    *ledger
	messenger *messenger
}

// start begins the cell's run, in the background. The caller holds mu.
func (w *logClient) start() {
	l := w.ledger
	l.started, l.loaded = true, l.cursor
	w.running.Go(func() {
		self, transport := w.config.Cell, w.config.Transport
		if !w.retry("listen", func(context.Context) error { return transport.Listen(w.ctx, self, w.messenger.deliver) }) {
			return
		}
		epoch, ok := w.write(self, recordBody{kind: kindClaim})
		if !ok {
			return
		}
		limit := w.messenger.contentLimit()
		w.locked(func() { l.epoch, w.limit = epoch, limit })
		w.running.Go(func() { w.messenger.sendQueued(epoch) })
		w.running.Go(w.trim)
		for to := range l.accounts {
			w.running.Go(func() { w.writeRoute(to, epoch) })
		}
		w.retry("read the log", func(context.Context) error {
			var after uint64
			w.locked(func() { after, l.resuming = max(l.cursor, 1)-1, l.cursor > 0 })
			err := transport.Read(w.ctx, self, len(l.accounts), after, l.read)
			return fmt.Errorf("after record %d: %w", after, err)
		})
	})
}

// awaitReplay starts the cell if need be, and waits until it has read the log.
func (w *logClient) awaitReplay(ctx context.Context) error {
	timeout := time.After(w.config.Startup)
	for expired := false; ; {
		w.mu.Lock()
		if !w.ledger.started && w.fatal == nil {
			w.start()
		}
		fatal, inTick, replayed, cause := w.fatal, w.ledger.inTick, w.ledger.replayed, w.lastErr
		w.mu.Unlock()
		switch {
		case fatal != nil:
			return fatal
		case inTick:
			return fmt.Errorf("%w: Receive before the last tick's Send", ErrOrder)
		case replayed:
			return ctx.Err()
		case expired:
			return errors.Join(fmt.Errorf("%w: the log was not read within %v", ErrTransport, w.config.Startup), cause)
		}
		select {
		case <-w.wake:
		case <-w.ctx.Done():
		case <-timeout:
			expired = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// retry calls try until it succeeds or the cell ends, and reports which.
func (w *logClient) retry(what string, try func(context.Context) error) bool {
	timeout := firstTimeout
	for pause := firstPause; w.ctx.Err() == nil; pause = min(2*pause, longestPause) {
		ctx, cancel := context.WithTimeout(w.ctx, timeout)
		err := try(ctx)
		if ctx.Err() != nil {
			timeout = min(2*timeout, longestTimeout)
		}
		if cancel(); err == nil || w.ctx.Err() != nil {
			return err == nil
		}
		w.report(fmt.Errorf("%w: %s: %w", ErrTransport, what, err))
		select {
		case <-time.After(pause):
		case <-w.ctx.Done():
		}
	}
	return false
}

// write appends a record, however long that takes.
func (w *logClient) write(to int, e recordBody) (seq uint64, ok bool) {
	data := e.encode(w.world)
	var cursor uint64
	w.locked(func() { cursor = w.ledger.cursor })
	ok = w.retry("append to the log", func(ctx context.Context) (err error) {
		seq, err = w.config.Transport.Append(ctx, w.config.Cell, to, data)
		if err != nil && e.kind == kindNote {
			w.locked(func() { w.ledger.allowTrim(w.ledger.declared - 1) })
		}
		return err
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if ok && seq <= cursor {
		w.fail(fmt.Errorf("%w: it has read up to record %d, and the log ends at %d", ErrStale, cursor, seq))
	} else if ok {
		w.stats.Records, w.stats.LogBytes = w.stats.Records+1, w.stats.LogBytes+uint64(len(data))
	}
	return seq, seq > cursor && ok
}

// writeRoute writes this cell's records to one cell, in order.
func (w *logClient) writeRoute(to int, epoch uint64) {
	for _, ok := w.write(to, recordBody{kind: kindMarker, epoch: epoch}); ok; {
		if e, found := w.ledger.nextRecord(to); found {
			_, ok = w.write(to, e)
		} else {
			ok = w.await(w.ledger.accounts[to].work)
		}
	}
}

// trim trims the routes from this cell. It has a goroutine of its own because
// the writers may be waiting for the room that it makes.
func (w *logClient) trim() {
	trimmed := make([]uint64, len(w.ledger.accounts))
	for w.await(w.ledger.trimWork) {
		w.retry("trim the log", func(ctx context.Context) (failed error) {
			for to := range trimmed {
				if through := w.ledger.trimPoint(to, trimmed[to]); through > trimmed[to] {
					if err := w.config.Transport.Trim(ctx, w.config.Cell, to, through); err == nil {
						trimmed[to] = through
					} else {
						failed = cmp.Or(failed, err)
					}
				}
			}
			return failed
		})
	}
}

// await reports whether work was signalled before the cell ended.
func (w *logClient) await(work chan struct{}) bool {
	select {
	case <-work:
		return true
	case <-w.ctx.Done():
		return false
	}
}
