package cluster

import (
	"errors"
	"net"
	"sync"
	"time"
)

// gate makes a cell wait for its orders. It is also the dialer of the cell's
// connection, so that a paused cell neither ticks, reads nor writes. A signal
// would do that too, but not on Windows, and a stopped process would outlive a
// coordinator that crashed.
type gate struct {
	mu      sync.Mutex
	changed sync.Cond
	orders  orders
	conn    net.Conn // the latest
}

func newGate() *gate {
	l := new(gate)
	l.changed.L = &l.mu
	return l
}

func (l *gate) set(o orders) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.orders = o; o.Disconnected && l.conn != nil {
		_ = l.conn.Close() // it may have been closed already
	}
	l.changed.Broadcast()
}

// await returns the orders once they allow a tick, or with 0 anything at all.
func (l *gate) await(tick uint64) orders {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.orders.Paused || l.orders.Until < tick {
		l.changed.Wait()
	}
	return l.orders
}

// Dial implements nats.CustomDialer.
func (l *gate) Dial(network, address string) (net.Conn, error) {
	if l.await(0).Disconnected {
		return nil, errors.New("cut off by --chaos")
	}
	conn, err := net.DialTimeout(network, address, 5*time.Second)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conn = conn
	return gatedConn{conn, l}, nil
}

type gatedConn struct {
	net.Conn
	gate *gate
}

func (c gatedConn) Read(p []byte) (int, error) {
	defer c.gate.await(0)
	return c.Conn.Read(p)
}

func (c gatedConn) Write(p []byte) (int, error) {
	c.gate.await(0)
	return c.Conn.Write(p)
}
