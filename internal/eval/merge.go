package eval

import "github.com/vicinity/vicinity/internal/codec"

// Merger adds a section's changes to its saved state, apart from the evaluator itself.
// Each part comes with the version that it was written in.
type Merger interface {
	Saved(r *codec.Reader, version uint64)
	// Change is called only while nothing has failed.
	Change(r *codec.Reader, version uint64)
	// Write writes the outcome as [Format.Write] would.
	Write(w *codec.Writer)
}

func (f Format) merge(saved []byte, changes [][]byte) ([]byte, error) {
	m := f.NewMerger()
	err := f.decode(saved, m.Saved)
	for i := 0; i < len(changes) && err == nil; i++ {
		err = f.decode(changes[i], m.Change)
	}
	if err != nil {
		return nil, err
	}
	return f.encode(m.Write)
}
