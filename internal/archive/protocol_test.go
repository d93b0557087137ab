package archive_test

import "testing"

func TestArchivesWhatIsDue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.converge()
	w.wantHot("5", "6")
}
