package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The three steps of a small query, which kernel/search.go describes.

// The fields of the kernel package's types.
const (
	treeNodes, treePages, treeHeights = 0, 24, 48

	nodeChildren, nodeFilled, nodeSize = 1024, 1088, 1600

	pageUsed, pageDisabled, pageBlock, pageIDs, pageSlots = 64, 96, 128, 4480, 6528

	testBounds, testCore, testAxes, testRadius, testSize = 216, 280, 344, 352, 360

	frameCore, frameOuter, frameSlack = 32, 64, 72

	probeLeaves, probeIndex, probeParent, probePage, probeHeights, probeSize = 84, 88, 92, 96, 104, 112

	batchN, batchAt, batchEnd, batchLeaves = 672, 680, 688, 696

	loadIDs, loadSlots = 1, 2
)

// mostNodes is how many nodes a descent may queue.
const mostNodes = 16

func load(field op.Mem) op.Mem {
	r := b.GP64()
	b.MOVQ(field, r)
	return op.Mem{Base: r}
}

func cleared() reg.GPVirtual {
	r := b.GP64()
	b.XORL(r.As32(), r.As32())
	return r
}

func prefetchLines(from op.Mem, size int) {
	for at := 0; at < size; at += line {
		b.PREFETCHT0(from.Offset(at))
	}
}

// descend goes breadth first, so that the loads of a level's nodes overlap.
func (x *x86) descend() {
	b.TEXT("descend"+x.suffix(), b.NOSPLIT, "func(tree, q *byte, most uint64, b *byte) bool")
	// Each list is aligned, since a store that straddles two pages of memory is very slow.
	const listSize = 4 * (mostNodes + 16)
	queue := op.Mem{Base: b.GP64()}
	b.LEAQ(b.AllocLocal(4*listSize).Offset(listSize-1), queue.Base)
	b.ANDQ(op.I8(-listSize), queue.Base)
	pages, parents := queue.Offset(listSize), queue.Offset(2*listSize)
	tree, q := ptr("tree"), ptr("q")
	flat, tall := x.places64(q, 1), x.places64(q.Offset(32), 2)
	index, head, tail, n := cleared(), cleared(), cleared(), cleared()

	b.Label("node")
	node := op.Mem{Base: b.GP64()}
	b.IMUL3Q(op.U32(nodeSize), index, node.Base)
	b.ADDQ(tree.Offset(treeNodes), node.Base)
	lanes, filled := x.matchRows(node, flat), b.GP64()
	b.MOVWLZX(node.Offset(nodeFilled), filled.As32())
	b.CMPQ(tree.Offset(treeHeights), op.U8(0))
	b.JEQ(op.LabelRef("matched"))
	b.ANDQ(x.matchRows(node.Offset(512), tall), filled)
	b.Label("matched")
	children, isPage, isNode := node.Offset(nodeChildren), x.signs(node.Offset(nodeChildren)), b.GP64()
	b.ANDNQ(filled, isPage, isNode)
	b.ANDQ(filled, isPage)
	b.ANDQ(lanes, isNode)
	b.ANDQ(lanes, isPage)
	b.JZ(op.LabelRef("noPages"))
	b.SHLQ(op.U8(4), index)
	x.pickWords(n, isPage, column{from: children, to: pages}, column{from: data.counting, add: index, to: parents})
	b.CMPQ(n, arg("most"))
	b.JHI(op.LabelRef("tooMany"))
	b.Label("noPages")
	b.TESTQ(isNode, isNode)
	b.JZ(op.LabelRef("noNodes"))
	queued := b.GP64()
	b.MOVQ(tail, queued)
	x.pickWords(tail, isNode, column{from: children, to: queue})
	b.CMPQ(tail, op.U8(mostNodes))
	b.JHI(op.LabelRef("tooMany"))
	b.CMPQ(head, queued)
	b.JNE(op.LabelRef("noNodes"))
	b.TZCNTQ(isNode, isNode) // the next is its own first child, which need not wait for the queue
	b.MOVL(children.Idx(isNode, 4), index.As32())
	b.INCQ(head)
	b.JMP(op.LabelRef("node"))
	b.Label("noNodes")
	b.CMPQ(head, tail)
	b.JEQ(op.LabelRef("listed"))
	b.MOVL(queue.Idx(head, 4), index.As32())
	b.INCQ(head)
	b.JMP(op.LabelRef("node"))

	b.Label("listed")
	probe, i, found := ptr("b"), cleared(), b.GP64()
	b.MOVQ(n, probe.Offset(batchN))
	b.TESTQ(n, n)
	b.JZ(op.LabelRef("done"))
	b.Label("page")
	b.MOVL(parents.Idx(i, 4), index.As32())
	b.MOVL(index.As32(), probe.Offset(probeParent))
	b.MOVL(pages.Idx(i, 4), index.As32())
	b.NOTL(index.As32())
	b.MOVL(index.As32(), probe.Offset(probeIndex))
	prefetchLines(load(load(tree.Offset(treePages)).Idx(index, 8)), pageBlock+groupSize)
	heights := load(tree.Offset(treeHeights))
	b.TESTQ(heights.Base, heights.Base)
	b.JZ(op.LabelRef("flat"))
	prefetchLines(load(heights.Idx(index, 8)), groupSize)
	b.Label("flat")
	b.ADDQ(op.U8(probeSize), probe.Base)
	b.INCQ(i)
	b.CMPQ(i, n)
	b.JNE(op.LabelRef("page"))
	for label, ok := range []string{"done", "tooMany"} {
		b.Label(ok)
		b.MOVQ(op.U32(1-label), found)
		b.Store(found.As8(), b.ReturnIndex(0))
		leave()
	}
}

