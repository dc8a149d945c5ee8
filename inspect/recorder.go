package inspect

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/jobs"
)

const (
	// An answer takes whole multiples of checkEvery, until it has a tick or reaches longest.
	checkEvery = 200 * time.Millisecond
	longest    = time.Second
	// linger is how long a recording waits for the next request. It runs on between
	// them, or it would miss the slow ticks, which are the likeliest to straddle two.
	linger = 2 * time.Second

	leastRecorded, mostRecorded = 1 << 13, 1 << 16 // spans
)

// recorder records the scheduler's jobs, for as long as requests keep coming.
type recorder struct {
	world *World
	// idle holds the recording between two requests. It is apart, so that the timer
	// that ends the recording does not keep the world in memory.
	idle *atomic.Pointer[recording]

	mu      sync.Mutex
	running *sharedAnswer // shared by every request that comes meanwhile
}

type sharedAnswer struct {
	done   chan struct{}
	result *ticks // set before done is closed, unless the recording request gave up
}

// recording belongs to whoever took it out of recorder.idle.
type recording struct {
	*jobs.Recording
	index   string
	limit   int       // spans
	next    time.Time // when the first tick began that has not been reported, if that is known
	dropped uint64    // spans, at the last reading
	expiry  *time.Timer
}

func (rec *recorder) init(w *World) { rec.world, rec.idle = w, new(atomic.Pointer[recording]) }

// ticks answers ticks.json.
func (rec *recorder) ticks(r *http.Request) (*ticks, error) {
	ctx := r.Context()
	for ctx.Err() == nil {
		rec.mu.Lock()
		t, first := rec.running, rec.running == nil
		if first {
			t = &sharedAnswer{done: make(chan struct{})}
			rec.running = t
		}
		rec.mu.Unlock()
		if first {
			rec.record(ctx, t)
		}
		select {
		case <-t.done:
			if t.result != nil {
				return t.result, nil
			}
		case <-ctx.Done():
		}
	}
	return nil, refusal{http.StatusServiceUnavailable, ctx.Err()}
}

func (rec *recorder) record(ctx context.Context, t *sharedAnswer) {
	defer func() {
		rec.mu.Lock()
		defer rec.mu.Unlock()
		rec.running = nil
		close(t.done)
	}()
	r := rec.take()
	timer := time.NewTicker(checkEvery)
	defer timer.Stop()
	for waited := checkEvery; ; waited += checkEvery {
		select {
		case <-timer.C:
		case <-ctx.Done():
			r.Stop()
			return
		}
		if whole, missed := r.wholeTicks(); len(whole) > 0 || waited >= longest {
			t.result = summarize(whole)
			t.result.Stats, t.result.Missed = rec.world.Stats(), missed
			if missed && r.limit < mostRecorded { // not from the start, as each reading copies them all
				r.Stop()
				r = newRecording(cut.Of(rec.world.Index), 4*r.limit)
			}
			rec.leave(r)
			return
		}
	}
}

func (rec *recorder) take() *recording {
	if r := rec.idle.Swap(nil); r != nil {
		r.expiry.Stop()
		return r
	}
	// Each loop of a tick is some spans for each worker.
	hub := cut.Of(rec.world.Index)
	return newRecording(hub, max(1024*hub.Sched.Workers(), leastRecorded))
}

func newRecording(hub *cut.Hub, limit int) *recording {
	limit = min(limit, mostRecorded)
	return &recording{Recording: hub.Sched.Record(limit), index: hub.Name, limit: limit}
}

func (rec *recorder) leave(r *recording) {
	idle := rec.idle
	r.expiry = time.AfterFunc(linger, func() {
		if idle.CompareAndSwap(r, nil) {
			r.Stop()
		}
	})
	idle.Store(r)
}

// wholeTicks returns the ticks that have ended since the last call. A tick is known to
// have ended only once the next has had its fence, so the last is left for later.
func (r *recording) wholeTicks() (whole [][]jobs.Span, missed bool) {
	spans := ownSpans(r.Spans(), r.index)
	first, continues := slices.BinarySearchFunc(spans, r.next, func(s jobs.Span, t time.Time) int { return s.Start.Compare(t) })
	all := split(spans[first:])
	dropped := r.Dropped()
	missed, r.dropped = !continues && dropped > r.dropped, dropped
	if len(all) > 1 {
		whole, r.next = all[:len(all)-1], all[len(all)-1][0].Start
	}
	switch {
	case missed && len(whole) < 2: // a tick has more jobs than are kept, and part is better than none
		whole = all[:min(len(all), 1)]
	case !continues: // the start of the first was not recorded, or has been dropped
		whole = whole[min(len(whole), 1):]
	}
	return whole, missed
}
