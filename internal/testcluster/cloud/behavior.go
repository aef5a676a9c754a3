package cloud

import (
	"regexp"
	"time"
)

// Forever is a delay that no test outlasts.
const Forever = 1000 * time.Hour

// Stock says what happens to a request for an instance.
type Stock int

// The states of stock.
const (
	InStock Stock = iota
	// Exhausted is AWS's server error for no capacity: the machine stays Provisioning and tries again.
	Exhausted
	// Refused is a client error, as for a quota: the machine turns Failed.
	Refused
)

// Behavior is how a pool's machines and kubelets act. A change also applies
// to machines that exist, so a delay of Forever holds a step until it is lowered.
type Behavior struct {
	Stock Stock
	// A node is Ready a random time between MinBoot and MaxBoot after its
	// launch. It registers, NotReady, about halfway there.
	MinBoot, MaxBoot time.Duration
	// NeverRegisters gives machines an instance but no node.
	NeverRegisters bool
	// NeverReady keeps nodes NotReady.
	NeverReady bool
	// LinkDelay passes between a node's registration and its getting the
	// machine's labels and taints. The node is not Ready before that.
	LinkDelay time.Duration
	// MemoryPercent is a node's memory capacity, out of the nominal size.
	MemoryPercent int64
	// GPUDelay passes between a node's being Ready and its advertising GPUs.
	GPUDelay time.Duration
	// StartupTaint is the key of a NoSchedule taint that nodes register with
	// and lose StartupTaintDelay after they are Ready.
	StartupTaint      string
	StartupTaintDelay time.Duration
	// PodStart is the time from binding to Ready, and PodStop from deletion to gone.
	PodStart, PodStop time.Duration
}

type rule struct {
	pools *regexp.Regexp
	edit  func(*Behavior)
}

// Configure edits the behavior of the pools whose whole name matches a regular
// expression. Edits apply in the order given.
func (c *Cloud) Configure(pools string, edit func(*Behavior)) {
	c.mu.Lock()
	c.rules = append(c.rules, rule{regexp.MustCompile("^(?:" + pools + ")$"), edit})
	c.mu.Unlock()
	for _, instance := range c.Instances() {
		c.wake(instance.Node)
	}
}

// Behavior returns the present behavior of a pool.
func (c *Cloud) Behavior(pool string) Behavior {
	b := Behavior{
		MinBoot:       time.Second,
		MaxBoot:       2 * time.Second,
		LinkDelay:     100 * time.Millisecond,
		MemoryPercent: 95,
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.rules {
		if r.pools.MatchString(pool) {
			r.edit(&b)
		}
	}
	return b
}
