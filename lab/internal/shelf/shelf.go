// Package shelf names the temporary store of package temp.
package shelf

import "github.com/latelab/latelab/internal/temp"

// These are those of package temp.
type (
	Shelf        = temp.Shelf
	Item         = temp.Item
	Value[T any] = temp.Value[T]
)

// New is [temp.NewShelf].
func New(dir string) *Shelf { return temp.NewShelf(dir) }

// Keep is [temp.Keep].
func Keep[T any](s *Shelf, v *T) (Value[T], error) { return temp.Keep(s, v) }
