package period

// Range is the periods from one through another, both included.
type Range struct {
	From    Period `json:"from"`
	Through Period `json:"through"`
}

// Contains reports whether a period of the range's grain lies in it.
func (r Range) Contains(p Period) bool { return !p.Before(r.From) && !r.Through.Before(p) }

func (r Range) String() string {
	if r.From == r.Through {
		return r.From.String()
	}
	return r.From.String() + " to " + r.Through.String()
}
