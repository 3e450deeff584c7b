package configstream

import (
	"cmp"
	"math/rand/v2"
	"time"
)

// Backoff is the pause before Follow tries again. It doubles from Min to Max,
// which default to 100 ms and 10 s.
type Backoff struct{ Min, Max time.Duration }

func (b Backoff) withDefaults() Backoff {
	b.Min = cmp.Or(max(b.Min, 0), 100*time.Millisecond)
	b.Max = max(b.Min, cmp.Or(b.Max, 10*time.Second))
	return b
}

// after returns the pause that follows a run of failures. Half of it is left
// to chance, so that a fleet which lost its server does not return as one.
func (b Backoff) after(failures int) time.Duration {
	ceiling := b.Min
	for ; failures > 0 && ceiling < b.Max; failures-- {
		ceiling *= 2
	}
	ceiling = min(ceiling, b.Max)
	return ceiling - rand.N(ceiling/2+1)
}
