package savefile

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

// frames reads checked frames, and never a byte past the one asked for.
type frames struct {
	r           io.Reader
	sum         uint32
	start, read int64 // offsets of the current frame, and of the next byte
	buf         []byte
	rows        []row // scratch space
	broken      bool  // next has failed
}

// damaged describes a fault in the current frame.
func (f *frames) damaged(format string, args ...any) error {
	return fmt.Errorf("%w at byte %d: %s", ErrCorrupt, f.start, fmt.Sprintf(format, args...))
}

// fill appends n bytes to buf, or as many as there are.
func (f *frames) fill(n int) error {
	have := len(f.buf)
	f.buf = slices.Grow(f.buf, n)
	got, err := io.ReadFull(f.r, f.buf[have:have+n])
	f.buf, f.read = f.buf[:have+got], f.read+int64(got)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: cut short after %d bytes: %w", ErrCorrupt, f.read, io.ErrUnexpectedEOF)
	}
	return err
}

// verify checks the sum at the end of buf, and returns what it covers.
func (f *frames) verify() ([]byte, error) {
	body := f.buf[:len(f.buf)-sumSize]
	if f.sum = crc32.Update(f.sum, castagnoli, body); f.sum != order.Uint32(f.buf[len(body):]) {
		return nil, f.damaged("wrong checksum")
	}
	return body, nil
}

// preamble reads the part that every version shares.
func (f *frames) preamble(magic string) error {
	err := f.fill(len(magic) + 4 + sumSize)
	if !bytes.HasPrefix([]byte(magic), f.buf[:min(len(f.buf), len(magic))]) {
		return fmt.Errorf("%w, or not a Vicinity save at all: it starts with %q", ErrCorrupt, f.buf)
	}
	if err != nil {
		return err
	}
	body, err := f.verify()
	if err != nil {
		return err
	}
	switch v := order.Uint32(body[len(magic):]); {
	case v > version:
		return fmt.Errorf("%w: it has format %d, and this build reads up to %d", ErrVersion, v, version)
	case v == 0:
		return f.damaged("there is no format 0")
	}
	return nil
}

// next returns a frame, whose payload is good until the next call.
func (f *frames) next() (kind byte, payload []byte, err error) {
	f.start, f.buf, f.broken = f.read, f.buf[:0], true
	if err := f.fill(frameHead); err != nil {
		return 0, nil, err
	}
	size := order.Uint32(f.buf[1:])
	if size > maxPayload {
		return 0, nil, f.damaged("a frame claims %d bytes, and may have %d", size, maxPayload)
	}
	if err := f.fill(int(size) + sumSize); err != nil {
		return 0, nil, err
	}
	body, err := f.verify()
	if err != nil {
		return 0, nil, err
	}
	f.broken = false
	return body[0], body[frameHead:], nil
}
