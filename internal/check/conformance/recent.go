package conformance

// recent is a map that keeps at least the limit keys that were used last, and at most twice as many.
type recent[K comparable, V any] struct {
	limit        int
	newer, older map[K]V
	forgot       bool // a key has been dropped
}

func (r *recent[K, V]) get(key K) (value V, found bool) {
	value, found = r.newer[key]
	if found {
		return value, true
	}
	value, found = r.older[key]
	if found {
		delete(r.older, key)
		r.put(key, value)
	}
	return value, found
}

func (r *recent[K, V]) put(key K, value V) {
	if len(r.newer) >= r.limit {
		r.forgot = r.forgot || len(r.older) > 0
		clear(r.older) // its memory is used again
		r.older, r.newer = r.newer, r.older
	}
	if r.newer == nil {
		r.newer = map[K]V{}
	}
	r.newer[key] = value
}
