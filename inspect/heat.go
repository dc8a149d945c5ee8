package inspect

import (
	"math"
	"slices"
)

// heatCells is about the most cells in a density map.
const heatCells = 80_000

// heat is a density map in the making. It holds differences between neighbours,
// so that spreading entries over a box of any size takes four additions.
type heat struct {
	cell       float64 // pixels
	cols, rows int
	diff       []float64 // with a spare column and row
	total      float64
}

func (h *heat) reset(c *camera) {
	h.cell = max(3, math.Ceil(math.Sqrt(c.w*c.h/heatCells)))
	h.cols, h.rows, h.total = int(c.w/h.cell)+1, int(c.h/h.cell)+1, 0
	n := (h.cols + 1) * (h.rows + 1)
	h.diff = slices.Grow(h.diff[:0], n)[:n]
	clear(h.diff)
}

// spread shares entries evenly over r, of which some may be out of view.
func (h *heat) spread(r rect, entries float64) {
	x0, y0 := math.Floor(r.x0/h.cell), math.Floor(r.y0/h.cell)
	x1, y1 := math.Floor(r.x1/h.cell)+1, math.Floor(r.y1/h.cell)+1
	each := entries / ((x1 - x0) * (y1 - y0))
	cols, rows := float64(h.cols), float64(h.rows)
	left, right := int(clamp(x0, 0, cols)), int(clamp(x1, 0, cols))
	top, bottom := int(clamp(y0, 0, rows)), int(clamp(y1, 0, rows))
	h.total += each * float64((right-left)*(bottom-top))
	top, bottom = top*(h.cols+1), bottom*(h.cols+1)
	h.diff[top+left] += each
	h.diff[top+right] -= each
	h.diff[bottom+left] -= each
	h.diff[bottom+right] += each
}

func (h *heat) add(other *heat) {
	h.total += other.total
	for i, d := range other.diff {
		h.diff[i] += d
	}
}

// density is a finished density map.
type density struct {
	Cell float64 `json:"cell"`
	Cols int     `json:"cols"`
	Peak float64 `json:"peak"` // entries in a cell of shade 255
	// Shades has a byte for each cell, by rows: the square root of its share of Peak.
	Shades []byte `json:"shades"`
}

// finish sums the differences in place, which ends the use of h.
func (h *heat) finish() *density {
	stride, squares := h.cols+1, 0.0
	for y := range h.rows {
		var sum float64
		for i := y * stride; i < y*stride+h.cols; i++ {
			sum += h.diff[i]
			if h.diff[i] = sum; y > 0 {
				h.diff[i] += h.diff[i-stride]
			}
			squares += h.diff[i] * h.diff[i]
		}
	}
	// The density that a typical entry finds around it is steadier from frame to
	// frame than the maximum, and one hot spot does not dim the rest as much.
	d := &density{Cell: h.cell, Cols: h.cols, Peak: max(10, 4*squares/h.total), Shades: make([]byte, 0, h.cols*h.rows)}
	for y := range h.rows {
		for _, n := range h.diff[y*stride:][:h.cols] {
			d.Shades = append(d.Shades, byte(math.Ceil(255*math.Sqrt(clamp(n/d.Peak-1e-9, 0, 1)))))
		}
	}
	return d
}
