package terminal

import "golang.org/x/sys/unix"

func commandLine(pid int) ([]byte, error) { return unix.SysctlRaw("kern.procargs2", pid) }
