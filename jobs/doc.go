// Package jobs runs a graph of small jobs in parallel, on its own workers or on
// any other job system. Once warm, scheduling and waiting allocate nothing.
//
// By task:
//
//   - Start and stop: [New], [WithWorkers], [Scheduler.Close].
//   - Run something after something else: [Scheduler.Go], [Combine],
//     [Scheduler.Combine], [Handle.OrderOnly].
//   - Spread a loop over the workers: [Scheduler.For], [Range], [Scheduler.Workers].
//   - Name or cancel a job, or set its grain: [Options], [Scheduler.GoWith],
//     [Scheduler.ForWith].
//   - Get the result: [Handle.Wait], [Handle.WaitContext], [Handle.Done], [Handle.Err].
//   - Tell failures apart: [PanicError], [ErrSkipped], [ErrGoexit], [ErrInvalid],
//     [ErrClosed].
//   - Use your own job system: [WithExecutor], [Executor], [Goroutines], [Group],
//     [Inline], and the package jobstest to check it.
//   - Connect to outside work: [Promise], [Handle.OnDone], [Handle.Chan].
//   - Order jobs by what they read and write: the package deps, or build your own on
//     [Scheduler.Hold].
//   - See what ran: [Scheduler.Record], [Recording.Spans], [Recording.WriteDOT],
//     [Recording.WriteTrace].
package jobs
