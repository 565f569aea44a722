package rank

import "slices"

// SortNumbers is [SortWith] for bare keys. It needs room that is as long as they are.
func SortNumbers[T uint32 | uint64](keys, room []T) {
	if len(keys) <= 16*fewItems {
		slices.Sort(keys)
		return
	}
	const width = 11 // bits of a digit
	var used T
	for _, key := range keys {
		used |= key
	}
	from, to := keys, room[:len(keys)]
	for shift := uint(0); used>>shift != 0; shift += width {
		var next [1 << width]int32
		for _, key := range from {
			next[uint64(key)>>(shift&63)%(1<<width)]++
		}
		start := int32(0)
		for digit, n := range &next {
			next[digit], start = start, start+n
		}
		for _, key := range from {
			at := &next[uint64(key)>>(shift&63)%(1<<width)]
			to[*at] = key
			*at++
		}
		from, to = to, from
	}
	copy(keys, from)
}
