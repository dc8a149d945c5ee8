// Package stage holds writes from any goroutine until a fence takes them,
// without a lock.
//
// One clock, shared by an index's layers, orders everything:
//
//  1. A batch advances the clock, takes the new time, and then links itself
//     onto its layer's list.
//  2. A single write reads the clock, and then claims and fills an element in the
//     ring that its ID hashes to. It ranks after the batch of that time, and by
//     element among single writes.
//  3. A fence advances the clock and takes every finished write of an earlier
//     time. It leaves the rest, and waits for none.
//
// If write A finished before write B began, A ranks first. And if a fence takes
// B it takes A too: B read the clock before the fence advanced it, so A had
// finished before the fence looked. A writer stopped halfway has not finished,
// and a later fence takes its write.
//
// A queue starts with one shard, and a writer that finds a large ring full swaps in
// a wider set. If A finished before B began, B loaded the same set or a later one,
// and a fence lists the writes of earlier sets first. So A still ranks first.
package stage
