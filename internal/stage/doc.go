// Package stage holds writes from any goroutine until a fence takes them,
// without a lock.
//
// One clock, shared by an index's layers, orders everything:
//
//  1. A batch advances the clock, takes the new time, and then links itself
//     onto one of its layer's lists.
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
//
// A queue also starts with one list of batches. A fence that takes many adds more, once,
// and from then on a batch's time chooses among those. Every fence empties all of them,
// the first included, and orders by time. So it does not matter which a batch chose.
//
// The lists' weights count against the limit. While none is past its light weight, all
// together hold at most half of it, so a batch may fill the other half without reading
// them. A commit that takes a list past that sets a flag before it links itself, and only
// a fence clears the flag. A commit stopped in between hides one batch's weight.
//
// The clock is the one cache line that every commit writes. Some such line is the price of
// the order: a commit has to learn of all that finished before it, on whichever core.
package stage
