// Package memory says how much memory a job may count on, and makes its large arrays.
package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"unsafe"

	"github.com/dustin/go-humanize"
	system "github.com/pbnjay/memory"
)

// Limit returns the least of the machine's memory, the caps on this process, and GOMEMLIMIT.
func Limit() float64 {
	limit := min(float64(debug.SetMemoryLimit(-1)), processLimit())
	if total := system.TotalMemory(); total > 0 {
		limit = min(limit, float64(total))
	}
	return limit
}

// Free returns the bytes that a job may count on: the [Limit], or what the system has to spare if that is less.
func Free() float64 { return min(Limit(), available()+InUse()) }

// Code is how much of the program itself is in memory, which the collector does not count.
const Code = 56 << 20

// overhead is that, with the runtime and the tables of libraries.
const overhead = Code + 12<<20

// ForData returns how much of a limit on the whole process is left for data: at least half.
func ForData(limit float64) float64 { return max(limit-overhead, limit/2) }

// SpellLimit writes the limit that leaves so many bytes for data.
func SpellLimit(data float64) string { return Spell(min(data+overhead, 2*data)) }

// Spell writes a number of bytes for a message.
func Spell(bytes float64) string { return humanize.IBytes(uint64(max(0, bytes))) }

// Parse reads a size such as 512MiB or 2GB. As in Docker, a bare K, M, G or T is a power of 1024.
func Parse(size string) (uint64, error) {
	if strings.TrimRight(size, "KMGTkmgt") != size {
		size += "i"
	}
	return humanize.ParseBytes(size)
}

// InUse returns the bytes that the last garbage collection found live.
func InUse() float64 {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return float64(live[0].Value.Uint64())
}

// large is the size from which an array is worth special care.
const large = 16 << 20

// Make is make([]T, n) for an array that may be large and read at random. It asks
// for huge pages, with which such reads miss the address cache far less often.
func Make[T uint8 | int32 | uint32 | int64 | float32 | float64](n int) []T {
	array := make([]T, n)
	if size := n * int(unsafe.Sizeof(T(0))); size >= large {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&array[0])), size))
	}
	return array
}

// Release makes the memory of an array that was just dropped ready for the next
// one, if it had so many elements that this matters.
func Release(elements int) {
	if elements >= large/4 {
		runtime.GC()
	}
}
