package trigger

import (
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"
)

// manyReads is how many reads between two writes are worth a cache line for each core.
const manyReads = 1024

// lookupLock is a plain RWMutex until it has many readers. From then on they use
// an RBMutex, and writers take both.
type lookupLock struct {
	spread atomic.Pointer[xsync.RBMutex] // set under plain's read lock, so never while a writer is inside
	plain  sync.RWMutex
	reads  atomic.Int32 // of plain, since the last write
}

// readToken says how a reader holds a lookupLock.
type readToken struct {
	spread *xsync.RBMutex
	token  *xsync.RToken
}

func (l *lookupLock) RLock() readToken {
	if spread := l.spread.Load(); spread != nil {
		return readToken{spread, spread.RLock()}
	}
	if l.plain.RLock(); l.reads.Add(1) == manyReads {
		l.spread.CompareAndSwap(nil, xsync.NewRBMutex())
	}
	return readToken{}
}

func (l *lookupLock) RUnlock(t readToken) {
	if t.spread != nil {
		t.spread.RUnlock(t.token)
	} else {
		l.plain.RUnlock()
	}
}

func (l *lookupLock) Lock() {
	l.plain.Lock()
	if spread := l.spread.Load(); spread != nil {
		spread.Lock()
	} else {
		l.reads.Store(0)
	}
}

func (l *lookupLock) Unlock() {
	if spread := l.spread.Load(); spread != nil {
		spread.Unlock()
	}
	l.plain.Unlock()
}
