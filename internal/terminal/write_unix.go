//go:build linux || darwin || freebsd

package terminal

import "golang.org/x/sys/unix"

// write drops the text if the terminal is stopped or full, where an os.File would wait.
// It also does so unless Terraform is the foreground job, as a write from the background could suspend the whole job.
func write(text string) {
	tty, err := unix.Open("/dev/tty", unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(tty) }()
	foreground, err := unix.IoctlGetInt(tty, unix.TIOCGPGRP)
	if err != nil || foreground != unix.Getpgrp() {
		return
	}
	_, _ = unix.Write(tty, []byte(text))
}
