package plantest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/archscaler/archscaler/pricing"
)

// Pool is a MachineSet on AWS.
type Pool struct {
	*machinev1.MachineSet
	// Machines are those that exist, oldest first.
	Machines []*Machine

	c       *Cluster
	offer   pricing.Offer
	diskGiB int
}

// Pool adds an empty pool in us-east-1a, with our bounds of 0 to 10 and no capacity annotations.
func (c *Cluster) Pool(name, instanceType string) *Pool {
	p := &Pool{c: c, diskGiB: 120, MachineSet: &machinev1.MachineSet{ObjectMeta: c.Meta(PoolNamespace, name)}}
	p.offer = pricing.Offer{Provider: "aws", Region: "us-east-1", Zone: "us-east-1a"}
	p.Spec.Replicas, p.Spec.Template.Spec.Labels = ptr.To[int32](0), map[string]string{}
	c.pools[name] = p
	c.Add(p.MachineSet)
	return p.Type(instanceType).Bounds(0, 10)
}

// Type edits the instance type.
func (p *Pool) Type(name string) *Pool { p.offer.InstanceType = name; return p.writeSpec() }

// Zone moves the pool to zone a, b or c.
func (p *Pool) Zone(letter string) *Pool {
	p.offer.Zone = p.offer.Region + letter
	return p.writeSpec()
}

// Spot makes the pool's machines spot instances.
func (p *Pool) Spot() *Pool { p.offer.Spot = true; return p.writeSpec() }

// Disk sets the size of the root disk.
func (p *Pool) Disk(gib int) *Pool { p.diskGiB = gib; return p.writeSpec() }

func (p *Pool) writeSpec() *Pool {
	market := ""
	if p.offer.Spot {
		market = `"spotMarketOptions": {},`
	}
	p.Spec.Template.Spec.ProviderSpec.Value = &runtime.RawExtension{Raw: fmt.Appendf(nil,
		`{"kind": "AWSMachineProviderConfig", "instanceType": %q, %s "placement": {"region": %q, "availabilityZone": %q},
		"blockDevices": [{"ebs": {"volumeSize": %d}}]}`, p.offer.InstanceType, market, p.offer.Region, p.offer.Zone, p.diskGiB)}
	return p
}

// Annotate sets an annotation.
func (p *Pool) Annotate(key, value string) *Pool { p.Annotations[key] = value; return p }

// Bounds sets our bounds.
func (p *Pool) Bounds(least, most int) *Pool {
	return p.Annotate("archscaler.io/min-size", strconv.Itoa(least)).Annotate("archscaler.io/max-size", strconv.Itoa(most))
}

// Price sets the hourly price.
func (p *Pool) Price(usd float64) *Pool {
	return p.Annotate("archscaler.io/hourly-price", fmt.Sprint(usd))
}

// Label gives new nodes a label.
func (p *Pool) Label(key, value string) *Pool { p.Spec.Template.Spec.Labels[key] = value; return p }

// Taint gives new nodes a NoSchedule taint.
func (p *Pool) Taint(key string) *Pool {
	p.Spec.Template.Spec.Taints = append(p.Spec.Template.Spec.Taints, NoSchedule(key))
	return p
}

// NoSchedule returns a taint.
func NoSchedule(key string) corev1.Taint {
	return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule}
}

// Size returns the replicas.
func (p *Pool) Size() int { return int(*p.Spec.Replicas) }

// Resize sets the replicas, and creates the machines that are missing or deletes the newest.
func (p *Pool) Resize(replicas int) *Pool {
	for len(p.Machines) < replicas {
		p.Launch(fmt.Sprintf("%s-%03d", p.Name, p.c.serial))
	}
	for len(p.Machines) > replicas {
		p.Machines[len(p.Machines)-1].Remove()
	}
	*p.Spec.Replicas = int32(replicas)
	return p
}

// Machine is a member of a pool.
type Machine struct {
	*machinev1.Machine
	// Node is nil until the machine registers. It has the machine's name.
	Node *corev1.Node
	pool *Pool
}

