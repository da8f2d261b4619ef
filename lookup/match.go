package lookup

import (
	"bytes"

	"github.com/atoll/atoll/internal/rawjson"
)

// Match is a way to compare a key with those of a table.
type Match uint8

const (
	// Exact finds the same key.
	Exact Match = iota
	// Prefix finds the longest key that the given one starts with. Among networks, that is the narrowest that holds it.
	Prefix
)

// Outcome says how one lookup went.
type Outcome uint8

// The outcomes of a lookup.
const (
	Hit Outcome = iota
	Miss
	NoKey // absent, null, an object or an array
)

// Result is the answer for one key.
type Result struct {
	Row     Row
	Outcome Outcome
}

// Matcher looks up many keys at once. One goroutine uses it at a time. The zero Matcher is ready.
type Matcher struct {
	probes  [groupSize]probe
	text    []byte
	homes   [groupSize]*uint64
	warm    []*byte
	touched byte // keeps the compiler from dropping the loads that warm the cache
}

// groupSize is how many keys go through each stage together.
const groupSize = 64

type probe struct {
	key    []byte
	result *Result
	page   *page
	hash   uint64
	slot   uint64
	length int // of the key that slot should hold
}

// Match fills each result from the next t.Keys().Parts() of values, which are JSON text, or nil if absent.
func (m *Matcher) Match(t *Table, how Match, values [][]byte, results []Result) {
	parts := t.keys.Parts()
	for len(results) > 0 {
		n := min(len(results), groupSize)
		m.group(t, how, values[:n*parts], results[:n])
		values, results = values[n*parts:], results[n:]
	}
}

// group works in stages, so that the cache misses of its keys overlap.
func (m *Matcher) group(t *Table, how Match, values [][]byte, results []Result) {
	m.text = m.text[:0]
	parts, n := t.keys.Parts(), 0
	for i := range results {
		key, outcome := m.key(&t.keys, values[i*parts:(i+1)*parts], 0)
		if results[i] = (Result{Outcome: outcome}); key != nil {
			p := &m.probes[n]
			p.key, p.result, p.page = key, &results[i], t.index.page(key)
			n++
		}
	}
	probes := m.probes[:n]
	if how == Exact {
		m.guessExact(probes)
	} else {
		for i := range probes {
			p := &probes[i]
			p.slot, p.length = p.page.longest(nil, p.key)
		}
	}
	m.warm = m.warm[:0]
	for i := range probes {
		if slot := probes[i].slot; slot != 0 {
			r := t.arena.at(ref(slot))
			m.warm = append(m.warm, &r[0], &r[min(56, len(r)-1)], &r[min(112, len(r)-1)])
		}
	}
	m.touched += touch(m.warm)
	for i := range probes {
		if p := &probes[i]; p.slot != 0 {
			if r := t.arena.at(ref(p.slot)); bytes.Equal(r.key(), p.key[:p.length]) {
				*p.result = Result{r.row(), Hit}
			} else {
				*p.result = t.find(how, p.key) // another key had the same tag
			}
		}
	}
	clear(probes) // or they would keep an old table alive
	for i := range results {
		if results[i].Outcome == Miss {
			m.tryPlain(t, how, values[i*parts:(i+1)*parts], &results[i])
		}
	}
}

// touch reads each place, in a loop so short that the processor has them all under way at once. It then forgets them.
func touch[T byte | uint64](places []*T) (sum byte) {
	for _, place := range places {
		sum += byte(*place)
	}
	clear(places)
	return sum
}

func (m *Matcher) guessExact(probes []probe) {
	for i := range probes {
		p := &probes[i]
		p.hash = hash(p.key)
		m.homes[i] = &p.page.slots[p.page.home(p.hash)]
	}
	m.touched += touch(m.homes[:len(probes)])
	for i := range probes {
		p := &probes[i]
		p.slot, p.length = p.page.slots[p.page.seek(p.page.home(p.hash), p.hash)], len(p.key)
	}
}

// tryPlain retries a miss with its numbers in plain form, in each combination.
func (m *Matcher) tryPlain(t *Table, how Match, parts [][]byte, result *Result) {
	var others uint
	for i, part := range parts {
		if hasOtherForm(part) {
			others |= 1 << i
		}
	}
	for plain := uint(1); plain <= others && result.Outcome == Miss; plain++ {
		if plain&^others == 0 {
			if key, _ := m.key(&t.keys, parts, plain); key != nil {
				*result = t.find(how, key)
			}
		}
	}
}

// key returns the index form of a key, or nil if no row can have it, and the
// outcome if no row does. The parts whose bits are set in plain take their plain form.
func (m *Matcher) key(k *Keys, parts [][]byte, plain uint) ([]byte, Outcome) {
	for _, part := range parts {
		if !IsKey(part) {
			return nil, NoKey
		}
	}
	if plain == 0 && k.verbatim() {
		return rawjson.Text(parts[0]), Miss
	}
	if m.text == nil {
		m.text = make([]byte, 0, 256) // an empty key is not a nil one
	}
	start := len(m.text)
	for i, part := range parts {
		text, ok := rawjson.Text(part), true
		if plain&(1<<i) != 0 {
			text, ok = plainText(part)
		}
		if ok {
			m.text, ok = k.appendPart(m.text, text, i)
		}
		if !ok {
			return nil, Miss
		}
	}
	return m.text[start:], Miss
}

// find looks up one key in index form.
func (t *Table) find(how Match, key []byte) Result {
	var slot uint64
	if p := t.index.page(key); how == Exact {
		slot = *p.slotOf(t.arena, key, hash(key))
	} else {
		slot, _ = p.longest(t.arena, key)
	}
	if slot == 0 {
		return Result{Outcome: Miss}
	}
	return Result{t.arena.at(ref(slot)).row(), Hit}
}
