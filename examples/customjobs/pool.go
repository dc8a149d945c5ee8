package main

import (
	"sync"

	"github.com/vicinity/vicinity/jobs"
)

// pool is the engine's own job system: some workers and a bounded queue.
type pool struct {
	queue   chan func()
	workers sync.WaitGroup
}

func newPool(workers int) *pool {
	p := &pool{queue: make(chan func(), 64)}
	for range workers {
		p.workers.Go(func() {
			for task := range p.queue {
				task()
			}
		})
	}
	return p
}

// Execute is all that it takes to be a jobs.Executor.
func (p *pool) Execute(t jobs.Task) bool {
	select {
	case p.queue <- t.Run:
		return true
	default:
		return false // full; the job still gets done
	}
}

func (p *pool) close() {
	close(p.queue)
	p.workers.Wait()
}
