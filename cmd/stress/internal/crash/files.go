package crash

import (
	"strings"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/journal"
)

// killer stands between a journal and its real directory, and ends the process in one
// of the calls.
type killer struct {
	journal.Files
	orders *orders
	die    func()

	open             atomic.Bool // the journal is
	calls, logWrites atomic.Int64
	spared           atomic.Bool // until a commit that was left out has been reported
}

// omitting reports whether every write to the log is left out from now on.
func (k *killer) omitting() bool {
	return k.orders.OmitAfter != 0 && k.logWrites.Load() >= int64(k.orders.OmitAfter)
}

// due counts a call on a file, or with no name on the directory.
func (k *killer) due(name string) bool {
	now := inCheckpoint
	if !k.open.Load() {
		now = inRecovery
	} else if strings.HasSuffix(name, ".log") {
		now = inCommit
	}
	return now == k.orders.Moment && !k.spared.Load() && k.calls.Add(1) == int64(k.orders.Calls)
}

func (k *killer) before(name string) {
	if k.due(name) {
		k.die()
	}
}

func (k *killer) Open(name string, flag int) (journal.File, error) {
	k.before("")
	f, err := k.Files.Open(name, flag)
	if err != nil {
		return nil, err
	}
	return &killerFile{f, k, name}, nil
}

func (k *killer) Rename(from, to string) error {
	k.before("")
	return k.Files.Rename(from, to)
}

func (k *killer) Remove(name string) error {
	k.before("")
	return k.Files.Remove(name)
}

func (k *killer) Sync() error {
	k.before("")
	return k.Files.Sync()
}

type killerFile struct {
	journal.File
	*killer
	name string
}

func (f *killerFile) Write(p []byte) (int, error) {
	if omit := int64(f.orders.OmitAfter); omit != 0 && strings.HasSuffix(f.name, ".log") && f.logWrites.Add(1) > omit {
		f.before(f.name)
		return len(p), nil
	}
	if f.due(f.name) {
		_, _ = f.File.Write(p[:len(p)/2]) // whatever gets there is torn
		f.die()
	}
	return f.File.Write(p)
}

func (f *killerFile) Sync() error {
	f.before(f.name)
	return f.File.Sync()
}
