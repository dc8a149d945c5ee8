//go:build !purego

package kernel

import "github.com/vicinity/vicinity/internal/form"

// Built is the vector sets in this build.
var Built = []Set{NEON}

func (Set) matchWide(w *Wide, q *Exact) uint16 { return matchWideVector(w, q) }

func selectVector(xy, z *Block, t *Test, f *Frame, ids *IDs) uint16 {
	return selectNEON(xy, z, t, f, ids)
}

func (Set) scan(xy, z *Block, t *Test, f *Frame, leaves uint16, out *Hits) {
	scanNEON(xy, z, t, f, leaves, out)
}

func (Set) columns(circle bool, c *[4][]float64, q *[4]float64, groups int, out *Hits) {
	if circle {
		columnsInCircleNEON(&c[0][0], &c[1][0], &c[2][0], &c[3][0], q, uint64(groups), out)
	} else {
		columnsInBoxNEON(&c[0][0], &c[1][0], &c[2][0], &c[3][0], q, uint64(groups), out)
	}
}

func (Set) within(c *Sides, q *Reach, groups uint64, hasZ bool, squares *Squares, out *Hits) {
	if hasZ {
		within3DNEON(c, q, groups, squares, out)
	} else {
		within2DNEON(c, q, groups, squares, out)
	}
}

func (Set) shadow(x, y, z *float64, q *form.Shadow, groups uint64, out *Hits) {
	columnsInShadowNEON(x, y, z, z, q, groups, out)
}

func (Set) pick(dst *uint64, ids *IDs, lanes *Mask) { pickVector(dst, ids, lanes) }

func (Set) sort(dst, keys *uint32, n int) { sortVector(dst, keys, uint64(n)) }

func (Set) keys(dst *Keys, squares *Squares, lanes *Mask) int { return keysGo(dst, squares, lanes) }

//go:noescape
func selectNEON(xy, z *Block, t *Test, f *Frame, ids *IDs) uint16

//go:noescape
func scanNEON(xy, z *Block, t *Test, f *Frame, leaves uint16, out *Hits)

//go:noescape
func columnsInBoxNEON(c0, c1, c2, c3 *float64, q *[4]float64, groups uint64, out *Hits)

//go:noescape
func columnsInCircleNEON(c0, c1, c2, c3 *float64, q *[4]float64, groups uint64, out *Hits)

//go:noescape
func columnsInShadowNEON(c0, c1, c2, c3 *float64, q *form.Shadow, groups uint64, out *Hits)

//go:noescape
func within2DNEON(c *Sides, q *Reach, groups uint64, squares *Squares, out *Hits)

//go:noescape
func within3DNEON(c *Sides, q *Reach, groups uint64, squares *Squares, out *Hits)

//go:noescape
func sortVector(dst, keys *uint32, n uint64)
