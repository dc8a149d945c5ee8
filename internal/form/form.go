// Package form describes a shape in the terms that the vector kernels can test: a
// ball, some flat faces, or both. Package geom fills it in.
package form

// Kind says what a form is made of.
type Kind uint8

// The kinds.
const (
	Other      Kind = iota // the kernels can test only its bounds
	Box                    // it is its bounds
	Ball                   // Radius around At
	Quad                   // behind four faces
	Solid                  // behind six
	Sector                 // in the ball, and behind two faces
	WideSector             // in the ball, and not behind both of two faces
	Polygon                // as Other, but quick to ask about any box
)

// Axes are those that a form lies on. On any other it is only limited by its bounds.
type Axes uint8

// The choices of axes.
const (
	XY Axes = iota
	XZ
	XYZ
)

var lists = [...][]int{XY: {0, 1}, XZ: {0, 2}, XYZ: {0, 1, 2}}

// List returns the axes by number, with 0 for X.
func (a Axes) List() []int { return lists[a] }

// Form is a shape but for its faces.
type Form struct {
	Kind   Kind
	Axes   Axes
	At     [3]float64
	Radius float64
	Loose  bool // it only encloses the shape, so it can prove a miss and not a hit
}

// Faces are half-spaces: the points p with Normal·(p − At) ≤ Level. A normal has a
// term for each of the form's axes, and length 1, or 0 if Level is infinite.
type Faces [6]struct {
	Normal [3]float64
	Level  float64
}

// Ray is a ray or a segment.
type Ray struct {
	// Stretch is the distance travelled for each unit of an axis: negative going
	// down it, and 0 if the ray keeps to one value. It may be infinite.
	Stretch [3]float64
	Length  float64
}
