// Package packed is the tree behind quadtree and zones.
//
// An entry's exact box lives in a slot, which it keeps for life. Slots are
// handed out in the order of first writing, so a program that writes in the
// same order each tick streams through them.
//
// Space is cut at medians into cells, up to sixteen to a node: two quadtree
// levels. At the bottom, a cell's entries share a page of sixteen leaves of
// sixteen lanes. A lane holds a float32 copy of the box, relative to the
// page's own origin, so that neither a far outlier nor a far world costs
// precision. Cells only route arrivals; queries follow the true bounds.
//
// A [Tree] has one writer. It publishes immutable [View]s, and makes the next
// version by bringing an unpinned old one up to date with what it missed.
//
//	writing one entry   edit.go, leg.go
//	writing in bulk     chunk.go, lookup.go, resolve.go, apply.go, fold.go, birth.go, load.go
//	small commits       delta.go
//	updating pages      notice.go, settle.go, pass.go, refresh.go, arrive.go, seat.go
//	keeping pages tight wear.go, long.go, tidy.go, deal.go, pack.go
//	keeping the shape   balance.go, regrow.go, spread.go, partition.go, graft.go
//	versions            version.go, history.go, fork.go, table.go, diff.go
//	queries             view.go, scan.go, rank.go, guess.go, pairs.go, sweep.go, visit.go
package packed
