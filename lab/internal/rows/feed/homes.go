package feed

// Homes finds whether each key of a topic lies in one partition. Its zero value is ready for use.
type Homes struct {
	// Split says that some key has been seen in two.
	Split bool
	first []int32 // each key's partition, counted from 1
}

// See takes an event whose key is not null.
func (h *Homes) See(key, partition int32) {
	for int(key) >= len(h.first) {
		h.first = append(h.first, 0)
	}
	if home := &h.first[key]; *home == 0 {
		*home = partition + 1
	} else if *home != partition+1 {
		h.Split = true
	}
}

// All yields each key that has been seen, with its first partition.
func (h *Homes) All(yield func(key, partition int32) bool) {
	for key, home := range h.first {
		if home > 0 && !yield(int32(key), home-1) {
			return
		}
	}
}