// signs returns the top bits of sixteen 32-bit values.
func (x *x86) signs(from op.Mem) reg.GPVirtual {
	mask, v := b.GP64(), x.vector()
	if b.VMOVUPS(from, v); x.is512 {
		k := b.K()
		b.VPMOVD2M(v, k)
		b.KMOVW(k, mask.As32())
		return mask
	}
	high := b.GP64()
	b.VMOVMSKPS(v, mask.As32())
	b.VMOVUPS(from.Offset(32), v)
	b.VMOVMSKPS(v, high.As32())
	b.SHLQ(op.U8(8), high)
	b.ORQ(high, mask)
	return mask
}

func (x *x86) selectAll() {
	b.TEXT("select"+x.suffix(), b.NOSPLIT, "func(tree, t *byte, loads uint8, b *byte)")
	tree, batch, probe, left, end := ptr("tree"), ptr("b"), ptr("b"), b.GP64(), cleared()
	first, ones := cleared(), b.GP64() // first has the next half's first item in each byte
	b.MOVQ(batch.Offset(batchN), left)
	b.MOVQ(op.U64(0x0808_0808_0808_0808), ones)
	x.eachTest(tests(), probe, func(t test) {
		index := b.GP64()
		b.MOVL(probe.Offset(probeIndex), index.As32())
		page := load(load(tree.Offset(treePages)).Idx(index, 8))
		b.MOVQ(page.Base, probe.Offset(probePage))
		if x.from = []op.Mem{page.Offset(pageBlock)}; t.hasZ {
			z, heights := b.GP64(), load(tree.Offset(treeHeights))
			b.LEAQ(op.NewDataAddr(op.Symbol{Name: "·NoHeights"}, 0), z)
			b.TESTQ(heights.Base, heights.Base)
			b.JZ(op.LabelRef(t.name + "Flat"))
			b.MOVQ(heights.Idx(index, 8), z)
			b.Label(t.name + "Flat")
			b.MOVQ(z, probe.Offset(probeHeights))
			x.from = append(x.from, op.Mem{Base: z})
		}
		frame(t, x.args["t"], page, probe)
		leaves := x.group(t.results[:1])[0]
		b.MOVW(leaves.As16(), probe.Offset(probeLeaves))
		for half := range 2 {
			choice, items := b.GP64(), b.GP64()
			b.RORXQ(op.U8(8*half), leaves, choice)
			b.MOVBLZX(choice.As8(), choice.As32())
			b.MOVQ(lookUp(data.laneChoices, choice, 8), items)
			b.ADDQ(first, items)
			b.MOVQ(items, batch.Offset(batchLeaves).Idx(end, 1))
			b.POPCNTQ(choice, choice)
			b.ADDQ(choice, end)
			b.ADDQ(ones, first)
		}
		b.ADDQ(op.U8(probeSize), probe.Base)
		b.DECQ(left)
		b.JNZ(op.LabelRef(t.name))
		b.JMP(op.LabelRef("selected"))
	})

	b.Label("selected")
	at, loads := cleared(), b.GP64()
	b.Load(b.Param("loads"), loads)
	b.MOVQ(at, batch.Offset(batchAt))
	b.MOVQ(end, batch.Offset(batchEnd))
	b.TESTQ(end, end)
	b.JZ(op.LabelRef("done"))
	b.Label("leaf")
	own, leaf := nextLeaf(batch, at, op.Mem{Base: b.GP64()})
	page := load(own.Offset(probePage))
	prefetchLines(element(page.Offset(pageBlock+groupSize), leaf, 8), groupSize)
	when := func(label string, bit int, of op.Op, body func()) {
		b.TESTL(op.U32(bit), of)
		b.JZ(op.LabelRef(label))
		body()
		b.Label(label)
	}
	when("noZ", 1, own.Offset(kindAt), func() {
		prefetchLines(element(load(own.Offset(probeHeights)).Offset(groupSize), leaf, 8), groupSize)
	})
	when("noIDs", loadIDs, loads.As32(), func() { prefetchLines(element(page.Offset(pageIDs), leaf, 7), 128) })
	when("noSlots", loadSlots, loads.As32(), func() { prefetchLines(element(page.Offset(pageSlots), leaf, 6), 64) })
	b.CMPQ(at, end)
	b.JNE(op.LabelRef("leaf"))
	b.Label("done")
	leave()
}

