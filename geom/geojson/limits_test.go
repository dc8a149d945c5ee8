package geojson

import (
	"errors"
	"strings"
	"testing"
)

// The test passes small limits, as reaching the real ones takes a gigabyte.
func TestLimitsOfSize(t *testing.T) {
	const text = `{"type":"Point","name":"[{\"[","coordinates":[1,2]}`
	for _, c := range []struct {
		bytes, values int
		want          error
	}{{len(text), 2, nil}, {len(text) - 1, 2, ErrTooLarge}, {len(text), 1, ErrTooLarge}} {
		if _, err := readText(strings.NewReader(text), c.bytes, c.values); !errors.Is(err, c.want) {
			t.Errorf("within %d bytes and %d values: %v, want %v", c.bytes, c.values, err, c.want)
		}
	}
	long := strings.NewReader(strings.Repeat(" ", 1<<16))
	if _, err := readText(long, 9, 9); !errors.Is(err, ErrTooLarge) || long.Len() == 0 {
		t.Errorf("%v, with %d bytes left unread", err, long.Len())
	}
}
