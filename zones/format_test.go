package zones_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// goldenV1 was written by format 1's first build. It must never be regenerated.
const goldenV1 = "testdata/save_v1.bin"

// forge builds a save from the documented layout alone, with right checksums.
func forge(version uint32, frames ...[]byte) []byte {
	var file []byte
	var sum uint32
	for _, part := range append([][]byte{binary.LittleEndian.AppendUint32([]byte("\x89VICIN\r\n"), version)}, frames...) {
		sum = crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), part)
		file = binary.LittleEndian.AppendUint32(append(file, part...), sum)
	}
	return file
}

func frameOf(kind byte, fields ...[]byte) []byte {
	payload := slices.Concat(fields...)
	return append(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(payload))), payload...)
}

func u64le(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }

func rowOf(id uint64, coordinates ...float64) []byte {
	row := u64le(id)
	for _, c := range coordinates {
		row = append(row, u64le(math.Float64bits(c))...)
	}
	return row
}

func layerField(flags byte, margin float64, name string) []byte {
	return slices.Concat([]byte{flags}, u64le(math.Float64bits(margin)), []byte{byte(len(name))}, []byte(name))
}

func worldFrame(more ...[]byte) []byte {
	return frameOf('W', u64le(9), []byte{byte(1 + len(more))}, layerField(0, 0, "default"), slices.Concat(more...))
}

// framesOf splits what follows the preamble, leaving out the checksums.
func framesOf(data []byte) (frames [][]byte) {
	for data = data[min(16, len(data)):]; len(data) >= 9; {
		n := 5 + int(min(binary.LittleEndian.Uint32(data[1:]), uint32(len(data)-9)))
		frames, data = append(frames, data[:n]), data[n+4:]
	}
	return frames
}

// refuser returns a function that loads a bad save into a running index, checks
// that nothing changed, and returns the error.
func refuser(t *testing.T) func([]byte) error {
	x, _ := blankIndex(t)
	putTiles(t, x, 7, 3, 0)
	succeed(t, x.Put(99, tile(99)))
	want, note := worldIn(t, x), "mine"
	return func(data []byte) error {
		t.Helper()
		_, err := x.Load(bytes.NewReader(data), textSection("note", &note))
		if s := x.Stats(); s.Tick != 7 || s.Staged != 1 || len(s.Layers) != 1 || note != "mine" {
			t.Fatalf("after the error %v: %+v, note %q", err, s, note)
		}
		wantWorld(t, x, want)
		return err
	}
}

func TestFormatOneStillLoads(t *testing.T) {
	x, _ := blankIndex(t)
	note, empty := "", "not yet"
	tick, err := x.LoadFile(goldenV1, textSection("note", &note), textSection("empty", &empty))
	if err != nil || tick != 42 || note != "hello" || empty != "" {
		t.Fatalf("tick %d, sections %q and %q, error %v", tick, note, empty, err)
	}
	_, want := smallSave(t)
	wantWorld(t, x, want)
	for i, o := range []zones.LayerOptions{{Name: "default"}, {Name: "walls", Static: true, Margin: 0.25}, {Name: "live", Mode: zones.Versioned}} {
		if got := x.Layers()[i].Options(); got != o {
			t.Errorf("layer %d is %+v, want %+v", i, got, o)
		}
	}
}

func TestFormatIsAsDocumented(t *testing.T) {
	x, _ := blankIndex(t)
	box := geom.Box{Min: geom.Vec{X: 1, Y: 2, Z: 5}, Max: geom.Vec{X: 3, Y: 4, Z: 6}}
	live, note := layerOn(t, x, zones.LayerOptions{Name: "v", Mode: zones.Versioned, Margin: 2}), "hi"
	succeed(t, x.Add(7, geom.Rect(1, 2, 3, 4)), live.Add(8, box, 6), live.Disable(8), x.Fence(9).Wait(), live.Teleport(8, geom.Rect(0, 0, 1, 1)))
	want := forge(1, worldFrame(layerField(2, 2, "v")),
		frameOf('E', []byte{0, 0}, rowOf(7, 1, 2, 3, 4)),
		frameOf('E', []byte{1, 7}, rowOf(8, 1, 2, 3, 4, 5, 6), u64le(6), []byte{4}),
		frameOf('C', []byte{1, 6}, rowOf(8, 0, 0, 1, 1), u64le(6), []byte{4 + 2}),
		frameOf('S', u64le(2), []byte("note")), frameOf('D', []byte("hi")), frameOf('Z'))
	if got := bytesOf(t, x, textSection("note", &note)); !bytes.Equal(got, want) {
		t.Errorf("saved\n%x, want\n%x", got, want)
	}
}

func TestLoadRefusesEveryTruncation(t *testing.T) {
	data, _ := smallSave(t)
	refuse := refuser(t)
	for n := range data {
		if err := refuse(data[:n]); !errors.Is(err, zones.ErrCorrupt) || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("the first %d bytes: %v", n, err)
		}
	}
}

func TestLoadRefusesEveryFlippedBit(t *testing.T) {
	data, _ := smallSave(t)
	refuse := refuser(t)
	for bit := range 8 * len(data) {
		data[bit/8] ^= 1 << (bit % 8)
		if err := refuse(data); !errors.Is(err, zones.ErrCorrupt) {
			t.Fatalf("bit %d: %v", bit, err)
		}
		data[bit/8] ^= 1 << (bit % 8)
	}
}

