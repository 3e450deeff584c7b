package harness

import (
	"cmp"
	"slices"
)

// Median returns the middle value, and leaves values in their order.
func Median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
