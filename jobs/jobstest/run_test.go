package jobstest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/vicinity/vicinity/jobs"
)

func TestSuiteCatchesLostTasks(t *testing.T) {
	var calls atomic.Int64
	lost := make(chan jobs.Task, 1)
	s := jobs.New(jobs.WithExecutor(jobs.ExecutorFunc(func(task jobs.Task) bool {
		if calls.Add(1) == 10 {
			lost <- task
		} else {
			task.Run()
		}
		return true
	}), 1))
	if hung, err := checks()[0].within(50*time.Millisecond, s); !hung || err == nil {
		t.Errorf("an executor that loses a task passed: hung %v, error %v", hung, err)
	}
	(<-lost).Run()
}
