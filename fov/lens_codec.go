package fov

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
)

// write encodes l, for a save or for another cell.
func (l *lens) write(w *codec.Writer) *codec.Writer {
	w.Shape(l.shape).Filter(l.filter).Text(l.predicate.rule).Text(l.predicate.state)
	w.Float(l.margin).Int(l.nearest).Bool(l.filter.SkipDisabled).Bool(l.skip)
	if w.Bool(l.hasEye); l.hasEye {
		w.Vec(l.eye)
	}
	if w.Bool(l.follows); l.follows {
		w.Hit(l.followed)
	}
	return w
}

func readLens(r *codec.Reader, shapes *geom.Registry) (l lens) {
	l.shape, l.filter = r.Shape(shapes), r.Filter()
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
