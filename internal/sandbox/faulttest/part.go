package faulttest

import (
	"fmt"
)

// part is one of some equal shares of a sweep's faults. All the parts together are the whole sweep.
type part struct{ number, of int }

func parsePart(text string) (part, error) {
	if text == "" {
		return part{1, 1}, nil
	}
	var p part
	if _, err := fmt.Sscanf(text, "%d/%d", &p.number, &p.of); err != nil || p.number < 1 || p.number > p.of {
		return part{}, fmt.Errorf("PART is %q, and must be like 2/10", text)
	}
	return p, nil
}

func (p part) take(all []*Trial) []*Trial {
	return all[len(all)*(p.number-1)/p.of : len(all)*p.number/p.of]
}
