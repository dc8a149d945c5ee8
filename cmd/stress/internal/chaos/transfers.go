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
	accounts        = 300 // more than a page holds
	transferWriters = 3
	firstBalance    = 1 << 40
)

// transfers is a Versioned layer of accounts, between which goroutines move money. A
// commit that shows in part changes the total, and one that is lost, or made in
// spite of a conflict, leaves a balance other than the writers recorded.
type transfers struct {
	numbered
	index              *zones.Index
	shares             [transferWriters][accounts]uint64 // each writer's own; they add up to the balances
	commits, conflicts atomic.Int64
}

func newTransfers(index *zones.Index, s positions) (_ *transfers, err error) {
	b := &transfers{index: index}
	for id := range accounts {
		b.shares[0][id] = firstBalance
	}
	b.numbered, err = newNumbered(index, zones.LayerOptions{Name: "chaos accounts", Mode: zones.Versioned}, s, accounts, func(uint64) uint64 { return firstBalance })
	return b, err
}

// start has the writers work for as long as busy says, within a limit.
func (b *transfers) start(c *group, rng *rand.Rand, busy func() bool) {
	for t := range transferWriters {
		rng := fork(rng)
		c.do("Versioned commit", func() error {
			for n := 0; n < 4 || n < 32 && busy(); n++ {
				if err := b.transfer(&b.shares[t], rng, n%8 == 0); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func (b *transfers) transfer(share *[accounts]uint64, rng *rand.Rand, checkTotal bool) error {
	// A few accounts pay for everything, so that the writers collide.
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
		if err := batch.Update(id, b.positions.box(balance), balance); err != nil {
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
		share[from] -= amount
		share[to] += amount
	}
	if !checkTotal {
		return nil
	}
	_, err := b.balances(snap)
	return err
}

// balances returns the balances, and checks what holds in any snapshot.
func (b *transfers) balances(snap zones.Snapshot) (balances [accounts]uint64, err error) {
	var total uint64
	for id := range balances {
		if balances[id], err = b.read(snap, uint64(id)); err != nil {
			return balances, err
		}
		total += balances[id]
	}
	if total != accounts*firstBalance {
		err = fmt.Errorf("a snapshot shows part of a Versioned commit: the accounts' total is off by %d", int64(total-accounts*firstBalance))
	}
	return balances, err
}

// check compares the layer with the shares, while no writer works.
func (b *transfers) check(snap zones.Snapshot) error {
	balances, err := b.balances(snap)
	if err != nil {
		return err
	}
	for id, got := range balances {
		var want uint64
		for t := range b.shares {
			want += b.shares[t][id]
		}
		if got != want {
			return fmt.Errorf("account %d holds %d, and the Versioned commits that succeeded make it %d", id, got, want)
		}
	}
	return nil
}

// rewind restarts the shares from the layer, after a load has undone some commits.
func (b *transfers) rewind(snap zones.Snapshot) (err error) {
	clear(b.shares[:])
	b.shares[0], err = b.balances(snap)
	return err
}
