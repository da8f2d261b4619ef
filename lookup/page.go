package lookup

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// page holds the rows whose keys start with prefix and with no longer page's prefix.
type page struct {
	prefix []byte
	parent *page
	// A child page's prefix is stem and one more byte, which is marked in forks.
	stem  []byte
	forks [4]uint64

	slots   []uint64 // open addressing; a slot is zero, or a hash tag above a ref
	lengths []int    // of the keys here, longest first
}

var seed = maphash.MakeSeed()

func hash(key []byte) uint64 { return maphash.Bytes(seed, key) }

// tag is the part of a hash that a slot keeps. It is never zero.
func tag(h uint64) uint64 { return (h | 1) << refBits }

// home is the first slot to try for a hash.
func (p *page) home(h uint64) int {
	i, _ := bits.Mul64(h, uint64(len(p.slots)))
	return int(i)
}

// seek returns the first slot from i on that is empty or has the hash's tag.
func (p *page) seek(i int, h uint64) int {
	for want := tag(h); ; i++ {
		if i == len(p.slots) {
			i = 0
		}
		if slot := p.slots[i]; slot == 0 || slot&^refMask == want {
			return i
		}
	}
}

// slotOf returns the slot that holds key, or the empty one where it belongs.
func (p *page) slotOf(a arena, key []byte, h uint64) *uint64 {
	i := p.seek(p.home(h), h)
	for p.slots[i] != 0 && !bytes.Equal(a.at(ref(p.slots[i])).key(), key) {
		i = p.seek(i+1, h)
	}
	return &p.slots[i]
}

// owns reports whether the index would answer with this page for key.
func (p *page) owns(key []byte) bool {
	if n := len(p.stem); len(key) > n && p.forks[key[n]/64]&(1<<(key[n]%64)) != 0 && bytes.HasPrefix(key, p.stem) {
		return false
	}
	return bytes.HasPrefix(key, p.prefix)
}

// longest finds the longest key that key starts with, here or in an enclosing
// page, and returns its slot, or 0, and its length. With a nil arena it reads no
// row and trusts the tags, so the caller must confirm the key.
func (p *page) longest(a arena, key []byte) (slot uint64, length int) {
	for ; p != nil; p = p.parent {
		for _, n := range p.lengths {
			if n > len(key) {
				continue
			}
			if h := hash(key[:n]); a == nil {
				slot = p.slots[p.seek(p.home(h), h)]
			} else {
				slot = *p.slotOf(a, key[:n], h)
			}
			if slot != 0 {
				return slot, n
			}
		}
		key = key[:max(len(p.prefix)-1, 0)] // longer keys with this start would be in p
	}
	return 0, 0
}
