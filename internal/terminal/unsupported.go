//go:build !(linux || darwin || freebsd)

package terminal

import "errors"

func commandLine(int) ([]byte, error) { return nil, errors.ErrUnsupported }

func write(string) {}
