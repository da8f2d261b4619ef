package system

import "sync/atomic"

// gate counts the work inside a graph, so that the graph can be drained.
type gate struct {
	state atomic.Int64 // the count, with the bit shut once closed
	empty chan struct{}
}

const shut = 1 << 62

// enter admits work unless the gate is closed.
func (g *gate) enter() bool {
	for {
		state := g.state.Load()
		if state&shut != 0 {
			return false
		}
		if g.state.CompareAndSwap(state, state+1) {
			return true
		}
	}
}

// stay takes a second place for one who is inside, even if the gate has closed since.
func (g *gate) stay() { g.state.Add(1) }

func (g *gate) leave() {
	if g.state.Add(-1) == shut {
		close(g.empty)
	}
}

// drain closes the gate and waits for all work to leave. It is called once.
func (g *gate) drain() {
	g.empty = make(chan struct{})
	if g.state.Or(shut) > 0 {
		<-g.empty
	}
}
