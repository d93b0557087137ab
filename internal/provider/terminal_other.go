//go:build !(linux || darwin || freebsd)

package provider

import "os"

func openTerminal() (_ *os.File, isOpen bool) { return nil, false }
