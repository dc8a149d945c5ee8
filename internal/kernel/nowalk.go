//go:build !amd64 || purego

package kernel

// No Set walks in this build, so nothing calls these.

const noWalk = "kernel: no set walks in this build"

func (Set) descend(*Tree, *[2]Exact, uint64, *Batch) bool                      { panic(noWalk) }
func (Set) selectAll(*Tree, *Test, Loads, *Batch)                              { panic(noWalk) }
func (Set) collect(*Test, *Batch, uint32, *uint64, *uint32, int) (int, uint16) { panic(noWalk) }
