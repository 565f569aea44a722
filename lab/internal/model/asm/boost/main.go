// Command boost writes the AVX2 twins of the loops in package boost's kernels.go.
package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/latelab/latelab/lab/internal/model/asm/emit"
)

const (
	cellSize   = 32
	panelWidth = 8

	greater, atLeast = 0x1e, 0x1d // predicates of VCMPPD, false for NaN
)

func main() {
	Package("github.com/latelab/latelab/lab/internal/model/asm/boost")
	ConstraintExpr("!purego")
	logistic()
	accumulate()
	subtract()
	bestCut()
	partition()
	sumLeaves()
	Generate()
}

// These stand in for package boost's types in the signatures. Only their addresses are used.
type (
	gradient struct{}
	cell     struct{}
)

var _, _ = gradient{}, cell{}

func constant(name string, value float64) VecVirtual {
	x := YMM()
	VBROADCASTSD(ConstData(name, F64(value)), x)
	return x
}

// loop runs body for i = 0, step, … below n.
func loop(name string, n Register, step uint64, body func(i Register)) {
	i := GP64()
	XORQ(i, i)
	JMP(LabelRef(name + "_test"))
	Label(name)
	body(i)
	ADDQ(Imm(step), i)
	Label(name + "_test")
	CMPQ(i, n)
	JB(LabelRef(name))
}

func logistic() {
	emit.Begin("logistic", "func(out []gradient, odds, labels []float64)")
	Doc("logisticAVX2 takes a multiple of 4 rows.")
	out, odds, labels, one := emit.Base("out"), emit.Base("odds"), emit.Base("labels"), constant("one", 1)
	loop("rows", emit.Length("out"), 4, func(i Register) {
		p, g, h, pair := YMM(), YMM(), YMM(), XMM()
		VMOVUPD(Mem{Base: odds, Index: i, Scale: 8}, p)
		VADDPD(one, p, h)
		VDIVPD(h, p, p)
		VSUBPD(Mem{Base: labels, Index: i, Scale: 8}, p, g)
		VSUBPD(p, one, h)
		VMULPD(p, h, h)
		VCVTPD2PSY(g, g.AsX())
		VCVTPD2PSY(h, h.AsX())
		VUNPCKLPS(h.AsX(), g.AsX(), pair)
		VMOVUPS(pair, Mem{Base: out, Index: i, Scale: 8})
		VUNPCKHPS(h.AsX(), g.AsX(), pair)
		VMOVUPS(pair, Mem{Base: out, Index: i, Scale: 8, Disp: 16})
	})
	emit.End()
}

// accumulate has a loop for each number of features, with a register for each feature's cells.
// One addition updates a cell's three sums.
func accumulate() {
	emit.Begin("accumulate", "func(histogram []cell, firsts []int, panel [][8]uint8, gradients []gradient, rows []int32)")
	oneRow := GLOBL("oneRow", RODATA|NOPTR)
	for i, x := range []float64{0, 0, 1, 0} {
		DATA(8*i, F64(x))
	}
	count := YMM()
	VMOVUPD(oneRow, count)
	for width := 1; width <= panelWidth; width++ {
		name := fmt.Sprint("width", width)
		CMPQ(emit.Length("firsts"), Imm(uint64(width)))
		JNE(LabelRef(name + "_not"))
		accumulateRows(name, width, count)
		Label(name + "_not")
	}
	emit.End()
}

func accumulateRows(name string, width int, count VecVirtual) {
	histogram, firsts := emit.Base("histogram"), emit.Base("firsts")
	cells := make([]Register, width)
	for f := range cells {
		cells[f] = GP64()
		IMUL3Q(U32(cellSize), Mem{Base: firsts, Disp: 8 * f}, cells[f])
		ADDQ(histogram, cells[f])
	}
	panel, gradients, next, end := emit.Base("panel"), emit.Base("gradients"), emit.Base("rows"), emit.Length("rows")
	LEAQ(Mem{Base: next, Index: end, Scale: 4}, end)
	JMP(LabelRef(name + "_test"))
	Label(name)
	row, bin, add, sum := GP64(), GP64(), YMM(), YMM()
	MOVL(Mem{Base: next}, row.As32())
	VCVTPS2PD(Mem{Base: gradients, Index: row, Scale: 8}, add.AsX())
	VORPD(count, add, add)
	for f := range cells {
		MOVBLZX(Mem{Base: panel, Index: row, Scale: panelWidth, Disp: f}, bin.As32())
		SHLL(Imm(5), bin.As32())
		VADDPD(Mem{Base: cells[f], Index: bin, Scale: 1}, add, sum)
		VMOVUPD(sum, Mem{Base: cells[f], Index: bin, Scale: 1})
	}
	ADDQ(Imm(4), next)
	Label(name + "_test")
	CMPQ(next, end)
	JB(LabelRef(name))
}

