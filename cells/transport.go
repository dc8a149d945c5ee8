package cells

import "context"

// Transport connects the cells of one world. It carries messages, which may be
// lost, repeated or late, and keeps a log, which must lose nothing. Its methods
// are called from many goroutines, but never from a tick, so they may block
// until their context ends. Nobody changes bytes once they have been passed in
// or out.
type Transport interface {
	// MaxMessage returns the size of the largest message or record, 256 or more.
	MaxMessage() int

	// Listen arranges for deliver to get the messages sent to a cell from now
	// until ctx ends. deliver is safe for concurrent use.
	Listen(ctx context.Context, cell int, deliver func(message []byte)) error
	// Send tries once to deliver a message.
	Send(ctx context.Context, to int, message []byte) error

	// Append adds a record to the log, and returns its Seq once it is stored. After
	// an error it may still be added, at any later time, and it may be added twice.
	Append(ctx context.Context, from, to int, data []byte) (seq uint64, err error)
	// Read calls deliver with each record from or to a cell, of a world of n,
	// whose Seq is above after: one at a time, in order and without a gap. It
	// goes on with new records until ctx ends or it fails, and returns why.
	Read(ctx context.Context, cell, n int, after uint64, deliver func(Record)) error
	// Trim lets the log forget the records from one cell to another up to a Seq.
	Trim(ctx context.Context, from, to int, through uint64) error
}

// Record is an item in a [Transport]'s log.
type Record struct {
	Seq      uint64 // its place in the one order that all cells see, from 1
	From, To int
	Data     []byte
}
