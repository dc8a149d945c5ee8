package jobs

import "golang.org/x/sync/errgroup"

// Executor is a job system that runs a scheduler's tasks. The package jobstest
// checks an implementation.
type Executor interface {
	// Execute arranges for t.Run to be called, and reports whether it did. It may
	// run t at once or later, in any order, block until it has room, or refuse. It
	// must be safe for concurrent use.
	//
	// Execute is called from a short-lived goroutine of the scheduler, so blocking
	// holds up no job and no caller but Close. Refused tasks are offered again, and
	// meanwhile one of them at a time is run on such a goroutine. Execute is not
	// called after Close has returned.
	Execute(t Task) bool
}

// ExecutorFunc makes an Executor of a function.
type ExecutorFunc func(Task) bool

// Execute returns f(t).
func (f ExecutorFunc) Execute(t Task) bool { return f(t) }

// Task is a job whose prerequisites are done, or one worker's share of such a For.
// It is a small value, safe for concurrent use.
type Task struct{ h Handle }

// Run runs the task, and possibly jobs that become ready through it. It does nothing
// if a waiter got there first, so it is harmless to call late, twice or after Close.
// A job's panic does not escape from Run, but runtime.Goexit does end the goroutine.
func (t Task) Run() {
	if t.h.n == nil {
		return
	}
	s := t.h.n.s
	r := runner{s: s, inline: s.inline, batching: true}
	defer r.flush()
	defer r.abandonBacklog()
	r.take(t.h)
	r.runBacklog()
}

// Name returns the job's name, as Handle.Name does.
func (t Task) Name() string { return t.h.Name() }

// Goroutines returns an executor that starts a goroutine for every task.
func Goroutines() Executor { return goExecutor{} }

type goExecutor struct{}

func (goExecutor) Execute(t Task) bool {
	go t.Run()
	return true
}

// Group returns an executor that runs tasks in g, and refuses them while g is at
// its limit. Errors go to the jobs' handles and never to g. Close the scheduler
// before calling g.Wait. A nil g means a new group without a limit.
func Group(g *errgroup.Group) Executor {
	if g == nil {
		g = new(errgroup.Group)
	}
	return groupExecutor{g}
}

type groupExecutor struct{ g *errgroup.Group }

func (e groupExecutor) Execute(t Task) bool {
	return e.g.TryGo(func() error {
		t.Run()
		return nil
	})
}

// Inline returns an executor that runs a job inside the call that makes it ready:
// the one that schedules it, or that finishes its last prerequisite. Such a call
// therefore waits for the job, which must not in turn wait for the caller. A job
// made ready by a helping waiter, who runs nothing unrelated, gets a goroutine.
func Inline() Executor { return inlineExecutor{} }

type inlineExecutor struct{}

func (inlineExecutor) Execute(t Task) bool {
	t.Run()
	return true
}
