package cells

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// messenger sends this cell's frames, and keeps those of the others.
type messenger struct {
	*shared
	ledger *ledger
	peers  []peer // by cell
	queue  chan outgoing
	// greeting is this run's hello to each cell, during its first tick and the wait for its second.
	greeting [][]byte
	haloWake chan struct{} // tells a Fence to look again; nil without a halo
}

// outgoing is an encoded frame on its way to the transport.
type outgoing struct {
	to   int
	data []byte
}

// deliver takes in a message from the transport.
func (m *messenger) deliver(message []byte) {
	p, err := decodePart(m.world, len(m.peers), message)
	if err == nil && p.from == m.config.Cell {
		err = errors.New("it claims to be from this cell")
	}
	if err != nil {
		m.report(fmt.Errorf("%w: %w", ErrMessage, err))
		return
	}
	parts := [][]byte{p.data}
	if p.count > 1 {
		m.locked(func() { parts, err = m.peers[p.from].assemble(p) })
	}
	var f *frame
	var copies *haloMessage
	if len(parts) > 1 {
		p.data = slices.Concat(parts...)
	}
	if parts != nil && isHaloMessage(p.data) {
		copies, err = decodeHaloMessage(len(m.peers), p.data)
	} else if parts != nil {
		f, err = decodeFrame(len(m.peers), p.data)
	}
	var greeting []byte
	m.locked(func() {
		switch from := &m.peers[p.from]; {
		case err != nil:
			m.fault(badMessage(p.from, err))
		case copies != nil && p.epoch >= from.epoch:
			from.acceptCopies(copies)
		case f != nil && from.accept(p.epoch, f):
			greeting = m.note(p.from, f)
		}
	})
	if greeting != nil {
		m.post(p.from, greeting)
	}
	signal(m.wake)
	signal(m.haloWake)
}

// note takes in what a new frame says beyond its tick, and returns the hello that it needs
// in reply, if any: this cell may be done waiting, and so not repeat its own. The caller holds mu.
func (m *messenger) note(from int, f *frame) (greeting []byte) {
	if a := &m.ledger.accounts[from]; f.saved > a.savedSeq {
		a.savedSeq = f.saved
		signal(m.ledger.trimWork)
	}
	if f.load != nil {
		m.loads[from] = *f.load
	}
	if f.hello && m.greeting != nil {
		return m.greeting[from]
	}
	return nil
}

// post queues a frame, or drops it if the transport is stuck: no tick waits for that.
func (m *messenger) post(to int, data []byte) {
	if len(data) > maxFrame {
		m.report(fmt.Errorf("%w: dropped %d bytes for cell %d, as a tick may send it %d", ErrTransport, len(data), to, maxFrame))
		return
	}
	select {
	case m.queue <- outgoing{to, data}:
	default:
		m.report(fmt.Errorf("%w: it is too slow, so a message to cell %d was dropped", ErrTransport, to))
	}
}

// sendQueued sends what is posted, up to and including the last tick before Close.
func (m *messenger) sendQueued(epoch uint64) {
	for number := uint64(0); ; number++ {
		var o outgoing
		select {
		case o = <-m.queue:
		case <-m.ctx.Done():
			if len(m.queue) == 0 {
				return
			}
			o = <-m.queue
		}
		if err := m.sendParts(o, part{from: m.config.Cell, epoch: epoch, number: number}); err != nil {
			if m.report(fmt.Errorf("%w: send to cell %d: %w", ErrTransport, o.to, err)); m.ctx.Err() != nil {
				return
			}
		}
	}
}

func (m *messenger) sendParts(o outgoing, p part) (err error) {
	limit, messages, bytes := m.contentLimit(), uint64(0), uint64(0)
	p.count = (len(o.data) + limit - 1) / limit
	for p.data = range slices.Chunk(o.data, limit) {
		message := p.encode(m.world)
		if err = m.config.Transport.Send(m.ctx, o.to, message); err != nil {
			break
		}
		p.index, messages, bytes = p.index+1, messages+1, bytes+uint64(len(message))
	}
	m.locked(func() {
		m.limit, m.stats.Messages, m.stats.Bytes = limit, m.stats.Messages+messages, m.stats.Bytes+bytes
	})
	return err
}

// contentLimit returns how much content a message can have.
func (m *messenger) contentLimit() int {
	return max(m.config.Transport.MaxMessage(), 2*overhead) - overhead
}

// framesKept covers a peer that is a tick ahead, and messages that overtake.
const framesKept = 4

// peer is the frames that have come from another cell.
type peer struct {
	epoch      uint64         // of its frames
	frames     []*frame       // the latest, by tick
	copies     []*haloMessage // the latest, as they came
	assembling []*assembly
	silent     bool // it missed a deadline, and has not been heard since
	saidHello  bool // it has said hello, and wants the last frame again
}

// assembly is a frame that is arriving in parts.
type assembly struct {
	number      uint64
	count, size int
	parts       map[int][]byte
}

func (p *peer) latest() *frame {
	if len(p.frames) == 0 {
		return nil
	}
	return p.frames[len(p.frames)-1]
}

func (p *peer) frameOf(tick uint64) *frame {
	if i := slices.IndexFunc(p.frames, func(f *frame) bool { return f.tick == tick }); i >= 0 {
		return p.frames[i]
	}
	return nil
}

func (p *peer) acceptCopies(m *haloMessage) {
	if p.copiesOf(m.tick) == nil {
		p.copies = append(p.copies[max(0, len(p.copies)+1-framesKept):], m)
	}
}

func (p *peer) copiesOf(tick uint64) *haloMessage {
	if i := slices.IndexFunc(p.copies, func(m *haloMessage) bool { return m.tick == tick }); i >= 0 {
		return p.copies[i]
	}
	return nil
}

// assemble returns the parts of m's frame once it has them all.
func (p *peer) assemble(m part) ([][]byte, error) {
	number := m.epoch<<40 ^ m.number // tells apart the few frames in flight
	i := slices.IndexFunc(p.assembling, func(a *assembly) bool { return a.number == number })
	if i < 0 {
		if len(p.assembling) == framesKept {
			p.assembling = slices.Delete(p.assembling, 0, 1)
		}
		i, p.assembling = len(p.assembling), append(p.assembling, &assembly{number: number, count: m.count, parts: map[int][]byte{}})
	}
	a := p.assembling[i]
	if a.count != m.count || len(m.data) > maxFrame-a.size {
		return nil, errors.New("a part does not fit its frame")
	}
	if a.parts[m.index] == nil {
		a.parts[m.index], a.size = m.data, a.size+len(m.data)
	}
	if len(a.parts) < a.count {
		return nil, nil
	}
	p.assembling = slices.Delete(p.assembling, i, i+1)
	parts := make([][]byte, a.count)
	for index, data := range a.parts {
		parts[index] = data
	}
	return parts, nil
}

// accept keeps a frame, and reports whether it is news.
func (p *peer) accept(epoch uint64, f *frame) bool {
	if epoch < p.epoch {
		return false
	}
	if epoch > p.epoch {
		p.epoch, p.frames, p.copies = epoch, nil, nil
	}
	p.saidHello = p.saidHello || f.hello
	i, repeated := slices.BinarySearchFunc(p.frames, f, func(a, b *frame) int { return cmp.Compare(a.tick, b.tick) })
	if repeated {
		return false
	}
	p.silent = p.silent && (i < len(p.frames) || f.hello)
	if p.frames = slices.Insert(p.frames, i, f); len(p.frames) > framesKept {
		p.frames = slices.Delete(p.frames, 0, 1)
	}
	return true
}
