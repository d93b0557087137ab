package rds

import (
	"io"
)

// leastRange is the smallest request. The one at the end of a file usually brings its footer and its page index at once.
const leastRange = 32 << 10

// remoteFile reads an object by ranges, and remembers the last.
type remoteFile struct {
	size   int64
	get    func(start, length int64) ([]byte, error)
	start  int64
	buffer []byte
}

func (f *remoteFile) ReadAt(to []byte, start int64) (n int, err error) {
	for n < len(to) {
		at := start + int64(n)
		if at < 0 || at >= f.size {
			return n, io.EOF
		}
		if at < f.start || at >= f.start+int64(len(f.buffer)) {
			end := min(f.size, at+max(leastRange, int64(len(to)-n)))
			f.start = max(0, min(at, end-leastRange))
			f.buffer, err = f.get(f.start, end-f.start)
			if err != nil {
				return n, err
			}
		}
		n += copy(to[n:], f.buffer[at-f.start:])
	}
	return n, nil
}
