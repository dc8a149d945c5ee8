package cells

import (
	"reflect"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// FuzzDecoders reaches the decoders directly, far faster than a running world can.
func FuzzDecoders(f *testing.F) {
	seed := frame{tick: 9, reach: 1, lacking: []int{1}, strays: []geom.Box{{}}, questions: [][]byte{{1}}, answers: [][]byte{{}}}
	entry := handedEntry{Entry: zones.Entry{Categories: 3}, components: []byte{0}}
	f.Add(seed.encode())
	f.Add((&part{from: 1, count: 2, data: []byte{1}}).encode(0)[sealSize:])
	f.Add(recordBody{kind: kindHandover, epoch: 1, handover: &handover{serial: 1, data: entry.append(nil)}}.encode(0)[sealSize:])
	seed.extent, seed.load = &extent{wants: []geom.Box{{}}}, &Workload{1, []geom.Vec{{}}}
	f.Add(seed.encode())
	f.Add((&haloMessage{handed: []removal{{}}, hasStatic: true}).encode(nil, nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := decodeFrame(2, data); err == nil {
			if again, err := decodeFrame(2, got.encode()); err != nil || !reflect.DeepEqual(got, again) {
				t.Errorf("%+v came back as %+v, %v", got, again, err)
			}
		}
		_, _ = decodeHaloMessage(2, data)
		l, sealed := &ledger{shared: new(shared), accounts: make([]account, 2)}, seal(append(envelope(0, 0), data...))
		l.loads = make([]Workload, 2)
		m := &messenger{shared: l.shared, ledger: l, peers: make([]peer, 2)}
		m.deliver(sealed)
		if l.read(Record{Seq: 5, From: 1, Data: sealed}); l.cursor != 5 || l.fatal != nil {
			t.Errorf("the cell is at record %d: %v", l.cursor, l.fatal)
		}
	})
}
