// Package quadtree is a spatial index of boxes for one goroutine, in 2D or 3D.
// It needs no scheduler and no world bounds, and every answer is exact. For an
// index that many goroutines share, see package zones.
//
// By task:
//
//   - Write: [Tree.Add], [Tree.Update], [Tree.Put], [Tree.Place], [Tree.Move], [Tree.Remove],
//     [Tree.TryRemove], [Tree.Clear], and [Tree.Rebuild] for many at once.
//   - Look up: [Tree.Get], [Tree.All], [Tree.Len], [Tree.Bounds].
//   - Find what is in a shape: [Tree.Append], [Tree.AppendSorted], [Tree.Search],
//     [Tree.Count], [Tree.Any].
//   - Find what is near, or in the way: [Tree.Nearest], [Tree.GeoNearest], [Tree.Cast], [Tree.FirstHit].
//   - Find the neighbours of every entry: [Tree.FindNeighbors], [Lists].
//   - Find what overlaps: [Tree.Pairs].
//   - Walk the tree yourself: [Tree.Visit].
//   - Narrow any query by category: [Filter].
package quadtree
