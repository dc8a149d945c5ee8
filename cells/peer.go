package cells

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// framesKept covers a peer that is a tick ahead, and messages that overtake.
const framesKept = 4

// peer is what a cell knows of another.
type peer struct {
	account

	epoch    uint64   // of its frames
	frames   []*frame // the latest, by tick
	partial  []*assembly
	silent   bool   // it missed a deadline, and has not been heard since
	logLate  bool   // so did its handovers, and none has come since
	greeted  bool   // it has said hello, and wants the last frame again
	savedSeq uint64 // how far into the log its save goes

	// For the goroutine that writes this cell's records to it.
	work     chan struct{}
	open     bool   // this run's marker has been read back
	lastSeq  uint64 // of the last record to it that has
	appended uint64 // the last serial that this run has written
}

// assembly is a frame that is arriving in parts.
type assembly struct {
	number uint64
	count  int
	size   int
	parts  map[int][]byte
}

func (p *peer) latest() *frame {
	if len(p.frames) == 0 {
		return nil
	}
	return p.frames[len(p.frames)-1]
}

func (p *peer) find(tick uint64) (int, bool) {
	return slices.BinarySearchFunc(p.frames, tick, func(f *frame, t uint64) int { return cmp.Compare(f.tick, t) })
}

func (p *peer) frameOf(tick uint64) *frame {
	if i, ok := p.find(tick); ok {
		return p.frames[i]
	}
	return nil
}

// deliver takes in a message from the transport.
func (c *Cell) deliver(message []byte) {
	m, err := decodePiece(c.world, len(c.peers), message)
	if err == nil && m.from == c.config.Cell {
		err = errors.New("it claims to be from this cell")
	}
	if err != nil {
		c.report(fmt.Errorf("%w: %w", ErrMessage, err))
		return
	}
	parts := [][]byte{m.data}
	if m.count > 1 {
		c.mu.Lock()
		parts, err = c.peers[m.from].assemble(m)
		c.mu.Unlock()
	}
	if len(parts) > 1 {
		m.data = slices.Concat(parts...)
	}
	var f *frame
	if parts != nil {
		f, err = decodeFrame(len(c.peers), m.data)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.fault(badMessage(m.from, err))
	} else if f != nil {
		c.peers[m.from].accept(m.epoch, f)
		signal(c.wake)
	}
}

// assemble returns the parts of m's frame once it has them all.
func (p *peer) assemble(m piece) ([][]byte, error) {
	number := m.epoch<<40 ^ m.number // tells apart the few frames in flight
	i := slices.IndexFunc(p.partial, func(a *assembly) bool { return a.number == number })
	if i < 0 {
		if len(p.partial) == framesKept {
			p.partial = slices.Delete(p.partial, 0, 1)
		}
		i, p.partial = len(p.partial), append(p.partial, &assembly{number: number, count: m.count, parts: map[int][]byte{}})
	}
	a := p.partial[i]
	if a.count != m.count || len(m.data) > maxFrame-a.size {
		return nil, errors.New("a part does not fit its frame")
	}
	if a.parts[m.index] == nil {
		a.parts[m.index], a.size = m.data, a.size+len(m.data)
	}
	if len(a.parts) < a.count {
		return nil, nil
	}
	p.partial = slices.Delete(p.partial, i, i+1)
	parts := make([][]byte, a.count)
	for index, data := range a.parts {
		parts[index] = data
	}
	return parts, nil
}

func (p *peer) accept(epoch uint64, f *frame) {
	if epoch < p.epoch {
		return
	}
	if epoch > p.epoch {
		p.epoch, p.frames = epoch, nil
	}
	p.greeted = p.greeted || f.hello
	i, repeated := p.find(f.tick)
	if repeated {
		return
	}
	if i == len(p.frames) && !f.hello {
		p.silent = false
	}
	if p.frames = slices.Insert(p.frames, i, f); len(p.frames) > framesKept {
		p.frames = slices.Delete(p.frames, 0, 1)
	}
	if f.saved > p.savedSeq {
		p.savedSeq = f.saved
		signal(p.work)
	}
}

// letter is an encoded frame on its way to the transport.
type letter struct {
	to   int
	data []byte
}

// post queues a frame, or drops it if the transport is stuck: no tick waits for that.
func (c *Cell) post(to int, data []byte) {
	if len(data) > maxFrame {
		c.report(fmt.Errorf("%w: dropped %d bytes for cell %d, as a tick may send it %d", ErrTransport, len(data), to, maxFrame))
		return
	}
	select {
	case c.outward <- letter{to, data}:
	default:
		c.report(fmt.Errorf("%w: it is too slow, so a message to cell %d was dropped", ErrTransport, to))
	}
}

// carry sends what is posted, up to and including the last tick before Close.
func (c *Cell) carry(epoch uint64) {
	for number := uint64(0); ; number++ {
		var l letter
		select {
		case l = <-c.outward:
		case <-c.ctx.Done():
			if len(c.outward) == 0 {
				return
			}
			l = <-c.outward
		}
		if err := c.sendParts(l, piece{from: c.config.Cell, epoch: epoch, number: number}); err != nil {
			if c.report(fmt.Errorf("%w: send to cell %d: %w", ErrTransport, l.to, err)); c.ctx.Err() != nil {
				return
			}
		}
	}
}

func (c *Cell) sendParts(l letter, p piece) (err error) {
	limit, messages, bytes := c.askLimit(), uint64(0), uint64(0)
	p.count = (len(l.data) + limit - 1) / limit
	for p.data = range slices.Chunk(l.data, limit) {
		message := p.encode(c.world)
		if err = c.config.Transport.Send(c.ctx, l.to, message); err != nil {
			break
		}
		p.index, messages, bytes = p.index+1, messages+1, bytes+uint64(len(message))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit, c.stats.Messages, c.stats.Bytes = limit, c.stats.Messages+messages, c.stats.Bytes+bytes
	return err
}

// askLimit returns how much content a message can have.
func (c *Cell) askLimit() int { return max(c.config.Transport.MaxMessage(), 2*overhead) - overhead }
