package inspect

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/jobs"
)

const (
	// A recording lasts for whole multiples of checkEvery, until it has seen fencesWanted
	// or reached longest. Three fences are needed to tell where one tick begins and
	// ends, and one that was running as the recording began is not in it.
	checkEvery   = 200 * time.Millisecond
	longest      = 4 * time.Second
	fencesWanted = 3

	mostRecorded = 1 << 16 // spans
)

// recorder records the scheduler's jobs, but only while a request waits for them.
type recorder struct {
	world *World
	sched *jobs.Scheduler

	mu      sync.Mutex
	running *sharedRecording // shared by every request that comes meanwhile
}

type sharedRecording struct {
	done   chan struct{}
	result *ticks // set before done is closed, unless the recording request gave up
}

// ticks answers ticks.json.
func (rec *recorder) ticks(r *http.Request) (*ticks, error) {
	ctx := r.Context()
	for ctx.Err() == nil {
		rec.mu.Lock()
		t, first := rec.running, rec.running == nil
		if first {
			t = &sharedRecording{done: make(chan struct{})}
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

func (rec *recorder) record(ctx context.Context, t *sharedRecording) {
	defer func() {
		rec.mu.Lock()
		defer rec.mu.Unlock()
		rec.running = nil
		close(t.done)
	}()
	// Each loop of a tick is some spans for each worker.
	name, spans := cut.Of(rec.world.Index).Name, min(max(512*rec.sched.Workers(), 4096), mostRecorded)
	if name != "" { // it probably shares the scheduler
		spans = mostRecorded
	}
	recording := rec.sched.Record(spans)
	defer recording.Stop()
	before := rec.world.Index.Stats().Fences
	timer := time.NewTicker(checkEvery)
	defer timer.Stop()
	for waited := checkEvery; ; waited += checkEvery {
		select {
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		if stats := rec.world.Stats(); stats.Index.Fences-before > fencesWanted || waited >= longest {
			// Stopped first: copying the spans takes a lock that recorded jobs need.
			recording.Stop()
			t.result = summarize(ownSpans(recording.Spans(), name))
			t.result.Stats = stats
			return
		}
	}
}
