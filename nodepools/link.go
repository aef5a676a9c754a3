package nodepools

import (
	"path"

	corev1 "k8s.io/api/core/v1"
)

// MachineOf returns the name of the machine that a node says it runs on, or is empty.
func MachineOf(node *corev1.Node) string {
	for _, key := range []string{"machine.openshift.io/machine", "cluster.x-k8s.io/machine"} {
		if name := node.Annotations[key]; name != "" {
			return path.Base(name)
		}
	}
	return ""
}