// Launch adds a replica, and a machine that was created just now.
func (p *Pool) Launch(name string) *Machine {
	m := &Machine{pool: p, Machine: &machinev1.Machine{ObjectMeta: p.c.Meta(PoolNamespace, name), Spec: *p.Spec.Template.Spec.DeepCopy()}}
	m.CreationTimestamp = metav1.NewTime(p.c.Now)
	m.OwnerReferences = []metav1.OwnerReference{{Kind: "MachineSet", Name: p.Name, UID: p.UID, Controller: ptr.To(true)}}
	*p.Spec.Replicas++
	p.Machines = append(p.Machines, m)
	p.c.Add(m.Machine)
	return m
}

// Node adds a replica whose node has been Ready for a day.
func (p *Pool) Node(name string) *corev1.Node {
	m := p.Launch(name)
	node := m.Start()
	m.CreationTimestamp = p.c.Meta("", "").CreationTimestamp
	node.CreationTimestamp, node.Status.Conditions[0].LastTransitionTime = m.CreationTimestamp, m.CreationTimestamp
	return node
}

// Start makes all the pool's machines Ready.
func (p *Pool) Start() {
	for _, m := range p.Machines {
		m.Start()
	}
}

// Register gives the machine a node that is not Ready, of the size that the planner expects.
func (m *Machine) Register() *corev1.Node {
	if m.Node != nil {
		return m.Node
	}
	c, offer := m.pool.c, m.pool.offer
	shape := pricing.Builtin().Shape(offer)
	node := &corev1.Node{ObjectMeta: c.Meta("", m.Name), Spec: corev1.NodeSpec{Taints: slices.Clone(m.Spec.Taints)}}
	node.CreationTimestamp = metav1.NewTime(c.Now)
	node.Labels = map[string]string{
		corev1.LabelHostname: m.Name, corev1.LabelArchStable: shape.Arch.String(), corev1.LabelOSStable: "linux",
		corev1.LabelInstanceTypeStable: offer.InstanceType, corev1.LabelTopologyRegion: offer.Region,
		corev1.LabelTopologyZone: offer.Zone, "topology.ebs.csi.aws.com/zone": offer.Zone, "node-role.kubernetes.io/worker": "",
	}
	maps.Copy(node.Labels, m.Spec.Labels)
	size := func(milliCPU, mib int64) corev1.ResourceList {
		list := Requests(fmt.Sprint(milliCPU, "m"), fmt.Sprint(mib, "Mi"))
		list[corev1.ResourcePods] = resource.MustParse("250")
		list[corev1.ResourceEphemeralStorage] = resource.MustParse(fmt.Sprint(m.pool.diskGiB*9/10, "Gi"))
		if shape.GPUs > 0 {
			list[GPU] = *resource.NewQuantity(shape.GPUs, resource.DecimalSI)
		}
		return list
	}
	node.Status.Capacity = size(shape.CPU*1000, shape.MemoryMiB*95/100)
	node.Status.Allocatable = size(shape.CPU*1000-500, shape.MemoryMiB*95/100-1124)
	c.SetReady(node, false)
	m.Node, m.Status.NodeRef = node, &corev1.ObjectReference{Name: node.Name}
	c.Add(node)
	return node
}

// Start makes the machine's node Ready.
func (m *Machine) Start() *corev1.Node {
	m.pool.c.SetReady(m.Register(), true)
	return m.Node
}

// SetReady changes a node's Ready condition as of now.
func (c *Cluster) SetReady(node *corev1.Node, ready bool) {
	status := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[ready]
	if len(node.Status.Conditions) == 0 || node.Status.Conditions[0].Status != status {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastTransitionTime: metav1.NewTime(c.Now)}}
	}
}

// Fail makes the machine Failed.
func (m *Machine) Fail(message string) {
	m.Status.Phase, m.Status.ErrorMessage = ptr.To(machinev1.PhaseFailed), ptr.To(cmp.Or(message, "no capacity"))
}

// RunOutOfStock leaves the machine Provisioning, with the cloud's error.
func (m *Machine) RunOutOfStock() {
	m.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(`{"conditions": [{"status": "False", "message": "InsufficientInstanceCapacity"}]}`)}
}

// Remove takes away the machine, its replica, its node and the pods there.
func (m *Machine) Remove() {
	p := m.pool
	*p.Spec.Replicas--
	p.Machines = slices.DeleteFunc(p.Machines, func(other *Machine) bool { return other == m })
	p.c.Delete(m.Machine, m.Node)
	for _, pod := range All[*corev1.Pod](p.c) {
		if pod.Spec.NodeName == m.Name {
			p.c.Delete(pod)
		}
	}
}
