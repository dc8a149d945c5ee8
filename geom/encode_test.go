package geom_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

func encodable(t testing.TB) (map[string]geom.Shape, *geom.Registry) {
	t.Helper()
	var registry geom.Registry
	if err := registry.Register("half", decodeHalfSpace); err != nil {
		t.Fatal(err)
	}
	shapes := samples()
	shapes["custom"] = geom.Custom(halfSpace{1}).Translate(v2(2, 0))
	shapes["geopolygon"], shapes["geocorridor"] = geom.GeoPolygon(ring(177, -20, -178, -20, -178, -15)), geom.GeoCorridor(50, ring(179, 0, -179, 1))
	return shapes, &registry
}

func TestEncodingRoundTrips(t *testing.T) {
	for _, kind := range allKinds {
		for seed := range scaled(200) {
			s, _ := newGen(seed).shape(t, kind)
			data := encode(t, s)
			got, n, err := geom.DecodeShape(append(data, "more"...), nil)
			if err != nil || n != len(data) || !got.Equal(s) || !bytes.Equal(encode(t, got), data) {
				t.Fatalf("%s, seed %d: read %d of %d bytes, %v", kind, seed, n, len(data), err)
			}
		}
	}
}

// Saved worlds hold these bytes: new kinds get a new file, and none may change.
func TestVersion1StaysReadable(t *testing.T) {
	var lines []byte
	for _, name := range []string{"shapes_v1.txt", "shapes_v1_more.txt"} {
		file, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, file...)
	}
	shapes, registry := encodable(t)
	for line := range strings.Lines(string(lines)) {
		name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		data, err := hex.DecodeString(digits)
		if err != nil {
			t.Fatal(err)
		}
		if got, _, err := geom.DecodeShape(data, registry); err != nil || !got.Equal(shapes[name]) || !bytes.Equal(encode(t, got), data) {
			t.Errorf("%s has changed (%v)", name, err)
		}
		delete(shapes, name)
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		t.Errorf("the files lack: %s %x", name, encode(t, shapes[name]))
	}
}

// The digest must hold on processors that fuse multiplication and addition,
// such as arm64 and GOAMD64=v3, as on those that do not.
func TestEveryProcessorBuildsTheSameShapes(t *testing.T) {
	for want, kinds := range map[string]string{
		"e95d4a749295bd3a": "box area circle sphere rect trapezoid polygon cuboid frustum sector cylinder geo",
		"5bb9bb3d6d18ea0c": "capsule stadium slot",
		"bdba6e7dc1f96fbe": "geopolygon geocorridor",
	} {
		digest := sha256.New()
		for kind := range strings.FieldsSeq(kinds) {
			for seed := range 100 {
				s, _ := newGen(seed).shape(t, kind)
				digest.Write(encode(t, s))
			}
		}
		if got := hex.EncodeToString(digest.Sum(nil)[:8]); got != want {
			t.Errorf("the digest of %s is %s", kinds, got)
		}
	}
}

// checkDecode requires a refusal, or a shape that works and encodes to data.
func checkDecode(t *testing.T, data []byte, registry *geom.Registry) {
	s, n, err := geom.DecodeShape(data, registry)
	if err != nil {
		if !errors.Is(err, geom.ErrInvalid) || s.Err() == nil {
			t.Fatalf("%x: refused with %v", data, err)
		}
		return
	}
	if !bytes.Equal(encode(t, s), data[:n]) || !s.Equal(s) || len(s.Outline(geom.XY)) == 0 {
		t.Fatalf("%x: accepted but changed", data)
	}
	b := box(7, 8, 1, 9, 9, 2)
	if !s.Overlaps(everything) || s.Overlaps(b) && !s.Bounds().Overlaps(b) || s.Covers(b) && !s.Near(b, 0) ||
		s.Near(b, 3) && !s.Near(b, 4) || s.Crosses(b, at(-9, 0, 0)) != s.Crosses(at(-9, 0, 0), b) {
		t.Fatalf("%x: accepted but inconsistent", data)
	}
}

func TestDamagedEncodings(t *testing.T) {
	shapes, registry := encodable(t)
	for name, s := range shapes {
		data := encode(t, s)
		for i := range data {
			if _, _, err := geom.DecodeShape(data[:i], registry); err == nil || !strings.Contains(err.Error(), "cut short") {
				t.Fatalf("%s cut to %d bytes: %v", name, i, err)
			}
			for _, flip := range []byte{0x01, 0x80} {
				damaged := bytes.Clone(data)
				damaged[i] ^= flip
				checkDecode(t, damaged, registry)
			}
		}
	}
}

func TestDecodeRefusals(t *testing.T) {
	shapes, registry := encodable(t)
	custom := encode(t, shapes["custom"])
	if _, _, err := geom.DecodeShape(custom, nil); err == nil || !strings.Contains(err.Error(), `"half" is not registered`) {
		t.Errorf("with no registry: %v", err)
	}
	custom[len(custom)-12] = 7
	if _, _, err := geom.DecodeShape(custom, registry); !errors.Is(err, errSize) {
		t.Errorf("with a bad payload: %v", err)
	}
	if _, _, err := geom.DecodeShape([]byte{2, 1, 0}, nil); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("with a newer version: %v", err)
	}
	if registry.Register("half", decodeHalfSpace) == nil || registry.Register("", decodeHalfSpace) == nil || registry.Register("x", nil) == nil {
		t.Error("a bad registration is accepted")
	}
	for _, count := range []int{43, 48} { // of rings, of vertices
		forged := encode(t, shapes["polygon"])
		copy(forged[count:], []byte{0xff, 0xff, 0xff, 0xff})
		if _, _, err := geom.DecodeShape(forged, nil); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("with a forged count: %v", err)
		}
	}
}

func FuzzDecodeShape(f *testing.F) {
	shapes, registry := encodable(f)
	for _, s := range shapes {
		f.Add(encode(f, s))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkDecode(t, data, registry) })
}