func bytesOfCells(param string) Register {
	n := emit.Length(param)
	SHLQ(Imm(5), n)
	return n
}

func subtract() {
	emit.Begin("subtract", "func(whole, part []cell)")
	whole, part := emit.Base("whole"), emit.Base("part")
	loop("cells", bytesOfCells("whole"), cellSize, func(i Register) {
		x := YMM()
		VMOVUPD(Mem{Base: whole, Index: i, Scale: 1}, x)
		VSUBPD(Mem{Base: part, Index: i, Scale: 1}, x, x)
		VMOVUPD(x, Mem{Base: whole, Index: i, Scale: 1})
	})
	emit.End()
}

// bestCut sums the cells one by one, as its twin does, and weighs four cuts at a time.
func bestCut() {
	emit.Begin("bestCut", "func(bins []cell, total *cell, loss, minRows, minHess float64, gains *[4]float64, offsets *[4]int)")
	Doc("bestCutAVX2 finds the best of every fourth cut: its gain, and the offset in bytes of its four bins.")
	bins, total := emit.Base("bins"), Load(Param("total"), GP64())
	minRows, minHess, tiny := emit.Broadcast("minRows"), emit.Broadcast("minHess"), constant("tiny", 1e-15)
	left, best, where := emit.Zero(), emit.Zero(), emit.Zero()
	loop("bins", bytesOfCells("bins"), 4*cellSize, func(i Register) {
		sums := [4]VecVirtual{YMM(), YMM(), YMM(), left}
		for k, before := 0, left; k < 4; k, before = k+1, sums[k] {
			VADDPD(Mem{Base: bins, Index: i, Scale: 1, Disp: k * cellSize}, before, sums[k])
		}
		side := transpose(sums)
		gain, allowed := emit.Broadcast("loss"), YMM()
		for _, isLeft := range []bool{true, false} {
			g, h, rows, x := side[0], side[1], side[2], YMM()
			if isLeft {
				VCMPPD(Imm(atLeast), minRows, rows, allowed)
			} else {
				for k := range side {
					VBROADCASTSD(Mem{Base: total, Disp: 8 * k}, x)
					VSUBPD(side[k], x, side[k])
				}
				VCMPPD(Imm(atLeast), minRows, rows, x)
				VANDPD(x, allowed, allowed)
			}
			VCMPPD(Imm(atLeast), minHess, h, x)
			VANDPD(x, allowed, allowed)
			VADDPD(tiny, h, x)
			VDIVPD(x, g, x)
			VMULPD(x, g, x)
			VADDPD(x, gain, gain)
		}
		here := YMM()
		VANDPD(allowed, gain, gain)
		VCMPPD(Imm(greater), best, gain, allowed)
		VMAXPD(best, gain, best)
		VMOVQ(i, here.AsX())
		VPBROADCASTQ(here.AsX(), here)
		VBLENDVPD(allowed, here, where, where)
	})
	VMOVUPD(best, Mem{Base: Load(Param("gains"), GP64())})
	VMOVUPD(where, Mem{Base: Load(Param("offsets"), GP64())})
	emit.End()
}

// transpose turns four cells into their gradients, their Hessians and their counts of rows.
func transpose(c [4]VecVirtual) [3]VecVirtual {
	even01, even23, odd01, odd23, g := YMM(), YMM(), YMM(), YMM(), YMM()
	VUNPCKLPD(c[1], c[0], even01)
	VUNPCKHPD(c[1].AsX(), c[0].AsX(), odd01.AsX())
	VUNPCKLPD(c[3], c[2], even23)
	VUNPCKHPD(c[3].AsX(), c[2].AsX(), odd23.AsX())
	VINSERTF128(Imm(1), even23.AsX(), even01, g)
	VINSERTF128(Imm(1), odd23.AsX(), odd01, odd01)
	VPERM2F128(Imm(0x31), even23, even01, even01)
	return [3]VecVirtual{g, odd01, even01}
}

