//go:build linux || darwin || freebsd

package provider

import (
	"os"

	"golang.org/x/sys/unix"
)

// openTerminal gives the terminal of which Terraform is the foreground job. A write from the background could suspend the whole job.
func openTerminal() (_ *os.File, isOpen bool) {
	terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err != nil {
		return nil, false
	}
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	if err != nil || foreground != unix.Getpgrp() {
		_ = terminal.Close()
		return nil, false
	}
	return terminal, true
}
