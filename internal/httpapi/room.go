package httpapi

import "sync"

// lane is the requests that may all be held up by one cause: those of one route for one actor or map.
type lane struct{ route, name string }

// room is the memory that requests share. Nobody waits for it. A lane may hold only
// as much as it leaves free, so one that is stuck takes half, and the others go on.
type room struct {
	mu   sync.Mutex
	free int
	held map[lane]int
}

// take reports whether the lane may hold n more bytes. An idle lane always has room for a request.
func (r *room) take(l lane, n int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.held[l]
	if held > 0 && held+n > r.free-n {
		return false
	}
	r.free, r.held[l] = r.free-n, held+n
	return true
}

func (r *room) give(l lane, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.free += n
	if held := r.held[l] - n; held > 0 {
		r.held[l] = held
	} else {
		delete(r.held, l)
	}
}

func (r *room) left() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.free
}
