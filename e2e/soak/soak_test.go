//go:build soak

// Package soak runs the controller for a long time under changing load and
// faults. `make soak` starts it; docs/development.md says what it checks.
package soak

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

var (
	duration = flag.Duration("duration", 20*time.Minute, "how long load and faults keep changing")
	seed     = flag.Uint64("seed", 1, "chooses the loads and faults, and their order")
)

const (
	maxNodes, maxPoolSize, maxDisrupted = 24, 7, 3

	// beat is the time between looks at the cluster, and beatsPerUpset that between upsets.
	beat          = time.Second
	beatsPerUpset = 3
	// killShare is the first part of the run. Memory is judged in the rest, on one process.
	killShare = 0.4
)

var config = fmt.Sprintf(`
resourceLimits: {maxNodesTotal: %d}
maxNodeProvisionTime: 30s
scaleUp: {backoff: {initial: 5s, max: 15s}, steering: {maxHold: 10s}}
scaleDown: {unneededTime: 4s, unreadyTime: 10s, delayAfterAdd: 2s, delayAfterFailure: 5s, maxDrainTime: 40s}
consolidation: {minNodeAge: 10s, maxDisruptedNodes: %d}`, maxNodes, maxDisrupted)

var pools = []harness.Pool{
	{Name: "amd-a", Type: "m6i.xlarge", Max: maxPoolSize},
	{Name: "amd-b", Type: "c6i.2xlarge", Max: maxPoolSize, Zone: "us-east-1b"},
	{Name: "arm-a", Type: "m7g.2xlarge", Max: maxPoolSize},
	{Name: "arm-b", Type: "m7g.xlarge", Max: maxPoolSize, Zone: "us-east-1b"},
	{Name: "arm-c", Type: "c7g.xlarge", Max: maxPoolSize, DeletePolicy: "Newest"},
}

type soak struct {
	*harness.Env
	t          *testing.T
	random     *rand.Rand
	proxy      *testcluster.Proxy
	controller *harness.Controller
	start      time.Time

	// repairs end the faults that are in force, by the beat at which they are due.
	repairs map[int][]func()
	beat    int
	// counts is what has happened, for the summary.
	counts map[string]int
	watch  watch
	usage  []usage
}

func TestMain(m *testing.M) { harness.Main(m) }

func TestSoak(t *testing.T) {
	s := &soak{
		Env: harness.New(t), t: t, random: rand.New(rand.NewPCG(*seed, 0)),
		repairs: map[int][]func(){}, counts: map[string]int{}, watch: newWatch(),
	}
	s.setUp()
	defer s.summarize()
	for s.start = time.Now(); time.Since(s.start) < *duration; s.beat++ {
		mayKill := time.Since(s.start).Seconds() < killShare*duration.Seconds()
		s.repair(s.beat)
		if s.beat%beatsPerUpset == 0 {
			s.upset(mayKill)
		}
		s.look()
		if !mayKill {
			s.measure()
		}
		time.Sleep(beat)
	}
	s.judgeUsage()
	s.windDown()
}

func (s *soak) setUp() {
	s.Cloud.Configure(".*", func(b *cloud.Behavior) {
		b.MinBoot, b.MaxBoot, b.PodStart, b.PodStop = 2*time.Second, 6*time.Second, 2*time.Second, time.Second
	})
	s.SetConfig(config)
	s.AddPools(pools...)
	s.proxy = s.Proxy()
	s.controller = s.RunAs(s.proxy.Route(s.Config), "run")
	s.createWorkloads()
}

// windDown ends the faults and takes the load away in two steps, each of which must end cleanly.
func (s *soak) windDown() {
	for due := range s.repairs {
		s.repair(due)
	}
	for _, w := range changing {
		s.resize(w.name, 0)
	}
	s.awaitRest(steadyPods())

	s.watch.ending = true
	for _, w := range steady {
		if w.minAvailable > 0 {
			s.Delete(harness.Budget(w.name, 0))
		}
	}
	for _, w := range steady {
		s.resize(w.name, 0)
	}
	s.awaitRest(0)
	if left := s.Cloud.Instances(); len(left) > 0 {
		s.t.Errorf("with no pod left, these instances still run: %v", left)
	}
	s.controller.Stop()
}

// awaitRest waits until the pods are all Ready, and nothing else has been going on for a while.
func (s *soak) awaitRest(pods int) {
	const calmBeats = 10
	start := time.Now()
	for calm := 0; calm < calmBeats; calm++ {
		if unrest := s.look().unrest(pods); len(unrest) > 0 {
			if calm = 0; time.Since(start) > 2*lingering {
				s.t.Fatalf("the cluster does not come to rest with %d pods: %v\n%s", pods, unrest, s.Describe())
			}
		}
		time.Sleep(beat)
	}
}

func (s *soak) summarize() {
	s.counts["seen: evictions"] = len(s.Seen.Evictions())
	s.counts["seen: machines"] = s.watch.machines.Len()
	for _, request := range s.proxy.Requests("") {
		if s.counts["seen: API requests"]++; request.Faulted {
			s.counts["seen: API requests that met a fault"]++
		}
	}
	for what, names := range s.watch.marked {
		s.counts["seen: "+what] = names.Len()
	}
	var out strings.Builder
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		fmt.Fprintf(&out, "%7d  %s\n", s.counts[what], what)
	}
	s.t.Logf("seed %d, %s with the wind-down, %d violations; the longest-lived mark was %s, for %s\n%s",
		*seed, time.Since(s.start).Round(time.Second), s.watch.violations.Len(),
		s.watch.oldest, s.watch.oldestAge.Round(time.Second), &out)
}
