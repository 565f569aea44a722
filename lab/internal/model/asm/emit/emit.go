// Package emit holds what the generators of assembly share. They have their own module,
// so that latelab does not depend on avo. To run them: go generate ./lab/internal/...
package emit

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

// Begin starts the AVX2 twin of the named function.
func Begin(name, signature string) {
	build.TEXT(name+"AVX2", build.NOSPLIT, signature)
	build.Pragma("noescape")
}

// End returns from it.
func End() {
	build.VZEROUPPER()
	build.RET()
}

// Base loads the address of a slice parameter.
func Base(name string) reg.Register { return build.Load(build.Param(name).Base(), build.GP64()) }

// Length loads the length of a slice parameter.
func Length(name string) reg.Register { return build.Load(build.Param(name).Len(), build.GP64()) }

// Broadcast loads a float64 parameter into every lane of a register.
func Broadcast(name string) reg.VecVirtual {
	address, err := build.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	x := build.YMM()
	build.VBROADCASTSD(address.Addr, x)
	return x
}

// Zero returns a register of zeros.
func Zero() reg.VecVirtual {
	x := build.YMM()
	build.VPXOR(x, x, x)
	return x
}
