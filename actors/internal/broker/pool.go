package broker

import "sync"

// Pool lends slices that have an element for each message of a batch. Those are about as large as the messages themselves.
type Pool[T any] struct{ pool sync.Pool }

// Get returns n zero values.
func (p *Pool[T]) Get(n int) []T {
	if room, _ := p.pool.Get().(*[]T); room != nil && cap(*room) >= n {
		return (*room)[:n]
	}
	return make([]T, n)
}

// Put takes back what Get returned.
func (p *Pool[T]) Put(room []T) {
	clear(room)
	p.pool.Put(&room)
}