// nextLeaf takes an item of a batch's list, and points probe at its page's.
func nextLeaf(batch op.Mem, at reg.GPVirtual, probe op.Mem) (op.Mem, reg.GPVirtual) {
	leaf := b.GP64()
	b.MOVBLZX(batch.Offset(batchLeaves).Idx(at, 1), leaf.As32())
	b.INCQ(at)
	b.MOVQ(leaf, probe.Base)
	b.ANDQ(op.U8(15), leaf)
	b.SUBQ(leaf, probe.Base)
	b.IMUL3Q(op.U8(probeSize/16), probe.Base, probe.Base)
	b.ADDQ(batch.Base, probe.Base)
	return probe, leaf
}

// frame is kernel.Test.Frame, four places at a time.
func frame(kind test, t, origin, f op.Mem) {
	double := func(offset int) reg.VecVirtual {
		v := b.YMM()
		b.VBROADCASTSD(data.doubles.Offset(offset), v)
		return v
	}
	narrow := func(v reg.VecVirtual, to op.Mem) {
		q := b.XMM()
		b.VCVTPD2PSY(v, q)
		b.VMOVUPS(q, to)
	}
	fromOrigin := func(field, plane int) reg.VecVirtual {
		v := b.YMM()
		b.VMOVUPD(t.Offset(field+32*plane), v)
		b.VSUBPD(origin.Offset(32*plane), v, v)
		return v
	}
	b.MOVL(op.U32(kind.kind), f.Offset(kindAt))
	var sum reg.VecVirtual // of the core's distances from the origin
	for plane := range 1 + kind.kind&1 {
		if narrow(fromOrigin(testBounds, plane), f.Offset(16*plane)); kind.isBox() {
			continue
		}
		core, far, counts := fromOrigin(testCore, plane), b.YMM(), b.YMM()
		b.VANDPD(double(allButSign), core, far)
		b.VPMOVSXBQ(t.Offset(testAxes+4*plane), counts)
		switch {
		case kind.isRay():
			both, fits, grown := b.YMM(), b.YMM(), double(squaredSlack)
			b.VPERMPD(op.U8(0x4e), far, both)
			b.VADDPD(far, both, both)
			b.VCMPPD(op.U8(less), double(mostOffset), both, fits)
			b.VFMADD231PD(double(relativeSlack), both, grown)
			b.VADDPD(grown, core, core)
			b.VANDPD(counts, fits, fits)
			b.VBLENDVPD(fits, core, double(infinity), core)
		case sum == nil:
			sum = far
			b.VANDPD(counts, far, sum)
		default:
			b.VANDPD(counts, far, far)
			b.VADDPD(far, sum, sum)
		}
		narrow(core, f.Offset(frameCore+16*plane))
	}
	radius, other := b.XMM(), b.XMM()
	switch {
	case kind.isRay():
		b.VMOVDDUP(t.Offset(testRadius), radius)
		b.VADDPD(double(squaredSlack).AsX(), radius, radius)
		b.VCVTPD2PSX(radius, radius)
		b.VMOVSS(radius, f.Offset(frameOuter))
	case !kind.isBox():
		offset, slack, fits := b.XMM(), b.XMM(), b.XMM()
		b.VEXTRACTF128(op.U8(1), sum, offset)
		b.VADDPD(sum.AsX(), offset, offset)
		b.VPERMILPD(op.U8(1), offset, other)
		b.VADDPD(other, offset, offset)
		b.VCMPPD(op.U8(less), double(mostOffset).AsX(), offset, fits)
		b.VMOVDDUP(t.Offset(testSize), slack)
		b.VADDPD(offset, slack, slack)
		b.VFMADD213PD(double(absoluteSlack).AsX(), double(relativeSlack).AsX(), slack)
		b.VBLENDVPD(fits, slack, double(infinity).AsX(), slack)
		b.VXORPD(data.doubles.Offset(secondSign), slack, slack)
		b.VMOVDDUP(t.Offset(testRadius), radius)
		b.VADDPD(slack, radius, radius)
		b.VXORPD(other, other, other)
		b.VMAXPD(other, radius, radius)
		b.VMULPD(radius, radius, radius)
		for i, pair := range []reg.VecVirtual{radius, slack} {
			b.VCVTPD2PSX(pair, pair)
			b.VMOVQ(pair, f.Offset([]int{frameOuter, frameSlack}[i]))
		}
	}
}

