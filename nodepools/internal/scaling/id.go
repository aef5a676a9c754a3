package scaling

import "github.com/archscaler/archscaler/nodepools"

const (
	// mirrorNamespace is where OpenShift mirrors its MachineSets in Cluster API.
	mirrorNamespace = "openshift-cluster-api"
	// ClusterAPIPrefix keeps the IDs of Cluster API's MachineSets from those of
	// the Machine API. As a prefix, it leaves the stock autoscaler's name whole
	// for the priority expander's patterns.
	ClusterAPIPrefix = "cluster.x-k8s.io/"
)

// MirrorOf returns the ID that the mirror of a Machine API set would have.
func MirrorOf(name string) nodepools.ID {
	return nodepools.ID(ClusterAPIPrefix + "MachineSet/" + mirrorNamespace + "/" + name)
}
