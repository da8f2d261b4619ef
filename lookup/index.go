package lookup

import (
	"cmp"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/go-memdb"
)

// index finds the page for a key: the one with the longest prefix of it.
// memdb holds pages, not rows, because an entry there costs some 400 bytes.
type index struct {
	db *memdb.MemDB
	// recent keeps memdb's answers by a key's first reach bytes, since a query
	// costs more than the rest of a lookup. An answer counts only if the page owns the key.
	recent []atomic.Pointer[page]
	reach  int
}

const pageTable = "pages"

var schema = &memdb.DBSchema{Tables: map[string]*memdb.TableSchema{pageTable: {
	Name:    pageTable,
	Indexes: map[string]*memdb.IndexSchema{"id": {Name: "id", Unique: true, Indexer: prefixIndexer{}}},
}}}

// prefixIndexer adds no terminator, which would hide entries from LongestPrefix.
// Its leading byte keeps the root page's entry from being empty, which memdb takes for no key.
type prefixIndexer struct{}

func entry(prefix []byte) []byte {
	return append(append(make([]byte, 0, len(prefix)+1), '/'), prefix...)
}

func (prefixIndexer) FromObject(obj any) (bool, []byte, error) {
	return true, entry(obj.(*page).prefix), nil
}

func (prefixIndexer) FromArgs(args ...any) ([]byte, error) { return entry(args[0].([]byte)), nil }

func (x prefixIndexer) PrefixFromArgs(args ...any) ([]byte, error) { return x.FromArgs(args...) }

func newIndex(pages []*page) (*index, error) {
	db, err := memdb.NewMemDB(schema)
	if err != nil {
		return nil, err
	}
	txn := db.Txn(true)
	defer txn.Abort()
	slots := 0
	for _, p := range pages {
		if err := txn.Insert(pageTable, p); err != nil {
			return nil, err
		}
		slots += len(p.slots)
	}
	txn.Commit()

	// Reach as far as nine rows in ten need: a few long prefixes must not scatter the answers for the rest.
	x := &index{db: db, recent: make([]atomic.Pointer[page], 1<<bits.Len(uint(min(len(pages)*64, slots/32))))}
	slices.SortFunc(pages, func(a, b *page) int { return cmp.Compare(len(a.prefix), len(b.prefix)) })
	for covered, i := 0, 0; covered*10 < slots*9; i++ {
		covered, x.reach = covered+len(pages[i].slots), len(pages[i].prefix)
	}
	return x, nil
}

func (x *index) page(key []byte) *page {
	// Two places for each start, so that two starts that collide do not keep evicting each other.
	h, mask := hash(key[:min(x.reach, len(key))]), uint64(len(x.recent)-1)
	first, second := &x.recent[h&mask], &x.recent[h>>32&mask]
	p := first.Load()
	if p != nil && p.owns(key) {
		return p
	}
	if p != nil {
		if p = second.Load(); p != nil && p.owns(key) {
			return p
		}
		first = second
	}
	found, err := x.db.Txn(false).LongestPrefix(pageTable, "id_prefix", key)
	if err != nil {
		panic(err) // the schema is fixed, so this is a bug; it must not pass for a miss
	}
	p = found.(*page) // the root page matches every key
	first.Store(p)
	return p
}
