// Package faulttest runs an operation into every fault of every AWS call that it makes.
package faulttest

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

// Soak trades time for coverage: every fault of every call, and many random races instead of a few fixed ones.
var Soak = os.Getenv("RETENTION_SOAK") != ""

const (
	readSample = 1
	// width is more than the cores, because a retry mostly sleeps.
	width = 4
)

// Sweep calls try once to learn an operation's calls, then again for each fault of each call. Each time try makes
// a new world, calls Strike and checks the outcome. Unless soaking, a fixed sample is run: writeSample faults
// of the calls that write, and one of those that only read.
func Sweep(t *testing.T, writeSample int, try func(*testing.T, *Trial)) {
	t.Parallel()
	rehearsal := Trial{rehearsed: map[string]int64{}}
	try(t, &rehearsal)
	slices.SortFunc(rehearsal.calls, func(a, b Call) int { return strings.Compare(a.Name, b.Name) })
	var writes, reads []*Trial
	for _, c := range rehearsal.calls {
		for _, f := range c.faults() {
			// Giving up the wait for a statement that writes sends a cancel, which races with its commit.
			if c.Writes || strings.HasPrefix(c.Name, "DescribeStatement") && f == Fail {
				writes = append(writes, &Trial{At: c.Name, Fault: f, rehearsed: rehearsal.rehearsed})
			} else {
				reads = append(reads, &Trial{At: c.Name, Fault: f, rehearsed: rehearsal.rehearsed})
			}
		}
	}
	chosen := slices.Concat(sample(t, writes, writeSample), sample(t, reads, readSample))
	var trials errgroup.Group
	var ran atomic.Int32
	trials.SetLimit(width)
	for _, r := range chosen {
		trials.Go(func() error {
			t.Run(r.At+" "+string(r.Fault), func(t *testing.T) {
				ran.Add(1)
				try(t, r)
			})
			return nil
		})
	}
	_ = trials.Wait() // Each trial reports for itself.
	t.Logf("ran %d faults; its %d calls have %d faults of writes and %d of reads", ran.Load(), len(rehearsal.calls), len(writes), len(reads))
}

func sample(t *testing.T, all []*Trial, size int) []*Trial {
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	if !Soak {
		return all[:min(len(all), size)]
	}
	return Part(t, all)
}
