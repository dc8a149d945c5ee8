package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// operation is something that every instruction set can do to each lane.
type operation int

const (
	opPlace    operation = iota // one of the four places of a box in a group
	opColumn                    // an element of one of a user's arrays
	opConstant                  // the same field in every lane
	opZero
	opAdd
	opSub
	opMul
	opMulAdd // a*b + c
	opMin    // these two give b if a is NaN; b must not be
	opMax
	opChoose // b where the constant a has all its bits set, and otherwise c
	opAtMost // this and what follows give verdicts, not numbers
	opBelow
	opSame // as bits; amd64 only
	opAnd
	opOr
	opAndNot
)

// expr is a value in each lane. A test is written once, as exprs, and each
// instruction set's file turns them into its own code.
type expr struct {
	op   operation
	args []*expr
	id   int // in order of making, which is the order of the code

	inGo string // replaces the operation's usual form

	plane, place int    // of opPlace; place is also the number of an opColumn
	field        string // of opConstant, as Go spells it
	arg          string // the argument that points to it
	offset       int    // in bytes from there
}

var made int

func newExpr(op operation, args ...*expr) *expr {
	made++
	return &expr{op: op, args: args, id: made}
}

func constant(arg string, offset int, format string, indexes ...any) *expr {
	return &expr{op: opConstant, arg: arg, offset: offset, field: arg + fmt.Sprintf(format, indexes...)}
}

func zero() *expr                { return &expr{op: opZero} }
func add(a, b *expr) *expr       { return newExpr(opAdd, a, b) }
func sub(a, b *expr) *expr       { return newExpr(opSub, a, b) }
func mul(a, b *expr) *expr       { return newExpr(opMul, a, b) }
func mulAdd(a, b, c *expr) *expr { return newExpr(opMulAdd, a, b, c) }
func least(a, b *expr) *expr     { return newExpr(opMin, a, b) }
func most(a, b *expr) *expr      { return newExpr(opMax, a, b) }
func choose(c, a, b *expr) *expr { return newExpr(opChoose, c, a, b) }
func atMost(a, b *expr) *expr    { return newExpr(opAtMost, a, b) }
func below(a, b *expr) *expr     { return newExpr(opBelow, a, b) }
func or(a, b *expr) *expr        { return newExpr(opOr, a, b) }
func andNot(a, b *expr) *expr    { return newExpr(opAndNot, a, b) }

// abs takes no branch in Go either, since signs follow no pattern.
func abs(a *expr) *expr {
	e := most(a, sub(zero(), a))
	e.inGo = "max(%s, %s)"
	return e
}

// and treats nil as true.
func and(a, b *expr) *expr {
	if a == nil {
		return b
	}
	return newExpr(opAnd, a, b)
}

// addProduct treats a nil sum as zero.
func addProduct(sum, a, b *expr) *expr {
	if sum == nil {
		return mul(a, b)
	}
	return mulAdd(a, b, sum)
}

// isLeaf reports whether e is loaded afresh at each use, which spares registers.
func (e *expr) isLeaf() bool { return e.op == opConstant || e.op == opZero }

func (e *expr) leafName() string { return fmt.Sprint(e.arg, e.offset) }

// steps returns what must be computed for some results, in order, leaves aside.
func steps(results []*expr) []*expr {
	needed := map[*expr]bool{}
	var visit func(e *expr)
	visit = func(e *expr) {
		if !needed[e] && !e.isLeaf() {
			needed[e] = true
			for _, a := range e.args {
				visit(a)
			}
		}
	}
	for _, e := range results {
		visit(e)
	}
	return slices.SortedFunc(maps.Keys(needed), func(a, b *expr) int { return cmp.Compare(a.id, b.id) })
}
