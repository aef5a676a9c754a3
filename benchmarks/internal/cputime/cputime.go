// Package cputime is a clock that other programs on the machine hardly affect.
package cputime

import (
	"syscall"
	"time"
)

// Used returns the CPU time of all this process's threads so far.
func Used() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
