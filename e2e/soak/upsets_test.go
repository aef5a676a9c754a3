//go:build soak

package soak

import (
	"fmt"
	"net/http"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
)

// upset does one random thing to the cluster, or nothing, which gives it time to shrink.
func (s *soak) upset(mayKill bool) {
	switch n := s.random.IntN(100); {
	case n < 35:
		s.changeLoad()
	case n < 45:
		s.failLaunches()
	case n < 65:
		s.failRequests()
	case n < 68:
		s.cutConnections()
	case n < 80 && mayKill:
		s.counts["done: kills"]++
		s.controller.Restart()
	case n < 83 && mayKill:
		s.counts["done: terminations"]++
		s.controller.Get("/healthz") // a process that has only just started has no signal handler
		s.controller.Stop()
		s.controller.Restart()
	}
}

func pick[T any](s *soak, from []T) T { return from[s.random.IntN(len(from))] }

// within has a fault repaired after at most so many beats.
func (s *soak) within(beats int, repair func()) {
	due := s.beat + 1 + s.random.IntN(beats)
	s.repairs[due] = append(s.repairs[due], repair)
}

func (s *soak) repair(due int) {
	for _, repair := range s.repairs[due] {
		repair()
	}
	delete(s.repairs, due)
}

func (s *soak) changeLoad() {
	s.counts["done: changes of load"]++
	w := pick(s, changing)
	s.resize(w.name, max(0, s.random.Int32N(w.replicas*3/2+1)-w.replicas/2)) // a third of the time, none
}

var launchFailures = []struct {
	name string
	edit func(*cloud.Behavior)
}{
	{"no stock", func(b *cloud.Behavior) { b.Stock = cloud.Exhausted }},
	{"refused", func(b *cloud.Behavior) { b.Stock = cloud.Refused }},
	{"no node", func(b *cloud.Behavior) { b.NeverRegisters = true }},
	{"never Ready", func(b *cloud.Behavior) { b.NeverReady = true }},
}

func (s *soak) failLaunches() {
	pool, failure := pick(s, pools).Name, pick(s, launchFailures)
	s.counts["done: launch failures, "+failure.name]++
	s.Cloud.Configure(pool, failure.edit)
	s.within(60, func() {
		s.Cloud.Configure(pool, func(b *cloud.Behavior) { b.Stock, b.NeverRegisters, b.NeverReady = cloud.InStock, false, false })
	})
}

func (s *soak) failRequests() {
	target := pick(s, []string{"", "/machinesets/", "/machines/", "/nodes/", "/pods/", "/configmaps"})
	fault := testcluster.Fault{
		Match:  `^(POST|PUT|PATCH|DELETE) .*` + target,
		Times:  1 + s.random.IntN(8),
		Status: pick(s, []int{0, 0, http.StatusConflict, http.StatusTooManyRequests, http.StatusInternalServerError}),
	}
	if fault.DropReply = fault.Status == 0; fault.DropReply {
		s.counts["done: API faults, lost reply"]++
	} else {
		s.counts[fmt.Sprint("done: API faults, ", fault.Status)]++
	}
	s.within(20, s.proxy.Inject(fault))
}

func (s *soak) cutConnections() {
	s.counts["done: API outages"]++
	s.proxy.SetReachable(false)
	s.within(beatsPerUpset, func() { s.proxy.SetReachable(true) })
}
