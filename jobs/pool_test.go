package jobs

import (
	"runtime"
	"sync"
	"testing"
	"time"
)

// poolRig is a pool that is given each job by hand, in an order that timing alone seldom brings about.
type poolRig struct {
	*pool
	t       *testing.T
	meeting sync.WaitGroup
}

func newPoolRig(t *testing.T, workers int) *poolRig {
	procs := runtime.GOMAXPROCS(4) // with one, workers do not poll
	s := New(WithExecutor(ExecutorFunc(func(Task) bool { return true }), workers))
	r := &poolRig{pool: newPool(s), t: t}
	t.Cleanup(func() {
		s.Close()
		r.close()
		runtime.GOMAXPROCS(procs)
	})
	return r
}

func (r *poolRig) meet() error {
	r.meeting.Done()
	r.meeting.Wait()
	return nil
}

// job returns a job that ends only once all others from job and loop are running.
func (r *poolRig) job() Handle {
	r.meeting.Add(1)
	return r.s.Go(r.meet)
}

func (r *poolRig) loop() Handle {
	r.meeting.Add(1)
	return r.s.For(1, func(Range) error { return r.meet() })
}

// whilePolling calls fn while the only worker is stopped with its mailbox open. It stops
// at the store's lock, to give back the node of its last job.
func (r *poolRig) whilePolling(fn func()) {
	last := r.s.Go(func() error { return nil })
	r.s.store.mu.Lock()
	defer r.s.store.mu.Unlock()
	r.push(last)
	r.until(r.mailboxes[0].isOpen)
	time.Sleep(time.Millisecond) // past its first look at the queue
	fn()
}

// until polls, since Wait would run the jobs that the pool has left behind.
func (r *poolRig) until(done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Microsecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("no worker came")
		}
	}
}

func TestPollingWorkerThatIsInvitedWakesAnother(t *testing.T) {
	r := newPoolRig(t, 2)
	job, loop := r.job(), r.loop()
	r.whilePolling(func() {
		r.push(job) // counts on the polling worker
		r.push(loop)
	})
	r.until(job.Done)
}

func TestPollingWorkerThatTakesAJobWakesAnother(t *testing.T) {
	r := newPoolRig(t, 3)
	all := []Handle{r.job(), r.job(), r.job()}
	r.whilePolling(func() {
		for _, h := range all {
			r.push(h)
		}
		h, _ := r.next(afterJob) // leaves two in the outbox, and counts on the polling worker
		go Task{h}.Run()
	})
	r.until(all[2].Done)
}

func TestWorkerDoesNotSleepOnAJobThatCameAfterItsLastPoll(t *testing.T) {
	r := newPoolRig(t, 1)
	r.awake = 1
	r.push(r.job())
	returned := make(chan struct{})
	go func() {
		r.sleep()
		close(returned)
	}()
	select {
	case <-returned:
	case <-time.After(time.Minute):
		t.Fatal("the only worker sleeps, with a job in the queue")
	}
}
