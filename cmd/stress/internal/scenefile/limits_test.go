package scenefile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"
)

// These tests pass small limits, as reaching the real ones takes a gigabyte.

func TestSizeLimitOfPipesAndGzip(t *testing.T) {
	const limit = 1 << 16
	for _, size := range []int{limit, limit + 1, 64 * limit} {
		text := bytes.Repeat([]byte("a"), size)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		for range 1 + size/(64*limit) { // joined, so that there is a part to leave unread
			if _, err := w.Write(text); err != nil || w.Close() != nil {
				t.Fatal(err)
			}
			w.Reset(&packed)
		}
		for cause, in := range map[string]*bytes.Buffer{"the file is larger": bytes.NewBuffer(text), "unpacked": &packed} {
			got, err := readText(in, 0, limit, nil, new(warnings))
			switch {
			case size == limit && (err != nil || got != string(text)):
				t.Errorf("at the limit: %d bytes, %v", len(got), err)
			case size > limit && (!errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), cause)):
				t.Errorf("%d bytes: %v, want %q", size, err, cause)
			case size > limit+1 && in.Len() == 0:
				t.Errorf("%q: all was read before the refusal", cause)
			}
		}
	}
}

func TestLimitOfGPXTags(t *testing.T) {
	s := source{text: `<gpx><wpt lon="1" lat="2"/></gpx>`}
	if _, err := s.gpxPaths(3); err != nil {
		t.Error(err)
	}
	if _, err := s.gpxPaths(2); !errors.Is(err, ErrLimit) {
		t.Errorf("past the limit: %v", err)
	}
}