// partition tests eight rows at once, and packs each side's rows with one shuffle from a table.
func partition() {
	emit.Begin("partition", "func(rows, spare []int32, bins []uint8, shift, last uint8) (left int)")
	Doc("partitionAVX2 takes a multiple of 8 rows, and leaves those that go right in spare.")
	table := GP64()
	LEAQ(packingTable(), table)
	rows, right, bins, left := emit.Base("rows"), emit.Base("spare"), emit.Base("bins"), GP64()
	XORQ(left, left)
	shift, last := everyByte("shift"), everyByte("last")
	loop("rows", emit.Length("rows"), 8, func(i Register) {
		eight, got, row := YMM(), emit.Zero().AsX(), GP64()
		for k := range 8 {
			MOVL(Mem{Base: rows, Index: i, Scale: 4, Disp: 4 * k}, row.As32())
			VPINSRB(Imm(uint64(k)), Mem{Base: bins, Index: row, Scale: 1}, got, got)
		}
		VMOVDQU(Mem{Base: rows, Index: i, Scale: 4}, eight)
		VPSUBB(shift, got, got)
		VPMAXUB(last, got, got)
		VPCMPEQB(last, got, got)
		mask, count := GP64(), GP64()
		VPMOVMSKB(got, mask.As32())
		MOVBLZX(mask.As8(), mask.As32())
		pack := func(to Mem) {
			order := YMM()
			VPMOVZXBD(Mem{Base: table, Index: mask, Scale: 8}, order)
			VPERMD(eight, order, order)
			VMOVDQU(order, to)
			POPCNTQ(mask, count)
		}
		pack(Mem{Base: rows, Index: left, Scale: 4})
		ADDQ(count, left)
		XORL(U32(0xff), mask.As32())
		pack(Mem{Base: right})
		LEAQ(Mem{Base: right, Index: count, Scale: 4}, right)
	})
	Store(left, Return("left"))
	emit.End()
}

func everyByte(param string) VecVirtual {
	x := XMM()
	VMOVD(Load(Param(param), GP32()), x)
	VPBROADCASTB(x, x)
	return x
}

// packingTable holds, for each byte, the positions of its set bits.
func packingTable() Mem {
	table := GLOBL("packing", RODATA|NOPTR)
	for mask := range 256 {
		var positions uint64
		for bit := 7; bit >= 0; bit-- {
			if mask>>bit&1 == 1 {
				positions = positions<<8 | uint64(bit)
			}
		}
		DATA(8*mask, U64(positions))
	}
	return table
}

// sumLeaves combines eight trees' masks at once, and adds their leaves one by one, as its twin does.
func sumLeaves() {
	const trees, treeSize = 8, 32 * 8
	emit.Begin("sumLeaves", "func(out []float64, start float64, values [][32]float64, masks []uint32, runs []int32, runsPerRow int)")
	out, runs, perRow, stack := emit.Base("out"), emit.Base("runs"), Load(Param("runsPerRow"), GP64()), AllocLocal(4*trees)
	loop("rows", emit.Length("out"), 1, func(row Register) {
		sum, values, masks := emit.Broadcast("start").AsX(), emit.Base("values"), emit.Base("masks")
		loop("trees", emit.Length("values"), trees, func(Register) {
			open, x := YMM(), GP64()
			VPCMPEQD(open, open, open)
			loop("runs", perRow, 1, func(i Register) {
				MOVL(Mem{Base: runs, Index: i, Scale: 4}, x.As32())
				VPAND(Mem{Base: masks, Index: x, Scale: 4}, open, open)
			})
			VMOVDQU(open, stack)
			for t := range trees {
				TZCNTL(stack.Offset(4*t), x.As32())
				VADDSD(Mem{Base: values, Index: x, Scale: 8, Disp: t * treeSize}, sum, sum)
			}
			ADDQ(U32(trees*treeSize), values)
			ADDQ(Imm(4*trees), masks)
		})
		VMOVSD(sum, Mem{Base: out, Index: row, Scale: 8})
		LEAQ(Mem{Base: runs, Index: perRow, Scale: 4}, runs)
	})
	emit.End()
}