func TestLoadRefusesALostOrRepeatedFrame(t *testing.T) {
	data, _ := smallSave(t)
	refuse, at := refuser(t), 16
	for _, frame := range framesOf(data) {
		end := at + len(frame) + 4
		if err := refuse(slices.Concat(data[:at], data[end:])); !errors.Is(err, zones.ErrCorrupt) {
			t.Errorf("without frame %q: %v", frame[0], err)
		}
		if end == len(data) {
			break
		}
		if err := refuse(slices.Concat(data[:end], data[at:])); !errors.Is(err, zones.ErrCorrupt) {
			t.Errorf("with frame %q twice: %v", frame[0], err)
		}
		at = end
	}
}

func TestLoadRefusesForgeriesCheaply(t *testing.T) {
	world, end, flat, stated := worldFrame(), frameOf('Z'), []byte{0, 0}, []byte{0, 4}
	note, unit := frameOf('S', u64le(0), []byte("note")), rowOf(1, 0, 0, 1, 1)
	with := func(frames ...[]byte) []byte {
		return forge(1, slices.Concat([][]byte{world, note}, frames, [][]byte{end})...)
	}
	refuse := refuser(t)
	for _, c := range []struct {
		data []byte
		want error
		says string
	}{
		{[]byte("id,x,y\n"), zones.ErrCorrupt, "not a Vicinity save"},
		{forge(2), zones.ErrVersion, "format 2"},
		{forge(0, world, note, end), zones.ErrCorrupt, "format 0"},
		{with([]byte{'E', 0xff, 0xff, 0xff, 0xff}), zones.ErrCorrupt, "claims 4294967295 bytes"},
		{with([]byte{'E', 0, 0, 4, 0}), zones.ErrCorrupt, "cut short"},
		{with(frameOf('S', u64le(1<<63), []byte("big"))), zones.ErrTooLarge, `"big"`},
		{forge(1, world, frameOf('S', u64le(1<<30), []byte("note")), frameOf('D', []byte("x")), end), zones.ErrCorrupt, "length"},
		{with(frameOf('S', u64le(1), []byte("n")), frameOf('D', []byte("xy"))), zones.ErrCorrupt, "length"},
		{with(note), zones.ErrCorrupt, "two sections"},
		{forge(1, frameOf('W', u64le(0), []byte{64})), zones.ErrTooLarge, "64 layers"},
		{forge(1, frameOf('W', u64le(0), []byte{0}), note, end), zones.ErrCorrupt, "no layers"},
		{forge(1, worldFrame(layerField(0, 0, "default")), note, end), zones.ErrCorrupt, "two layers"},
		{forge(1, worldFrame(layerField(4, 0, "a")), note, end), zones.ErrCorrupt, "layer 1"},
		{forge(1, worldFrame(layerField(0, math.NaN(), "a")), note, end), zones.ErrCorrupt, "margin is NaN"},
		{forge(1, note, end), zones.ErrCorrupt, "out of place"},
		{with(world), zones.ErrCorrupt, "out of place"},
		{with(frameOf('?')), zones.ErrCorrupt, "unexpected frame"},
		{with(frameOf('E', []byte{1, 0}, unit)), zones.ErrCorrupt, "malformed rows"},
		{with(frameOf('E', flat, unit[1:])), zones.ErrCorrupt, "malformed rows"},
		{with(frameOf('E', flat, rowOf(1, 0, math.NaN(), 1, 1))), zones.ErrCorrupt, "NaN"},
		{with(frameOf('E', flat, unit, unit)), zones.ErrCorrupt, "already present"},
		{with(frameOf('E', stated, unit, []byte{3})), zones.ErrCorrupt, "state 3"},
		{with(frameOf('C', stated, unit, []byte{8})), zones.ErrCorrupt, "state 8"},
		{with(frameOf('C', stated, unit, []byte{1})), zones.ErrCorrupt, "not found"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := refuse(c.data)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %v with %q", err, c.want, c.says)
		}
		if n := after.TotalAlloc - before.TotalAlloc; n > 1<<20 {
			t.Errorf("%s: allocated %d bytes", c.says, n)
		}
	}
}

// FuzzLoad also tries each input with its checksums put right, or little
// would get past them.
func FuzzLoad(f *testing.F) {
	golden, err := os.ReadFile(goldenV1)
	succeed(f, err)
	f.Add(golden)
	f.Add(forge(1, worldFrame(), frameOf('E', []byte{0, 0}, rowOf(1, -math.MaxFloat64, 0, math.MaxFloat64, 5e-324)), frameOf('Z')))
	_, sched := blankIndex(f)
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, data := range [][]byte{input, forge(1, framesOf(input)...)} {
			x := zones.New(sched)
			tick, err := x.Load(bytes.NewReader(data))
			if err != nil {
				known := []error{zones.ErrCorrupt, zones.ErrVersion, zones.ErrTooLarge, zones.ErrLayer}
				if !slices.ContainsFunc(known, func(e error) bool { return errors.Is(err, e) }) || len(x.Layers()) != 1 {
					t.Fatalf("%d layers after the error %v", len(x.Layers()), err)
				}
				wantWorld(t, x, nil)
				continue
			}
			want, y := worldIn(t, x), zones.New(sched)
			loadInto(t, y, bytesOf(t, x))
			succeed(t, y.Fence(tick).Wait())
			wantWorld(t, y, want)
			snap := y.Snapshot()
			for h, e := range want {
				if hits, err := snap.Append(nil, e.Box.Shape(), zones.Filter{}); !slices.Contains(hits, h) {
					t.Fatalf("%v is not found at its own box: %v", e, err)
				}
			}
			snap.Release()
		}
	})
}
