package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"

	"github.com/vicinity/vicinity/zones"
)

const (
	accounts = 300 // more than a page holds
	tellers  = 3
	deposit  = 1 << 40
)

// bank is a Versioned layer of accounts, between which goroutines move money. A
// commit that shows in part changes the total, and one that is lost, or made in
// spite of a conflict, leaves a balance other than the tellers' books have.
type bank struct {
	marks
	index              *zones.Index
	books              [tellers][accounts]uint64 // each teller's own; they add up to the balances
	commits, conflicts atomic.Int64
}

func newBank(index *zones.Index, s spots) (_ *bank, err error) {
	b := &bank{index: index}
	for id := range accounts {
		b.books[0][id] = deposit
	}
	b.marks, err = newMarks(index, zones.LayerOptions{Name: "chaos accounts", Mode: zones.Versioned}, s, accounts, func(uint64) uint64 { return deposit })
	return b, err
}

// open has the tellers work for as long as busy says, within a limit.
func (b *bank) open(c *group, rng *rand.Rand, busy func() bool) {
	for t := range tellers {
		rng := fork(rng)
		c.do("Versioned commit", func() error {
			for n := 0; n < 4 || n < 32 && busy(); n++ {
				if err := b.transfer(&b.books[t], rng, n%8 == 0); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func (b *bank) transfer(book *[accounts]uint64, rng *rand.Rand, audit bool) error {
	// A few accounts pay for everything, so that the tellers collide.
	from, to, amount := rng.Uint64N(3), 3+rng.Uint64N(accounts-3), 1+rng.Uint64N(1000)
	if rng.IntN(2) == 0 {
		from, to = to, from
	}
	batch := b.layer.Batch()
	defer batch.Discard()
	snap := b.index.Snapshot()
	defer snap.Release()
	for i, id := range [...]uint64{from, to} {
		balance, err := b.read(snap, id)
		if err != nil {
			return err
		}
		balance += [...]uint64{-amount, amount}[i]
		if err := batch.Update(id, b.spots.box(balance), balance); err != nil {
			return err
		}
	}
	runtime.Gosched()
	switch err := batch.Commit(); {
	case errors.Is(err, zones.ErrConflict):
		b.conflicts.Add(1)
	case err != nil:
		return err
	default:
		b.commits.Add(1)
		book[from] -= amount
		book[to] += amount
	}
	if !audit {
		return nil
	}
	_, err := b.audit(snap)
	return err
}

// audit returns the balances, and checks what holds in any snapshot.
func (b *bank) audit(snap zones.Snapshot) (balances [accounts]uint64, err error) {
	var total uint64
	for id := range balances {
		if balances[id], err = b.read(snap, uint64(id)); err != nil {
			return balances, err
		}
		total += balances[id]
	}
	if total != accounts*deposit {
		err = fmt.Errorf("a snapshot shows part of a Versioned commit: the accounts' total is off by %d", int64(total-accounts*deposit))
	}
	return balances, err
}

// reconcile compares the layer with the books, while no teller works.
func (b *bank) reconcile(snap zones.Snapshot) error {
	balances, err := b.audit(snap)
	if err != nil {
		return err
	}
	for id, got := range balances {
		var want uint64
		for t := range b.books {
			want += b.books[t][id]
		}
		if got != want {
			return fmt.Errorf("account %d holds %d, and the Versioned commits that succeeded make it %d", id, got, want)
		}
	}
	return nil
}

// rewind restarts the books from the layer, after a load has undone some commits.
func (b *bank) rewind(snap zones.Snapshot) (err error) {
	clear(b.books[:])
	b.books[0], err = b.audit(snap)
	return err
}
