package nodepools

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Seen is what real nodes show of pools, now and in the past. Any field may be nil.
type Seen struct {
	// Node returns a started, Ready node by name, or nil.
	Node func(name string) *corev1.Node
	// AttachLimits returns a node's volume limits by CSI driver, from its CSINode.
	AttachLimits func(node string) map[string]int64
	// Learned is what Resolve returned last time.
	Learned map[ID]Learned
}

// Learned is what a pool's nodes have shown, kept for when it has none.
type Learned struct {
	// Fingerprint is that of the template which the nodes were made from.
	Fingerprint  string              `json:"fingerprint"`
	Capacity     corev1.ResourceList `json:"capacity,omitempty"`
	Allocatable  corev1.ResourceList `json:"allocatable"`
	Labels       map[string]string   `json:"labels,omitempty"`
	AttachLimits map[string]int64    `json:"attachLimits,omitempty"`
}

// learn returns what is known of the pool's nodes, and from where: the source
// is empty if nothing is.
func (s Seen) learn(d *Declared) (Learned, Source) {
	before := s.Learned[d.ID]
	if before.Fingerprint != d.Fingerprint {
		before = Learned{}
	}
	var now Learned
	for i := range d.Machines {
		if node := s.typicalNode(d, &d.Machines[i]); node != nil {
			now.add(node)
			if s.AttachLimits != nil {
				now.addAttachLimits(s.AttachLimits(node.Name))
			}
		}
	}
	switch {
	case now.Allocatable != nil:
		now.Fingerprint = d.Fingerprint
		now.keepLateArrivals(before)
		return now, FromNode
	case before.Allocatable != nil:
		return before, FromRememberedNode
	}
	return Learned{}, ""
}

// typicalNode returns the machine's node if a new one would be like it.
func (s Seen) typicalNode(d *Declared, m *Machine) *corev1.Node {
	if s.Node == nil || m.Node == "" || m.Outdated || differs(m.Offer.InstanceType, d.Offer.InstanceType) {
		return nil
	}
	node := s.Node(m.Node)
	if node == nil || differs(node.Labels[corev1.LabelInstanceTypeStable], d.Offer.InstanceType) ||
		node.Status.Allocatable.Cpu().Sign() <= 0 || node.Status.Allocatable.Memory().Sign() <= 0 {
		return nil
	}
	return node
}

// differs reports whether both names are stated, and are not the same.
func differs(a, b string) bool { return a != "" && b != "" && !strings.EqualFold(a, b) }

func (l *Learned) add(node *corev1.Node) {
	if l.Allocatable == nil {
		l.Capacity, l.Allocatable = corev1.ResourceList{}, corev1.ResourceList{}
		l.Labels = maps.Clone(node.Labels)
		maps.DeleteFunc(l.Labels, func(key, value string) bool {
			return key == corev1.LabelHostname || value == node.Name || strings.HasPrefix(key, ownPrefix)
		})
	}
	maps.DeleteFunc(l.Labels, func(key, value string) bool { return !hasLabel(node.Labels, key, value) })
	keepSmallest(l.Capacity, node.Status.Capacity)
	keepSmallest(l.Allocatable, node.Status.Allocatable)
}

func keepSmallest(smallest, list corev1.ResourceList) {
	for name, amount := range list {
		if isDevice(name) && amount.IsZero() {
			continue
		}
		if least, ok := smallest[name]; !ok || amount.Cmp(least) < 0 {
			smallest[name] = amount
		}
	}
}

// isDevice reports whether a plugin advertises the resource, which it does only
// some time after the node is Ready.
func isDevice(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

func (l *Learned) addAttachLimits(limits map[string]int64) {
	for driver, limit := range limits {
		if least, ok := l.AttachLimits[driver]; !ok || limit < least {
			l.setAttachLimit(driver, limit)
		}
	}
}

func (l *Learned) setAttachLimit(driver string, limit int64) {
	if l.AttachLimits == nil {
		l.AttachLimits = map[string]int64{}
	}
	l.AttachLimits[driver] = limit
}

// keepLateArrivals carries over the devices and drivers that young nodes do not
// advertise yet.
func (l *Learned) keepLateArrivals(before Learned) {
	for name, amount := range before.Allocatable {
		if _, ok := l.Allocatable[name]; !ok && isDevice(name) {
			l.Allocatable[name], l.Capacity[name] = amount, before.Capacity[name]
		}
	}
	for driver, limit := range before.AttachLimits {
		if _, ok := l.AttachLimits[driver]; !ok {
			l.setAttachLimit(driver, limit)
		}
	}
}
