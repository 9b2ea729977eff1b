package rawjson

// Cursor reads a Value once from start to end. Get and Members read a value again at each level, which
// costs too much for a walk through all of a large message.
type Cursor struct {
	text Value
	at   int // always at the start of a token
}

// NewCursor returns a Cursor that stands at v.
func NewCursor(v Value) Cursor { return Cursor{text: v} }

// Rest returns the text from the value at which the cursor stands. It may go on after that value, so only
// Kind, the Is methods, First, Seek and LeadingText apply to it.
func (c *Cursor) Rest() Value { return c.text[c.at:] }

// Take returns the value at which the cursor stands, and moves past it.
func (c *Cursor) Take() Value {
	start, end := c.at, skipValue(c.text, c.at)
	c.at = skipSpace(c.text, end)
	return c.text[start:end:end]
}

// Next moves to the next element of an array, or the next member of an object. For the first it must stand at the
// container, and for the others after the previous value. At the end it moves past the container, and reports false.
func (c *Cursor) Next() bool {
	opensOrSeparates := !c.atCloser()
	c.at = skipSpace(c.text, c.at+1)
	if opensOrSeparates && c.atCloser() {
		c.at = skipSpace(c.text, c.at+1)
		return false
	}
	return opensOrSeparates
}

func (c *Cursor) atCloser() bool { return c.text[c.at] == '}' || c.text[c.at] == ']' }

// Key returns the key of the member at which the cursor stands, and moves to its value.
func (c *Cursor) Key() Value {
	start, end := c.at, skipString(c.text, c.at)
	c.at = skipSpace(c.text, skipSpace(c.text, end)+1)
	return c.text[start:end:end]
}

// First is Get for the first member with a key. It reads nothing after that member.
func (v Value) First(key string) Value {
	rest := v.Seek(key)
	end := skipValue(rest, 0)
	return rest[:end:end]
}

// Seek is First without reading the member's value: the result is as that of Cursor.Rest.
func (v Value) Seek(key string) Value {
	if !v.IsObject() {
		return nil
	}
	for c := NewCursor(v); c.Next(); c.Take() {
		if string(c.Key().TextBytes()) == key {
			return c.Rest()
		}
	}
	return nil
}

// LeadingText is TextStart for the result of Seek or Cursor.Rest. It reads no more than it returns.
func (v Value) LeadingText(n int) (text []byte, cut bool) {
	if !v.IsString() {
		return nil, false
	}
	window := v[:min(len(v), n+longestEscape+len(`""`))]
	return window[:skipString(window, 0)].TextStart(n)
}
