package lake

// cells is one column's values as text, packed so that a million of them cost the garbage collector nothing.
type cells struct {
	text  []byte
	spans []span
}

type span struct{ start, end int }

var nullSpan = span{-1, -1}

func (c *cells) len() int { return len(c.spans) }

func (c *cells) add(value []byte) {
	if value == nil {
		c.spans = append(c.spans, nullSpan)
		return
	}
	start := len(c.text)
	c.text = append(c.text, value...)
	c.spans = append(c.spans, span{start, len(c.text)})
}

func (c *cells) at(i int) []byte {
	switch s := c.spans[i]; {
	case s == nullSpan:
		return nil
	case s.start == s.end:
		return []byte{}
	default:
		return c.text[s.start:s.end:s.end]
	}
}
