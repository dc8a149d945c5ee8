package jobs

// If every waiter walked all its blocked prerequisites, a queue of n awaited jobs
// would cost n² listeners. So a waiter stops at a node that another has walked, and
// follows that one, when the other cannot be kept from it by unrelated work:
//
//  1. A waiter leads a node if all else that it has visited depends on that node and
//     its stack is empty. It leads its root, for one. None of the rest can become
//     ready first, so until the node finishes the waiter runs only that node and its
//     prerequisites. Anyone who needs the node may follow it there.
//  2. A waiter that follows another at the other's root needs all that the other
//     runs. It may follow it at any node that the other has walked.
//  3. Either way the one followed is only ever busy with a job that the follower
//     might have run itself. If that job waits for the follower, the waits form a cycle.
//  4. The one followed has stacked the node's prerequisites, and follows others only
//     at those or earlier nodes. So following forms no cycle of its own.
//  5. A wait that ends early hands each unfinished node back to its followers. They
//     are added under the lock that guards the epoch, so none is added too late.
//
// A follower does not help, so only waiters beyond the number of workers follow. Or
// a pool whose workers all wait for one result would work on it with one of them.

// follower is a wait that has left a node to another.
type follower struct {
	wait
	at Handle
}

// follow leaves h, which is locked and blocked, to another waiter if one will do.
func (w *waiter) follow(h Handle) bool {
	for i := range h.n.listeners {
		l := &h.n.listeners[i]
		if l.w == nil || l.end || !l.leads && l.wait != w.below {
			continue
		}
		if l.addFollower(follower{w.current(), h}) {
			if w.following = true; l.root {
				w.below = l.wait
			}
			return true
		}
	}
	return false
}

// addFollower adds a follower, unless the wait is over.
func (c wait) addFollower(f follower) bool {
	c.w.mu.Lock()
	defer c.w.mu.Unlock()
	if c.outdated() {
		return false
	}
	c.w.followers = appendCurrent(c.w.followers, f)
	return true
}

// releaseFollowers needs no lock, because the epoch has advanced.
func (w *waiter) releaseFollowers() {
	for _, f := range w.followers {
		if !f.at.Done() {
			f.post(f.at)
		}
	}
	w.followers = emptied(w.followers)
}
