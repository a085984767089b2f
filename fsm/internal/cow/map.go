// Package cow is a copy-on-write map, for tables that one goroutine changes while
// others read earlier versions of them.
//
// It is a hash trie. Freezing one takes constant time, and the next change copies
// only the path to its key. Apply looks up several keys for each message, which is
// why this is not an ordered tree: a look-up hashes its key once, and compares it once.
package cow

import (
	"hash/maphash"
	"iter"
	"slices"
)

const (
	levelBits = 4
	fanOut    = 1 << levelBits
	hashBits  = 64

	// maxLeafEntries is how many entries a leaf holds before it is split.
	maxLeafEntries = 8
)

var seed = maphash.MakeSeed()

// Map is a map whose zero value is empty. Copy one only with [Map.Freeze], or if
// it is the result of that.
type Map[K comparable, V any] struct {
	root  *node[K, V]
	count int
	owner *owner // of the nodes made since the last Freeze, which nobody else can see
}

// owner has a size, so that each has an address of its own.
type owner struct{ _ byte }

// node is a branch if it has children, and otherwise a leaf.
type node[K comparable, V any] struct {
	owner    *owner
	children *[fanOut]*node[K, V]
	entries  []entry[K, V]
}

type entry[K comparable, V any] struct {
	hash  uint64
	key   K
	value V
}

// Freeze returns a copy. No change to either of the two shows in the other.
func (m *Map[K, V]) Freeze() Map[K, V] {
	m.owner = nil
	return *m
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int { return m.count }

// Get returns a key's value, or the zero value.
func (m Map[K, V]) Get(key K) V {
	value, _ := m.Lookup(key)
	return value
}

// Lookup returns a key's value, and whether it has one.
func (m Map[K, V]) Lookup(key K) (value V, found bool) {
	hash := maphash.Comparable(seed, key)
	n := m.root
	for path := hash; n != nil && n.children != nil; path >>= levelBits {
		n = n.children[path%fanOut]
	}
	if n != nil {
		if i := n.find(hash, key); i >= 0 {
			return n.entries[i].value, true
		}
	}
	return value, false
}

// Set gives a key a value.
func (m *Map[K, V]) Set(key K, value V) {
	hash := maphash.Comparable(seed, key)
	leaf, shift := m.ownLeaf(hash)
	if i := leaf.find(hash, key); i >= 0 {
		leaf.entries[i].value = value
		return
	}
	leaf.entries = append(leaf.entries, entry[K, V]{hash, key, value})
	m.count++
	if len(leaf.entries) > maxLeafEntries && shift < hashBits {
		m.split(leaf, shift)
	}
}

// Delete removes a key, if it is there. Branches stay, so a map keeps the depth
// of its largest size.
func (m *Map[K, V]) Delete(key K) {
	if _, found := m.Lookup(key); !found {
		return
	}
	hash := maphash.Comparable(seed, key)
	leaf, _ := m.ownLeaf(hash)
	i := leaf.find(hash, key)
	leaf.entries = slices.Delete(leaf.entries, i, i+1)
	m.count--
}

// All yields the entries, in an order that differs between processes. Unless the
// map is a frozen one, it must not change meanwhile.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { m.root.visit(yield) }
}

// Keys yields the keys, as [Map.All] does.
func (m Map[K, V]) Keys() iter.Seq[K] {
	return func(yield func(K) bool) {
		m.root.visit(func(key K, _ V) bool { return yield(key) })
	}
}

// ownLeaf returns the leaf for a hash, ready to be changed, and how many bits of
// the hash lead to it.
func (m *Map[K, V]) ownLeaf(hash uint64) (leaf *node[K, V], shift int) {
	if m.owner == nil {
		m.owner = new(owner)
	}
	n := m.own(&m.root)
	for ; n.children != nil; shift += levelBits {
		n = m.own(&n.children[hash>>shift%fanOut])
	}
	return n, shift
}

// own returns the node at a link, after replacing it if a frozen map may have it too.
func (m *Map[K, V]) own(link **node[K, V]) *node[K, V] {
	switch n := *link; {
	case n == nil:
		*link = &node[K, V]{owner: m.owner}
	case n.owner == m.owner:
	case n.children != nil:
		*link = &node[K, V]{owner: m.owner, children: new(*n.children)}
	default:
		*link = &node[K, V]{owner: m.owner, entries: slices.Clone(n.entries)}
	}
	return *link
}

func (m *Map[K, V]) split(leaf *node[K, V], shift int) {
	leaf.children = new([fanOut]*node[K, V])
	for _, e := range leaf.entries {
		child := m.own(&leaf.children[e.hash>>shift%fanOut])
		child.entries = append(child.entries, e)
	}
	leaf.entries = nil
}

func (n *node[K, V]) find(hash uint64, key K) int {
	for i := range n.entries {
		if e := &n.entries[i]; e.hash == hash && e.key == key {
			return i
		}
	}
	return -1
}

func (n *node[K, V]) visit(yield func(K, V) bool) (more bool) {
	if n == nil {
		return true
	}
	if n.children != nil {
		for _, child := range n.children {
			if !child.visit(yield) {
				return false
			}
		}
	}
	for _, e := range n.entries {
		if !yield(e.key, e.value) {
			return false
		}
	}
	return true
}
