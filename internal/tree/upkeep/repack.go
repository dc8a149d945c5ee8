package upkeep

import (
	"slices"

	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// repack sends away the entries that have left the page's domain and packs the rest.
func (t *Keeper) repack(w *worker, index int32) {
	p, st := t.v.Pages[index], &t.pageState[index]
	domain := t.domainAt(st.link)
	w.points = t.dropStrays(w, w.points[:0], p, &domain, &p.Origin)
	st.hasStrays = false
	t.fill(w, index, w.points)
}

func (t *Keeper) domainAt(at link) store.Box {
	return store.GetLane(&t.nodeState[at.node].domains, int(at.lane), 2)
}

// dropStrays appends a point for each of a page's entries whose centre is in a domain,
// and lists the others as unplaced.
func (t *Keeper) dropStrays(w *worker, points []point, p *store.Page, domain, origin *store.Box) []point {
	v, n := t.v, len(points)
	v.PrefetchBoxes(p.Slots[:])
	points = memory.Sized(points, n+p.Used.Count())
	for lane := range store.Lanes(&p.Used) {
		slot := p.Slots[lane]
		x, y, z := v.Centre(slot)
		if domain[0][0] <= x && domain[0][1] <= y && domain[1][0] <= z && domain[0][2] <= -x && domain[0][3] <= -y && domain[1][2] <= -z {
			setPoint(&points[n], x, y, z, origin, slot, p.IDs[lane])
			n++
		} else {
			w.unplaced = append(w.unplaced, slot)
		}
	}
	return points[:n]
}

// Up to tieReach times a page's side away, float32 resolves a thousandth of it.
const tieReach = 1 << 13

// repackNode is repack for all the children of a node, which are pages, at once. It
// takes in their arrivals and splits their domains afresh at equal counts, so only
// those who left the node's own domain change nodes, and no page creeps toward full or
// empty. If the entries are too few, too many or too far apart for that, it
// changes nothing and reports false. The step that calls it must stand between beginFills
// and fillRest.
func (t *Keeper) repackNode(w *worker, index int32) bool {
	v, n, st := t.v, &t.v.Nodes[index], &t.nodeState[index]
	children, domain := n.Children[:n.N], store.Everywhere
	if index != 0 {
		domain = t.domainAt(st.link)
	}
	fullest := slices.Index(n.Counts[:], slices.Max(n.Counts[:n.N]))
	origin, unplaced := v.Pages[children[fullest].Page()].Origin, len(w.unplaced)
	points, fits := w.points[:0], true
	for _, c := range children {
		points = t.dropStrays(w, points, v.Pages[c.Page()], &domain, &origin)
		slots, all := t.arrivals(w.slots[:0], c.Page())
		points, fits = pointsOf(v, points, slots, &origin), fits && all
	}
	w.points = points

	// About as many will come as have left, and the pages must hold them too.
	d, k := &w.tiler, min(len(children), (len(points)+len(w.unplaced)-unplaced)/store.PageFill+1)
	if fits = fits && len(points) >= k*pageSparse && len(points) <= k*pageSingle; fits {
		d.arrange(v.Kernels, points, k)
	}
	home := &t.pageState[children[fullest].Page()].home
	if side := max(sideOf(&home[0], 0), sideOf(&home[0], 1), sideOf(&home[1], 2)); !fits || !(d.tied/tieReach <= side) {
		w.unplaced = w.unplaced[:unplaced]
		return false
	}
	for tile := range k { // before fill uses the tiler again
		part := d.domainOf(tile, &domain, &origin)
		store.PutLane(&st.domains, tile, 2, &part)
	}
	later := t.fills.reserve(k)
	if later != nil {
		points = append(t.fills.points.Take(len(points))[:0], points...)
	}
	for tile, c := range children {
		page := &t.pageState[c.Page()]
		if page.hasStrays, page.shaped, page.arrivals = false, false, 0; tile < k {
			if own := points[tileStart(tile, k, len(points)):tileStart(tile+1, k, len(points))]; later != nil {
				later[tile] = unfilled{c.Page(), own}
			} else {
				t.fill(w, c.Page(), own)
			}
			continue
		}
		store.PutLane(&st.domains, tile, 2, &store.EmptyBox)
		store.PutLane(&n.Bounds, tile, 2, &store.EmptyBox)
		n.Counts[tile], page.node, w.freed = 0, -1, append(w.freed, c.Page())
	}
	n.N = uint8(k)
	return true
}