func (x *x86) collect() {
	b.TEXT("collect"+x.suffix(), b.NOSPLIT, "func(t, b *byte, skip uint32, ids, slots *byte, room int) (n int, unsure uint16)")
	batch, probe, at, n, unsure := ptr("b"), ptr("b"), b.GP64(), cleared(), cleared()
	b.MOVQ(batch.Offset(batchAt), at)
	x.eachTest(tests(), probe, func(t test) {
		b.CMPQ(at, batch.Offset(batchEnd))
		b.JEQ(op.LabelRef("done"))
		b.CMPQ(n, arg("room"))
		b.JGT(op.LabelRef("done"))
		_, leaf := nextLeaf(batch, at, probe)
		page := load(probe.Offset(probePage))
		if x.from = []op.Mem{element(page.Offset(pageBlock+groupSize), leaf, 8)}; t.hasZ {
			x.from = append(x.from, element(load(probe.Offset(probeHeights)).Offset(groupSize), leaf, 8))
		}
		masks, skipped, live := x.group(t.results), b.GP64(), b.GP64()
		b.MOVWLZX(page.Offset(pageDisabled).Idx(leaf, 2), skipped.As32())
		b.ANDQ(arg("skip"), skipped)
		b.MOVWLZX(page.Offset(pageUsed).Idx(leaf, 2), live.As32())
		b.ANDNQ(live, skipped, live)
		b.ANDQ(live, masks[0])
		hits := masks[len(masks)-1]
		b.ANDQ(masks[0], hits)
		b.ANDNQ(masks[0], hits, unsure)

		to := arg("ids")
		b.TESTQ(to, to)
		b.JZ(op.LabelRef(t.name + "NoIDs"))
		b.LEAQ(op.Mem{Base: to, Index: n, Scale: 8}, to)
		x.pickIDs(to, element(page.Offset(pageIDs), leaf, 7), hits)
		b.Label(t.name + "NoIDs")
		slots, count := ptr("slots"), b.GP64()
		b.TESTQ(slots.Base, slots.Base)
		b.JZ(op.LabelRef(t.name + "NoSlots"))
		b.MOVQ(n, count)
		x.pickWords(count, hits, column{from: element(page.Offset(pageSlots), leaf, 6), to: slots})
		b.Label(t.name + "NoSlots")
		b.POPCNTQ(hits, hits)
		b.ADDQ(hits, n)
		b.TESTQ(unsure, unsure)
		b.JZ(op.LabelRef(t.name))
		b.JMP(op.LabelRef("done"))
	})
	b.Label("done")
	b.MOVQ(at, batch.Offset(batchAt))
	b.Store(n, b.ReturnIndex(0))
	b.Store(unsure.As16(), b.ReturnIndex(1))
	leave()
}
