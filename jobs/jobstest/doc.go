// Package jobstest checks that a [jobs.Executor] can carry a scheduler. Call [Run]
// from a test, best under -race:
//
//	func TestPool(t *testing.T) {
//		jobstest.Run(t, func(t *testing.T) (jobs.Executor, int) {
//			pool := NewPool(4)
//			t.Cleanup(pool.Close)
//			return pool, 4
//		})
//	}
package jobstest
