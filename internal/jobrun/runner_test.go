package jobrun_test

import (
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/jobs"
)

func TestAGoexitUnwindsOnlyAfterTheOtherRanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tasks := make(chan jobs.Task, 16)
		hold := func(task jobs.Task) bool { tasks <- task; return true }
		sched := jobs.New(jobs.WithExecutor(jobs.ExecutorFunc(hold), 2))
		defer sched.Close()
		began, finish, unwound := make(chan struct{}), make(chan struct{}), make(chan struct{})
		go func() {
			defer close(unwound)
			jobrun.NewRunner(sched, "").Run(2, 1, func(lo, _, _ int) {
				if lo == 0 { // the caller's, since the executor has run nothing yet
					<-began
					runtime.Goexit()
				}
				close(began)
				<-finish
			})
		}()
		synctest.Wait()
		for len(tasks) > 0 {
			go (<-tasks).Run()
		}
		synctest.Wait()
		select {
		case <-unwound:
			t.Error("the caller unwound while a range was running")
		default:
		}
		close(finish)
		<-unwound
	})
}
