package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/arch"
)

// Node is a node and the pods bound to it.
type Node struct {
	// Node is stripped to the fields that planning reads.
	*corev1.Node
	// Shape is equal for nodes that differ only in name, size and pods.
	Shape        string
	Arch         arch.Set
	Allocatable  Resources
	AttachLimits map[string]int64

	Ready bool
	// Since is when Ready last changed.
	Since time.Time

	Groups    []Group
	Requested Resources
	// Daemons are the DaemonSets that have a pod here.
	Daemons []Owner
}

// NewNode returns a node with no pods.
func NewNode(object *corev1.Node, attachLimits map[string]int64) *Node {
	n := &Node{
		Node:         object,
		Shape:        shapeOf(object),
		Arch:         arch.Of(cmp.Or(object.Labels[corev1.LabelArchStable], object.Status.NodeInfo.Architecture)),
		Allocatable:  ResourcesOf(object.Status.Allocatable),
		AttachLimits: attachLimits,
		Since:        object.CreationTimestamp.Time,
	}
	for driver, limit := range attachLimits {
		n.Allocatable.addOther(attachments(driver), limit)
	}
	for _, condition := range object.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			n.Ready = condition.Status == corev1.ConditionTrue
			if !condition.LastTransitionTime.IsZero() {
				n.Since = condition.LastTransitionTime.Time
			}
		}
	}
	return n
}

// Holding returns a copy of n with these pods in place of its own.
func (n *Node) Holding(groups []Group) *Node {
	next := *n
	next.Groups, next.Requested, next.Daemons = groups, Resources{}, nil
	for _, group := range groups {
		next.Requested.Add(group.Class.Requests, len(group.Pods))
		if !group.Class.Daemon {
			continue
		}
		for _, pod := range group.Pods {
			next.Daemons = append(next.Daemons, pod.Owner)
		}
	}
	return &next
}

// Taint returns the node's first taint with this key.
func (n *Node) Taint(key string) (corev1.Taint, bool) {
	for _, taint := range n.Spec.Taints {
		if taint.Key == key {
			return taint, true
		}
	}
	return corev1.Taint{}, false
}

func shapeOf(node *corev1.Node) string {
	var f fingerprint
	f.labels(node.Labels, corev1.LabelHostname)
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			f.text(taint.Key, taint.Value, string(taint.Effect))
		}
	}
	f.flag(node.Spec.Unschedulable)
	return f.id()
}

func stripNode(node *corev1.Node) *corev1.Node {
	stripped := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion,
			CreationTimestamp: node.CreationTimestamp, DeletionTimestamp: node.DeletionTimestamp,
			Labels: node.Labels, Annotations: node.Annotations,
		},
		Spec: node.Spec,
		Status: corev1.NodeStatus{
			Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable,
			NodeInfo: corev1.NodeSystemInfo{Architecture: node.Status.NodeInfo.Architecture},
		},
	}
	isReady := func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }
	if i := slices.IndexFunc(node.Status.Conditions, isReady); i >= 0 {
		stripped.Status.Conditions = []corev1.NodeCondition{node.Status.Conditions[i]}
	}
	return stripped
}

func compareNodeName(n *Node, name string) int { return strings.Compare(n.Name, name) }
