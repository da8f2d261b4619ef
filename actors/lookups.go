package actors

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"github.com/atoll/atoll/lookup"
)

// Lookups counts how the lookups of one actor went. The zero value is ready.
type Lookups struct {
	mu        sync.Mutex
	outcomes  [3]uint64
	missed    frequent
	conflicts frequent
}

// LookupCounts is a reading of Lookups.
type LookupCounts struct {
	Hits   uint64 `json:"hits"`
	Misses uint64 `json:"misses"`
	NoKey  uint64 `json:"noKey"`
	// MissedKeys are the keys most often missed. Once over a thousand different ones have been, the counts are lower bounds.
	MissedKeys []Count `json:"missedKeys"`
	// Conflicts are the fields in which the message and the table most often differed.
	Conflicts []Count `json:"conflicts"`
}

// Count is how often a key or a field occurred. A long one is cut short, and ends in "…".
type Count struct {
	Key   string `json:"key"`
	Count uint64 `json:"count"`
}

// Counts reads the counts so far.
func (l *Lookups) Counts() LookupCounts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return LookupCounts{l.outcomes[lookup.Hit], l.outcomes[lookup.Miss], l.outcomes[lookup.NoKey], l.missed.top(), l.conflicts.top()}
}

// tally is what one worker has counted and not yet reported, so that the shared counts are off the fast path.
type tally struct {
	outcomes          [3]uint64
	missed, conflicts []sighting
	text              []byte
	conflict          func(path []byte) // addConflict, bound once
}

type sighting struct {
	hash       uint64
	start, end int // in tally.text
}

const keptText = 100

var textSeed = maphash.MakeSeed()

// sight notes the text that was appended to t.text from start.
func (t *tally) sight(start int) sighting {
	hash := maphash.Bytes(textSeed, t.text[start:])
	t.text = t.text[:min(len(t.text), start+keptText+1)]
	return sighting{hash, start, len(t.text)}
}

func (t *tally) add(outcome lookup.Outcome, key [][]byte, to *Lookups) {
	t.outcomes[outcome]++
	if outcome == lookup.Miss {
		start := len(t.text)
		t.text = lookup.AppendText(t.text, key)
		t.missed = append(t.missed, t.sight(start))
	}
	t.spill(to)
}

// spill reports early if much has piled up, as it does within one giant message.
func (t *tally) spill(to *Lookups) {
	if len(t.missed)+len(t.conflicts) >= 1024 {
		t.flush(to)
	}
}

func (t *tally) addConflict(path []byte) {
	start := len(t.text)
	t.text = append(t.text, path...)
	t.conflicts = append(t.conflicts, t.sight(start))
}

func (t *tally) flush(to *Lookups) {
	if t.outcomes == [3]uint64{} && len(t.conflicts) == 0 {
		return
	}
	to.mu.Lock()
	defer to.mu.Unlock()
	for i, n := range t.outcomes {
		to.outcomes[i] += n
	}
	to.missed.add(t.missed, t.text)
	to.conflicts.add(t.conflicts, t.text)
	t.outcomes, t.missed, t.conflicts, t.text = [3]uint64{}, t.missed[:0], t.conflicts[:0], t.text[:0]
	if cap(t.text) > pieceSize {
		t.text = nil
	}
}

// frequent finds the most frequent texts in fixed memory. A text that finds its
// bucket full wears down the weakest one there, and takes its place at zero.
type frequent struct {
	buckets *[256][4]counter
	texts   *[256][4][]byte
}

type counter struct{ hash, count, weight uint64 }

func (f *frequent) add(sightings []sighting, text []byte) {
	if f.buckets == nil && len(sightings) > 0 {
		f.buckets, f.texts = new([256][4]counter), new([256][4][]byte)
	}
next:
	for _, s := range sightings {
		bucket, weakest := &f.buckets[byte(s.hash)], 0
		for i := range bucket {
			if c := &bucket[i]; c.hash == s.hash {
				c.count, c.weight = c.count+1, c.weight+1
				continue next
			} else if c.weight < bucket[weakest].weight {
				weakest = i
			}
		}
		if c := &bucket[weakest]; c.weight > 0 {
			c.weight--
			continue
		}
		kept := &f.texts[byte(s.hash)][weakest]
		bucket[weakest], *kept = counter{s.hash, 1, 1}, append((*kept)[:0], text[s.start:s.end]...)
	}
}

func (f *frequent) top() []Count {
	const most = 10
	counts := []Count{}
	if f.buckets == nil {
		return counts
	}
	for b, bucket := range f.buckets {
		for i, c := range bucket {
			if text := string(f.texts[b][i]); len(text) > keptText {
				counts = append(counts, Count{strings.ToValidUTF8(text[:keptText], "") + "…", c.count})
			} else if c.count > 0 {
				counts = append(counts, Count{text, c.count})
			}
		}
	}
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Key, b.Key)) })
	return counts[:min(len(counts), most)]
}
