package plantest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
)

// Step takes one step of a controller, and carries out its actions at once. An
// evicted pod is gone, and has no successor.
func (c *Cluster) Step(options ...plan.Option) (*plan.Plan, plan.Actions) {
	p, actions, memory := plan.Step(c.Snapshot(), c.Config, c.Memory, c.Now, options...)
	c.Memory, c.Events = memory, append(c.Events, actions.Events...)
	for _, r := range actions.Resizes {
		c.pools[r.Pool.Name].Resize(r.To)
		c.Memory = c.Memory.Resized(r, c.Now)
	}
	for _, n := range actions.Nominations {
		c.podOf(n.Pod).Status.NominatedNodeName = n.Node
	}
	for _, marking := range actions.Marks {
		nodes := All[*corev1.Node](c)
		node := nodes[slices.IndexFunc(nodes, func(n *corev1.Node) bool { return n.Name == marking.Node.Name })]
		*node = *marking.On(node)
	}
	for _, e := range actions.Evictions {
		c.Delete(c.podOf(e.Pod))
	}
	for _, d := range actions.Deletions {
		for _, pool := range c.pools {
			if i := slices.IndexFunc(pool.Machines, func(m *Machine) bool { return m.Name == d.Name }); i >= 0 {
				pool.Machines[i].Remove()
			}
		}
	}
	return p, actions
}

func (c *Cluster) podOf(pod *cluster.Pod) *corev1.Pod {
	pods := All[*corev1.Pod](c)
	return pods[slices.IndexFunc(pods, func(p *corev1.Pod) bool { return p.UID == pod.UID })]
}

// WantStep takes a step and checks the Growth of its plan.
func (c *Cluster) WantStep(want string) (*plan.Plan, plan.Actions) {
	c.t.Helper()
	p, actions := c.Step()
	if got := Growth(p); got != want {
		c.t.Fatalf("the step buys %q, want %q\nunschedulable: %v\nwarnings: %q", got, want, p.Unschedulable, p.Warnings)
	}
	return p, actions
}

// Restart keeps only the part of the memory that is stored.
func (c *Cluster) Restart() {
	c.t.Helper()
	text, err := c.Memory.Encode()
	if err == nil {
		c.Memory, err = plan.ReadMemory(&corev1.ConfigMap{Data: map[string]string{plan.MemoryKey: text}})
	}
	if err != nil {
		c.t.Fatal(err)
	}
}
