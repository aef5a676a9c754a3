package synthetic

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// runningReplicas is the mean size of a running workload.
const runningReplicas = 50

// constrain lets three workloads in five run on both architectures, keeps the
// replicas of one in seven on different nodes, and spreads one in four over the zones.
func (c *Cluster) constrain(w *workload, arch string, zones int) {
	if c.random.IntN(5) < 3 {
		w.runOn("amd64", "arm64")
	} else {
		w.runOn(arch)
	}
	if c.random.IntN(7) == 0 {
		w.keepApart()
	}
	if c.random.IntN(4) == 0 && zones > 1 {
		w.spreadOverZones()
	}
}

// addRunning gives each instance type workloads of a size that suits it. One in
// four has a disruption budget.
func (c *Cluster) addRunning() {
	if c.spec.Nodes == 0 {
		return
	}
	for pools := range slices.Chunk(c.pools, c.spec.zones()) {
		workloads, replicas := c.workloadsFor(pools), map[*workload]int{}
		for _, p := range pools {
			for i := range p.replicas {
				machine, node := p.member(i)
				c.Setting, c.nodes = append(c.Setting, machine, node), append(c.nodes, node)
				for _, w := range slices.Concat(daemons, c.tenants(p, workloads)) {
					c.addPod(w, node.Name)
					replicas[w]++
				}
			}
		}
		for i, w := range workloads {
			c.Setting = append(c.Setting, w.replicaSet(replicas[w]))
			if i%4 == 0 {
				c.Setting = append(c.Setting, w.budget(replicas[w]))
			}
		}
	}
}

// workloadsFor takes pools of one instance type.
func (c *Cluster) workloadsFor(pools []*pool) []*workload {
	first, perNode := pools[0], c.spec.PodsPerNode
	workloads := make([]*workload, max(2*perNode, len(pools)*first.replicas*perNode/runningReplicas))
	share := func(room int64) int64 {
		return int64(float64(room) * c.spec.Utilization / float64(perNode) * (0.25 + 1.5*c.random.Float64()))
	}
	for i := range workloads {
		workloads[i] = newWorkload("ReplicaSet", fmt.Sprintf("%s-app-%d", first.name, i), size{share(first.room.cpu), share(first.room.memory)})
		c.constrain(workloads[i], first.arch, len(pools))
	}
	return workloads
}

// tenants draws the workloads of one node, until they fit on it.
func (c *Cluster) tenants(p *pool, workloads []*workload) []*workload {
	for {
		var drawn []*workload
		for len(drawn) < c.spec.PodsPerNode-len(daemons) {
			if w := pick(c.random, workloads...); !slices.Contains(drawn, w) {
				drawn = append(drawn, w)
			}
		}
		free := p.room
		for _, w := range slices.Concat(daemons, drawn) {
			free = size{free.cpu - w.size.cpu, free.memory - w.size.memory}
		}
		if free.cpu >= 0 && free.memory >= 0 {
			return drawn
		}
	}
}

// addPending gives each workload one pod, and the rest more often to the first ones.
func (c *Cluster) addPending() {
	if c.spec.Pending == 0 {
		return
	}
	replicas := slices.Repeat([]int{1}, c.spec.Workloads)
	for range c.spec.Pending - len(replicas) {
		replicas[c.random.IntN(1+c.random.IntN(len(replicas)))]++
	}
	for i, n := range replicas {
		w := newWorkload("ReplicaSet", fmt.Sprintf("new-%d", i), c.pendingSize(i))
		c.constrain(w, pick(c.random, "amd64", "amd64", "amd64", "arm64"), c.spec.zones())
		c.Setting = append(c.Setting, w.replicaSet(n))
		for range n {
			if pod := c.addPod(w, ""); c.spec.Pinned {
				c.pin(pod, pick(c.random, c.nodes...))
			}
		}
	}
}

func (c *Cluster) pendingSize(workload int) size {
	cpu := pick[int64](c.random, 100, 250, 250, 500, 500, 1000, 1000, 2000, 4000)
	s := size{cpu, cpu * pick[int64](c.random, 1, 2, 2, 4, 4, 8) * 1024 / 1000}
	if c.spec.Distinct {
		s = size{s.cpu + int64(workload%100), s.memory + int64(workload/100)}
	}
	if c.spec.Oversized {
		s.cpu += 500_000
	}
	return s
}

func (c *Cluster) pin(pod *corev1.Pod, node *corev1.Node) {
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name},
	}}}
	c.Setting = append(c.Setting,
		&corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod.Name},
			Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: pod.Name},
			Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
		},
		&corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
			Spec:       corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: nodesWith(corev1.LabelHostname, node.Name)}},
		})
}
