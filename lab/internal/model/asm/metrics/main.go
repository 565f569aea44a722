// Command metrics writes the AVX2 twins of the loops in package metrics' kernels_portable.go.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"

	"github.com/latelab/latelab/lab/internal/model/asm/emit"
)

// step is how many lanes each turn of a loop takes: four registers of bytes.
const step = 128

// fewLanes is a turn of the loops that sum no bytes.
const fewLanes = 16

func main() {
	ConstraintExpr("!purego")
	addRows()
	precisionStep()
	addProduct()
	addScaled()
	Generate()
}

// overLanes runs body for lane = 0, step, … below the length of a parameter, and returns.
func overLanes(param string, step uint32, body func(lane Register)) {
	lane, lanes := GP64(), emit.Length(param)
	XORQ(lane, lane)
	Label("lanes")
	body(lane)
	ADDQ(U32(step), lane)
	CMPQ(lane, lanes)
	JB(LabelRef("lanes"))
	emit.End()
}

// rows are the seats of some rows in a sheet.
type rows struct {
	name         string
	seats, count Register
}

func loadRows(name string) rows { return rows{name, emit.Base(name), emit.Length(name)} }

func zeros() []VecVirtual { return []VecVirtual{emit.Zero(), emit.Zero(), emit.Zero(), emit.Zero()} }

// addTo adds the rows' weights, at the lanes that sheet points to, to the bytes of sums, and copies those to out.
func (r rows) addTo(sums []VecVirtual, sheet Register, out Mem) {
	left, seat := GP64(), GP64()
	MOVQ(r.count, left)
	TESTQ(left, left)
	JZ(LabelRef(r.name + "_done"))
	Label(r.name)
	MOVL(Mem{Base: r.seats, Index: left, Scale: 4, Disp: -4}, seat.As32())
	for i, sum := range sums {
		VPADDB(Mem{Base: sheet, Index: seat, Scale: 1, Disp: 32 * i}, sum, sum)
	}
	DECQ(left)
	JNZ(LabelRef(r.name))
	Label(r.name + "_done")
	for i, sum := range sums {
		VMOVDQU(sum, out.Offset(32*i))
	}
}

// widenAndAdd adds eight bytes to eight int32 in memory. It returns the bytes widened, and the sums.
func widenAndAdd(bytes, counts Mem) (wide, sum VecVirtual) {
	wide, sum = YMM(), YMM()
	VPMOVZXBD(bytes, wide)
	VPADDD(counts, wide, sum)
	VMOVDQU(sum, counts)
	return wide, sum
}

func addToMemory(x VecVirtual, sum Mem) {
	VADDPD(sum, x, x)
	VMOVUPD(x, sum)
}

// addFloat32s adds eight float32 to eight float64 in memory.
func addFloat32s(x VecVirtual, sums Mem) {
	low, high := YMM(), YMM()
	VEXTRACTF128(Imm(1), x, high.AsX())
	VCVTPS2PD(x.AsX(), low)
	VCVTPS2PD(high.AsX(), high)
	addToMemory(low, sums)
	addToMemory(high, sums.Offset(32))
}

// at is the element i places after lane, in a slice of elements of the given size.
func at(slice, lane Register, size uint8, i int) Mem {
	return Mem{Base: slice, Index: lane, Scale: size, Disp: i * int(size)}
}

func addRows() {
	emit.Begin("addRows", "func(sum []int32, sheet []uint8, seats []uint32)")
	sum, sheet, seats, bytes := emit.Base("sum"), emit.Base("sheet"), loadRows("seats"), AllocLocal(step)
	overLanes("sum", step, func(lane Register) {
		seats.addTo(zeros(), sheet, bytes)
		for i := 0; i < step; i += 8 {
			widenAndAdd(bytes.Offset(i), at(sum, lane, 4, i))
		}
		ADDQ(U32(step), sheet)
	})
}

func precisionStep() {
	emit.Begin("precisionStep", "func(area []float64, seen, found []int32, sheet []uint8, misses, hits []uint32)")
	area, seen, found, sheet := emit.Base("area"), emit.Base("seen"), emit.Base("found"), emit.Base("sheet")
	misses, hits := loadRows("misses"), loadRows("hits")
	good, all, one := AllocLocal(step), AllocLocal(step), YMM()
	VPCMPEQD(one, one, one)
	VPSRLD(Imm(31), one, one)
	overLanes("area", step, func(lane Register) {
		weights := zeros()
		hits.addTo(weights, sheet, good)
		misses.addTo(weights, sheet, all)
		// A division is begun some lanes before its result is used, so that nothing queues up behind it.
		const ahead = 8 * 4
		var terms, counts []VecVirtual
		for i := 0; i < step+ahead; i += 8 {
			if i < step {
				hit, precision := widenAndAdd(good.Offset(i), at(found, lane, 4, i))
				_, total := widenAndAdd(all.Offset(i), at(seen, lane, 4, i))
				VPMAXSD(one, total, total)
				for _, x := range []VecVirtual{precision, total, hit} {
					VCVTDQ2PS(x, x)
				}
				VDIVPS(total, precision, precision)
				terms, counts = append(terms, precision), append(counts, hit)
			}
			if done := i - ahead; done >= 0 {
				VMULPS(counts[done/8], terms[done/8], terms[done/8])
				addFloat32s(terms[done/8], at(area, lane, 8, done))
			}
		}
		ADDQ(U32(step), sheet)
	})
}

// fourWeights loads four bytes as float64.
func fourWeights(bytes Mem) VecVirtual {
	x := YMM()
	VPMOVZXBD(bytes, x.AsX())
	VCVTDQ2PD(x.AsX(), x)
	return x
}

func addProduct() {
	emit.Begin("addProduct", "func(sum []float64, counts []int32, weights []uint8, factor float64)")
	sum, counts, weights, factor := emit.Base("sum"), emit.Base("counts"), emit.Base("weights"), emit.Broadcast("factor")
	overLanes("sum", fewLanes, func(lane Register) {
		for i := 0; i < fewLanes; i += 4 {
			x, count := fourWeights(at(weights, lane, 1, i)), YMM()
			VCVTDQ2PD(at(counts, lane, 4, i), count)
			VMULPD(count, x, x)
			VMULPD(factor, x, x)
			addToMemory(x, at(sum, lane, 8, i))
		}
	})
}

func addScaled() {
	emit.Begin("addScaled", "func(sum []float64, weights []uint8, value float64)")
	sum, weights, value := emit.Base("sum"), emit.Base("weights"), emit.Broadcast("value")
	overLanes("sum", fewLanes, func(lane Register) {
		for i := 0; i < fewLanes; i += 4 {
			x := fourWeights(at(weights, lane, 1, i))
			VMULPD(value, x, x)
			addToMemory(x, at(sum, lane, 8, i))
		}
	})
}
