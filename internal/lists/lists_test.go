package lists

import (
	"slices"
	"strconv"
	"testing"
)

func TestNothingChangesItsArgument(t *testing.T) {
	numbers, isEven := []int{1, 2, 3, 4}, func(n int) bool { return n%2 == 0 }
	if got := Filter(numbers, isEven); !slices.Equal(got, []int{2, 4}) {
		t.Errorf("Filter gave %v", got)
	}
	if got := Reject(numbers, isEven); !slices.Equal(got, []int{1, 3}) {
		t.Errorf("Reject gave %v", got)
	}
	if got, found := Find(numbers, isEven); got != 2 || !found {
		t.Errorf("Find gave %d, %t", got, found)
	}
	if got, found := Find(numbers[:1], isEven); got != 0 || found {
		t.Errorf("Find gave %d, %t where nothing passes", got, found)
	}
	if got := Map(numbers, strconv.Itoa); !slices.Equal(got, []string{"1", "2", "3", "4"}) {
		t.Errorf("Map gave %v", got)
	}
}
