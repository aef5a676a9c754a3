package kinds

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The groups of Cluster API and of its providers.
const (
	ClusterAPIGroup     = "cluster.x-k8s.io"
	infrastructureGroup = "infrastructure." + ClusterAPIGroup
	controlPlaneGroup   = "controlplane." + ClusterAPIGroup
)

// ManagedGroups hold the kinds of scope Managed.
var ManagedGroups = []string{ClusterAPIGroup, infrastructureGroup, controlPlaneGroup}

func managed(group, name string, paths ...string) *Kind {
	return &Kind{
		GroupVersion: groupVersion(group, "v1beta2"), Name: name, Resource: strings.ToLower(name) + "s",
		Scope: Managed, Pool: true, form: untyped(paths...),
	}
}

func under(parent string, fields ...string) []string {
	paths := make([]string, len(fields))
	for i, field := range fields {
		paths[i] = parent + "." + field
	}
	return paths
}

var (
	conditionPaths = []string{"status.conditions", "status.v1beta2.conditions"}
	poolPaths      = slices.Concat(conditionPaths,
		under("spec", "clusterName", "replicas", "failureDomains", "template.metadata.labels"),
		under("spec.template.spec", "infrastructureRef", "bootstrap.configRef", "failureDomain", "version", "taints"))
	machinePaths = slices.Concat(conditionPaths, []string{"spec.providerID"},
		under("status", "phase", "nodeRef", "failureMessage", "deprecated.v1beta1.failureMessage"))
	// contractPaths are what any provider's templates and pools may state.
	contractPaths = under("status", "capacity", "nodeInfo", "infrastructureMachineKind")
	awsFields     = []string{"instanceType", "spotMarketOptions", "marketType", "rootVolume.size"}
)

var clusterAPI = []*Kind{
	managed(ClusterAPIGroup, "Cluster", under("spec", "paused", "infrastructureRef", "controlPlaneRef")...),
	managed(ClusterAPIGroup, "MachineDeployment", poolPaths...),
	managed(ClusterAPIGroup, "MachineSet", poolPaths...),
	managed(ClusterAPIGroup, "MachinePool", poolPaths...),
	managed(ClusterAPIGroup, "Machine", machinePaths...),
	managed(infrastructureGroup, "AWSCluster", "spec.region"),
	managed(controlPlaneGroup, "AWSManagedControlPlane", "spec.region"),
	managed(infrastructureGroup, "AWSMachineTemplate", slices.Concat(contractPaths, under("spec.template.spec", awsFields...))...),
	managed(infrastructureGroup, "AWSMachinePool",
		slices.Concat(contractPaths, []string{"spec.availabilityZones"}, under("spec.awsLaunchTemplate", awsFields...))...),
}

// ofProvider returns a new entry for a template or a pool of any provider, or nil.
func ofProvider(gk schema.GroupKind) *Kind {
	if gk.Group == infrastructureGroup && (strings.HasSuffix(gk.Kind, "MachineTemplate") || strings.HasSuffix(gk.Kind, "MachinePool")) {
		return managed(gk.Group, gk.Kind, slices.Clone(contractPaths)...)
	}
	return nil
}

// Understands reports whether the kind can be read in this version. The fields
// that we use of a provider's kinds are the same in all.
func (k *Kind) Understands(version string) bool {
	return k.Group != ClusterAPIGroup || version == "v1beta2" || version == "v1beta1"
}
