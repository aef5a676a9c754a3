package synthetic

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
)

// Schedule binds the pending pods that fit on the nodes of the cluster's
// snapshot. Of the others, it keeps at most so many.
func (c *Cluster) Schedule(snapshot *cluster.Snapshot, keep int) {
	sim, bound := fit.New(snapshot, snapshot.Nodes), map[string]string{}
	for pod := range cluster.Pods(snapshot.Pending) {
		d := sim.Demand(pod.Class)
		d.Arch = pod.Class.Arch
		if h, found := sim.Next(d, 0); found {
			sim.Place(d, h, 1)
			bound[pod.Name] = sim.Node(h).Name
		}
	}
	var pending []*corev1.Pod
	c.Pods = slices.DeleteFunc(c.Pods, func(pod *corev1.Pod) bool {
		if node, fits := bound[pod.Name]; fits {
			pod.Spec.NodeName, pod.Status = node, running
		} else if pod.Spec.NodeName == "" {
			pending = append(pending, pod)
		}
		return pod.Spec.NodeName == ""
	})
	c.Pods = append(c.Pods, pending[:min(len(pending), keep)]...)
}
