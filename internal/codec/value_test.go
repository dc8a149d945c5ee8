package codec_test

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/vicinity/vicinity/internal/codec"
)

type item struct {
	Name  string
	Count int8
}

type everything struct {
	On    bool
	Least int64
	Most  uint64
	Small uint8
	Half  float32
	Far   float64
	Blob  []byte
	Items []item
	Pair  [2]uint16
	When  time.Time
	None  struct{}
}

var sample = everything{
	true, math.MinInt64, math.MaxUint64, 200, 0.5, math.Inf(-1), []byte{1, 2},
	[]item{{"sword", -3}, {}}, [2]uint16{7, 65535}, time.Unix(1e9, 5).UTC(), struct{}{},
}

func encoded(t testing.TB) (*codec.Value[everything], []byte) {
	c, err := codec.For[everything]()
	if err != nil {
		t.Fatal(err)
	}
	var w codec.Writer
	if c.Encode(&w, &sample); w.Err != nil {
		t.Fatal(w.Err)
	}
	return c, w.Data
}

func TestRoundTrip(t *testing.T) {
	c, data := encoded(t)
	var got everything
	for n := range data {
		if c.Decode(data[:n], &got) == nil {
			t.Errorf("%d of %d bytes were accepted", n, len(data))
		}
	}
	err := c.Decode(data, &got)
	if clear(data); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("%+v, %v", got, err)
	}
}

type tree struct{ Children []tree }

func refused[T any](t *testing.T) {
	if _, err := codec.For[T](); err == nil {
		t.Errorf("%v was accepted", reflect.TypeFor[T]())
	}
}

func TestRefusesWhatItWouldLose(t *testing.T) {
	refused[struct{ hidden int }](t)
	refused[[]*int](t)
	refused[map[int]int](t)
	refused[error](t)
	refused[tree](t)
	refused[[]struct{}](t)
}

func FuzzDecode(f *testing.F) {
	c, data := encoded(f)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		var v, again everything
		if c.Decode(data, &v) != nil {
			return
		}
		var w codec.Writer
		if c.Encode(&w, &v); w.Err == nil && (c.Decode(w.Data, &again) != nil || !reflect.DeepEqual(v.Items, again.Items)) {
			t.Errorf("%+v came back as %+v", v, again)
		}
	})
}
