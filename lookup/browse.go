package lookup

import (
	"bytes"
	"slices"
	"sort"

	"github.com/atoll/atoll/internal/rawjson"
)

// Query selects entries for Browse.
type Query struct {
	// Search, if set, must occur in the key or in a value of the row, in any letter case.
	Search string
	// After, if set, skips the entries up to and including that key.
	After string
	Limit int
}

// Entry is a row with its key as users write it.
type Entry struct {
	Key string
	Row Row
}

// Listing is one page of a table's entries.
type Listing struct {
	Entries []Entry
	// Total counts the entries that the search finds, on all pages.
	Total int
	// More reports that entries follow the last one here.
	More bool
}

// search is a finished search, kept so that its later pages are quick.
type search struct {
	text  string
	found []ref
}

// Browse lists entries in key order. The first call on a table sorts it.
// It fails if q.After cannot be a key of this table.
func (t *Table) Browse(q Query) (list Listing, ok bool) {
	var s rawjson.Scanner
	found := t.search(q.Search)
	list.Total = len(found)
	if q.After != "" {
		after, _ := new(Matcher).key(&t.keys, t.keys.AppendParts(nil, rawjson.AppendString(nil, q.After), &s), 0)
		if after == nil {
			return list, false
		}
		found = found[sort.Search(len(found), func(i int) bool { return bytes.Compare(t.arena.at(found[i]).key(), after) > 0 }):]
	}
	list.More = len(found) > q.Limit
	for _, r := range found[:min(len(found), q.Limit)] {
		list.Entries = append(list.Entries, Entry{t.keys.textOf(t.arena.at(r), &s), t.arena.at(r).row()})
	}
	return list, true
}

func (t *Table) sort() []ref {
	byKey := func(a, b ref) int { return bytes.Compare(t.arena.at(a).key(), t.arena.at(b).key()) }
	// Sorting page by page stays in the cache, and leaves long runs for the merge.
	pages := slices.Clone(t.pages)
	slices.SortFunc(pages, func(a, b *page) int { return bytes.Compare(a.prefix, b.prefix) })
	all := make([]ref, 0, t.rows)
	for i := range pages {
		start := len(all)
		all = slices.AppendSeq(all, refs(pages[i:i+1]))
		slices.SortFunc(all[start:], byKey)
	}
	slices.SortStableFunc(all, byKey)
	return all
}

func (t *Table) search(text string) []ref {
	if text == "" {
		return t.sorted()
	}
	if last := t.lastSearch.Load(); last != nil && last.text == text {
		return last.found
	}
	want := appendFolded(nil, []byte(text))
	var folded []byte
	holds := func(text []byte) bool {
		folded = appendFolded(folded[:0], text)
		return bytes.Contains(folded, want)
	}
	var s rawjson.Scanner
	keyHolds := func(r record) bool {
		if t.keys.Parts() > 1 { // the parts are values of the row; only the array form is not
			return bytes.ContainsAny(want, `["]`) && holds([]byte(t.keys.textOf(r, &s)))
		}
		return !t.keys.CIDR && holds(r.key())
	}
	rowHolds := func(row []byte) bool {
		if bytes.IndexByte(row, '\\') < 0 && !holds(row) {
			return false
		}
		for value := range rawjson.Scalars(row) {
			if holds(value) {
				return true
			}
		}
		return false
	}
	var found []ref
	for _, r := range t.sorted() {
		if record := t.arena.at(r); keyHolds(record) || rowHolds(record.row().JSON) {
			found = append(found, r)
		}
	}
	t.lastSearch.Store(&search{text, found})
	return found
}
