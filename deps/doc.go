// Package deps orders jobs by the resources they read and write. A reader waits for
// the last writer; a writer waits for the last writer and every reader since;
// readers run together. These edges only order jobs, so a failure does not spread
// along them.
//
// By task:
//
//   - Guard some data: put a [Resource] beside it.
//   - Schedule a job and say what it touches: [Go], [For], [Access].
//   - Schedule it yourself: get a prerequisite from [Resource.ReadAfter] or
//     [Resource.WriteAfter], then call [Resource.AddReader] or [Resource.AddWriter].
//   - Find access that breaks the protocol: [Resource.SetChecking],
//     [Resource.BeginRead], [Resource.BeginWrite], [ConflictError].
package deps
