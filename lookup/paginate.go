package lookup

import (
	"cmp"
	"iter"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/atoll/atoll/internal/rawjson"
)

// pageRows is the most rows that a page takes before it splits. Tests lower it.
var pageRows = 8192

// slotsFor leaves a page a quarter empty, so a probe soon meets an empty slot.
func slotsFor(rows int) int { return rows + rows/3 }

// paginator sorts the records of an arena into pages.
type paginator struct {
	arena       arena
	onDuplicate OnDuplicate
	group       errgroup.Group
	// Each range of refs has a range of slots, which serves as scratch space until a page takes it.
	refs  []ref
	slots []uint64

	mu    sync.Mutex
	pages []*page
	rows  int
	clash *[2]ref // the earliest two different rows under one key
}

func paginate(a arena, records int, onDuplicate OnDuplicate) (pages []*page, rows int, clash *[2]ref) {
	g := &paginator{arena: a, onDuplicate: onDuplicate, refs: make([]ref, 0, records), slots: make([]uint64, slotsFor(records))}
	g.group.SetLimit(runtime.GOMAXPROCS(0))
	g.group.Go(func() error { clear(g.slots); return nil }) // an idle core takes the page faults
	a.each(func(r ref) { g.refs = append(g.refs, r) })
	_ = g.group.Wait()
	g.split(&page{}, 0, records)
	_ = g.group.Wait() // no task fails
	return g.pages, g.rows, g.clash
}

// split fills p from a range of refs, after moving the largest groups to child pages until the rest fits.
func (g *paginator) split(p *page, from, to int) {
	rows, spare := g.refs[from:to], g.slots[slotsFor(from):slotsFor(to)]
	if len(rows) <= pageRows {
		g.fill(p, from, to)
		return
	}
	p.stem = g.markGroups(rows, len(p.prefix))
	var counts, starts, order [257]int
	for _, r := range rows {
		counts[r>>refBits]++
	}
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order[1:], func(a, b int) int { return cmp.Compare(counts[a], counts[b]) })
	for i := 1; i < len(order); i++ {
		starts[order[i]] = starts[order[i-1]] + counts[order[i-1]]
	}
	next := starts
	for _, r := range rows {
		spare[next[r>>refBits]] = uint64(r & refMask)
		next[r>>refBits]++
	}
	for i := range rows {
		rows[i] = ref(spare[i])
	}

	for i := len(order) - 1; i > 0 && to-from > pageRows && counts[order[i]] > 0; i-- {
		start, end, fork := from+starts[order[i]], to, byte(order[i]-1)
		p.forks[fork/64] |= 1 << (fork % 64)
		child := &page{parent: p, prefix: g.arena.at(g.refs[start]).key()[:len(p.stem)+1]}
		task := func() error { g.split(child, start, end); return nil }
		if !g.group.TryGo(task) {
			_ = task()
		}
		to = start
	}
	g.fill(p, from, to)
}

// markGroups returns the longest start that the keys share, which is known to be at least known
// bytes. Above each ref it writes the byte that follows, plus one, or zero if the key ends there.
func (g *paginator) markGroups(rows []ref, known int) (stem []byte) {
	group := func(key []byte) ref {
		if len(key) == len(stem) {
			return 0
		}
		return (ref(key[len(stem)]) + 1) << refBits
	}
	first, sure := g.arena.at(rows[0]).key(), 0
	stem = first
	for i, r := range rows {
		key := g.arena.at(r).key()
		n := known
		for end := min(len(key), len(stem)); n < end && key[n] == stem[n]; {
			n++
		}
		if n < len(stem) {
			stem, sure = stem[:n], i
		}
		rows[i] = r | group(key)
	}
	for i := range sure { // these went by a longer stem, so all go on as the first key does
		rows[i] = rows[i]&refMask | group(first)
	}
	return stem
}

// fill hashes a range of refs into p. Rows with the same key come in the source's order.
func (g *paginator) fill(p *page, from, to int) {
	rows := g.refs[from:to]
	if p.slots = g.slots[slotsFor(from):slotsFor(to)]; len(p.slots) == len(rows) { // a probe needs an empty slot to end at
		p.slots = make([]uint64, len(rows)+1)
	}
	clear(p.slots)
	var clash *[2]ref
	kept := 0
	for _, r := range rows {
		key := g.arena.at(r).key()
		h := hash(key)
		slot := p.slotOf(g.arena, key, h)
		switch {
		case *slot == 0:
			kept++
			if !slices.Contains(p.lengths, len(key)) {
				p.lengths = append(p.lengths, len(key))
			}
		case g.onDuplicate == Fail && !rawjson.Equal(g.arena.at(ref(*slot)).row().JSON, g.arena.at(r).row().JSON):
			clash = earlier(clash, &[2]ref{ref(*slot) & refMask, r})
			continue
		case g.onDuplicate != KeepLast:
			continue
		}
		*slot = tag(h) | uint64(r)
	}
	slices.Sort(p.lengths)
	slices.Reverse(p.lengths)

	g.mu.Lock()
	defer g.mu.Unlock()
	g.pages, g.rows, g.clash = append(g.pages, p), g.rows+kept, earlier(g.clash, clash)
}

func earlier(a, b *[2]ref) *[2]ref {
	if a == nil || b != nil && b[1] < a[1] {
		return b
	}
	return a
}

// refs yields the rows of the pages, in no set order.
func refs(pages []*page) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for _, p := range pages {
			for _, slot := range p.slots {
				if slot != 0 && !yield(ref(slot)&refMask) {
					return
				}
			}
		}
	}
}
