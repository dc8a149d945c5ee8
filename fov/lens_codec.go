package fov

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// append encodes l, for a save or for another cell.
func (l *lens) append(b []byte) ([]byte, error) {
	b, err := l.shape.AppendBinary(b)
	f := l.filter
	b = codec.Uint(codec.Uint(codec.Uint(codec.Uint(b, f.Any), f.All), f.None), uint64(f.Layers))
	b = codec.Bytes(codec.Bytes(b, l.predicate.rule), l.predicate.state)
	b = codec.Bool(codec.Bool(codec.Int(codec.Float(b, l.margin), l.nearest), f.SkipDisabled), l.skip)
	if b = codec.Bool(b, l.hasEye); l.hasEye {
		b = codec.Vec(b, l.eye)
	}
	if b = codec.Bool(b, l.follows); l.follows {
		b = codec.Hit(b, l.followed)
	}
	return b, err
}

func readLens(r *codec.Reader, shapes *geom.Registry) (l lens) {
	l.shape = r.Shape(shapes)
	l.filter = zones.Filter{Any: r.Uint(), All: r.Uint(), None: r.Uint(), Layers: zones.LayerSet(r.Uint())}
	l.predicate = Predicate{rule: string(r.Bytes()), state: string(r.Bytes())}
	l.margin, l.nearest, l.filter.SkipDisabled, l.skip = r.Float(), r.Int(math.MaxInt32), r.Bool(), r.Bool()
	if l.hasEye = r.Bool(); l.hasEye {
		l.eye = r.Vec()
	}
	if l.follows = r.Bool(); l.follows {
		l.followed = r.Hit()
	}
	return l
}

// ready checks a lens that was read, and finds its rule.
func (l *lens) ready(k *catalog) (err error) {
	if err = l.check(); err == nil {
		l.test, err = k.bind(l.predicate)
	}
	return err
}
