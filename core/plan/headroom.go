package plan

import (
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/archscaler/archscaler/cluster"
)

// headroomNamespace is no valid namespace, so no real pod is in it.
const headroomNamespace = "(headroom)"

func isHeadroom(pod *cluster.Pod) bool { return pod.Namespace == headroomNamespace }

func (p *pass) isHeadroomSlot(slot string) bool {
	return slices.ContainsFunc(p.headroom, func(g cluster.Group) bool { return g.Class.Slot == slot })
}

// headroomClasses makes pods of the spare room that the config asks for. They
// exist only in the plan, and yield to every real pod.
func (p *pass) headroomClasses() []*cluster.Class {
	var classes []*cluster.Class
	for _, h := range p.cfg.ScaleUp.Headroom {
		group := cluster.Group{Class: cluster.ClassOf(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: headroomNamespace},
			Spec: corev1.PodSpec{
				Priority:     ptr.To[int32](math.MinInt32),
				NodeSelector: h.NodeSelector,
				Tolerations:  h.Tolerations,
				Containers:   []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: h.Requests}}},
			},
		})}
		for i := range h.Replicas {
			group.Pods = append(group.Pods, &cluster.Pod{Class: group.Class, PodFacts: cluster.PodFacts{
				Namespace: headroomNamespace, Name: h.Name + "-" + strconv.Itoa(i),
				Workload: cluster.Owner{Kind: "Headroom", Namespace: headroomNamespace, Name: h.Name},
			}})
		}
		if len(group.Pods) > 0 {
			p.headroom, classes = append(p.headroom, group), append(classes, group.Class)
		}
	}
	return classes
}
