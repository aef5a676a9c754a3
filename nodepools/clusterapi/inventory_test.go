package clusterapi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/source"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/clusterapi"
	"github.com/archscaler/archscaler/nodepools/machineapi"
	"github.com/archscaler/archscaler/pricing"
)

const bounded = `annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "5"}`

func object(apiVersion, kind, name, meta, rest string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s, %s}, %s}", apiVersion, kind, namespace, name, meta, rest)
}

func core(kind, name, meta, rest string) string {
	return object("cluster.x-k8s.io/v1beta2", kind, name, meta, rest)
}

func infra(kind, name, rest string) string {
	return object("infrastructure.cluster.x-k8s.io/v1beta2", kind, name, "", rest)
}

func aws(name, spec string) string {
	return infra("AWSMachineTemplate", name, "spec: {template: {spec: {"+spec+"}}}")
}

func using(kind, template string, replicas int) string {
	return fmt.Sprintf("spec: {clusterName: c, replicas: %d, template: {spec: {infrastructureRef: {kind: %s, name: %s}}}}", replicas, kind, template)
}

func onAWS(template string, replicas int) string {
	return using("AWSMachineTemplate", template, replicas)
}

func ownedBy(kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{kind: %s, name: %s, controller: true}]", kind, name)
}

const ours = `annotations: {archscaler.io/max-size: "7"}`

func machineAPISet(name, spec string) string {
	return object("machine.openshift.io/v1beta1", "MachineSet", name, ours,
		"spec: {template: {spec: {providerSpec: {value: {instanceType: m6i.large}}}}, "+spec+"}")
}

// read takes documents the whole way, so that a field which the source trims is missed.
func read(t *testing.T, clusterName string, documents ...string) ([]*nodepools.Pool, string) {
	t.Helper()
	store := cluster.NewStore(machineapi.NewInventory(), clusterapi.NewInventory(clusterName))
	input := source.Input{Paths: []string{"-"}, Stdin: strings.NewReader("---\n" + strings.Join(documents, "\n---\n"))}
	summary, err := source.Load(t.Context(), input, store)
	if err != nil {
		t.Fatal(err)
	}
	snapshot := store.Snapshot()
	pools, _, warnings := nodepools.Resolve(snapshot.Pools, nodepools.Settings{}, pricing.Builtin(), nodepools.Seen{})
	return pools, strings.Join(slices.Concat(summary.Warnings, snapshot.Warnings, warnings), "\n")
}

func outline(p *nodepools.Pool) string {
	size := p.Template.Capacity
	text := fmt.Sprintf("%s %s %d/%d %s %s %s", p.ID, p.Name, p.Replicas, p.Bounds.Max, p.Template.Arch, size.Cpu(), size.Memory())
	for _, m := range p.Machines {
		text += " " + m.Name
		if m.Outdated {
			text += "(" + m.Offer.InstanceType + ")"
		}
	}
	if !p.Shrinkable() {
		text += " unshrinkable"
	}
	return strings.TrimSpace(text + " " + p.Paused)
}

func TestPools(t *testing.T) {
	arm := aws("a/t", "instanceType: m7g.large")
	deployment := core("MachineDeployment", "a/d", bounded, onAWS("t", 1))
	other := strings.NewReplacer("name: d,", "name: e,", "clusterName: c", "clusterName: other").Replace(deployment)
	mirror := []string{aws("openshift-cluster-api/t", "instanceType: m7g.large"), core("MachineSet", "openshift-cluster-api/s", "", onAWS("t", 2))}
	for name, c := range map[string]struct {
		cluster   string
		documents []string
		want      []string
		warning   string
	}{
		"a deployment's set is no pool, though it has its bounds": {
			documents: []string{arm, deployment, core("MachineSet", "a/d-1", bounded+","+ownedBy("MachineDeployment", "d"), onAWS("t", 1)),
				core("Machine", "a/m", ownedBy("MachineSet", "d-1"), ""), core("Machine", "a/master", ownedBy("KubeadmControlPlane", "d"), "")},
			want: []string{"MachineDeployment/a/d d 1/5 arm64 2 8Gi m"},
		},
		"labels stand in for the sets that a dump lacks": {
			documents: []string{arm, deployment, core("Machine", "a/m", "labels: {cluster.x-k8s.io/deployment-name: d},"+ownedBy("MachineSet", "d-1"), "")},
			want:      []string{"MachineDeployment/a/d d 1/5 arm64 2 8Gi m"},
		},
		"a held machine that has outlived its pool": {
			documents: []string{core("Machine", "a/m", "finalizers: [archscaler.io/removing],"+ownedBy("MachineSet", "d-1"), "")},
			warning:   "Machine a/m has no pool: take the finalizer",
		},
		"a rollout": {
			documents: []string{arm, aws("a/old", "instanceType: m6i.large"), deployment,
				core("MachineSet", "a/d-0", ownedBy("MachineDeployment", "d"), onAWS("old", 1)), core("Machine", "a/m", ownedBy("MachineSet", "d-0"), "")},
			want: []string{"MachineDeployment/a/d d 1/5 arm64 2 8Gi m(m6i.large) unshrinkable"},
		},
		"a finished rollout": {
			documents: []string{arm, deployment, core("MachineSet", "a/d-0", ownedBy("MachineDeployment", "d"), onAWS("old", 0))},
			want:      []string{"MachineDeployment/a/d d 1/5 arm64 2 8Gi"},
		},
		"a paused cluster": {
			documents: []string{arm, deployment, core("Cluster", "a/c", "", "spec: {paused: true}")},
			want:      []string{"MachineDeployment/a/d d 1/5 arm64 2 8Gi its Cluster is paused"},
		},
		"another provider's status, under an annotation": {
			documents: []string{
				infra("HCloudMachineTemplate", "a/t", `status: {capacity: {cpu: 8, memory: 16Gi}, nodeInfo: {architecture: arm64}}`),
				core("MachineSet", "a/s", `annotations: {archscaler.io/max-size: "5", capacity.cluster-autoscaler.kubernetes.io/cpu: "6"}`, using("HCloudMachineTemplate", "t", 0))},
			want: []string{"cluster.x-k8s.io/MachineSet/a/s s 0/5 arm64 6 16Gi"},
		},
		"a status that belies the instance type": {
			documents: []string{deployment, infra("AWSMachineTemplate", "a/t", `spec: {template: {spec: {instanceType: m7g.large}}}, status: {capacity: {cpu: "1", memory: 500m}}`)},
			want:      []string{"MachineDeployment/a/d d 1/5 arm64 2 8Gi"}, warning: "1 vCPU, not 2",
		},
		"an Auto Scaling group only grows": {
			documents: []string{core("MachinePool", "a/p", bounded, using("AWSMachinePool", "t", 0)),
				infra("AWSMachinePool", "a/t", "spec: {awsLaunchTemplate: {instanceType: m7g.large}}, status: {infrastructureMachineKind: AWSMachine}")},
			want: []string{"MachinePool/a/p p 0/5 arm64 2 8Gi unshrinkable"},
		},
		"a MachinePool without Machines": {
			documents: []string{core("MachinePool", "a/p", bounded, using("AzureMachinePool", "t", 2))}, warning: "gives it no Machines",
		},
		"a missing template": {documents: []string{deployment}, warning: `AWSMachineTemplate "t", was not found`},
		"a mistyped field":   {documents: []string{core("MachineDeployment", "a/d", bounded, "spec: {replicas: two}")}, warning: "MachineDeployment a/d is left out: spec.replicas cannot be this string"},
		"a placeholder":      {documents: []string{deployment, aws("a/t", `instanceType: "${TYPE}"`)}, warning: `unrendered placeholder "${TYPE}"`},
		"an old version":     {documents: []string{arm, strings.Replace(deployment, "v1beta2", "v1alpha4", 1)}, warning: "v1alpha4 is not read"},
		"two clusters":       {documents: []string{arm, deployment, other}, warning: "choose one with --cluster-name"},
		"one of two":         {cluster: "other", documents: []string{arm, deployment, other}, want: []string{"MachineDeployment/a/e e 1/5 arm64 2 8Gi"}},
		"neither of two":     {cluster: "typo", documents: []string{arm, deployment, other}, warning: `clusters are ["c" "other"]`},
		"namesakes": {
			documents: []string{arm, core("MachineSet", "a/s", bounded, onAWS("t", 0)), machineAPISet("a/s", ""), machineAPISet("b/s", "")},
			want: []string{"MachineSet/a/s MachineSet/a/s 1/7 amd64 2 8Gi", "MachineSet/b/s b/s 1/7 amd64 2 8Gi",
				"cluster.x-k8s.io/MachineSet/a/s cluster.x-k8s.io/MachineSet/a/s 0/5 arm64 2 8Gi"},
		},
		"a mirror without authority": {
			documents: append(mirror, machineAPISet("openshift-machine-api/s", "authoritativeAPI: MachineAPI")),
			want:      []string{"MachineSet/openshift-machine-api/s s 1/7 amd64 2 8Gi"},
		},
		"a mirror with authority": {
			documents: append(mirror, machineAPISet("openshift-machine-api/s", "authoritativeAPI: ClusterAPI")),
			want:      []string{"cluster.x-k8s.io/MachineSet/openshift-cluster-api/s s 2/7 arm64 2 8Gi"},
		},
		"a migration": {
			documents: append(mirror, machineAPISet("openshift-machine-api/s", "authoritativeAPI: ClusterAPI}, status: {authoritativeAPI: Migrating")),
			want:      []string{"MachineSet/openshift-machine-api/s s 1/7 amd64 2 8Gi it is migrating between the Machine API and Cluster API"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			pools, warnings := read(t, c.cluster, c.documents...)
			var got []string
			for _, pool := range pools {
				got = append(got, outline(pool))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("pools (-want +got):\n%s", diff)
			}
			if !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("got the warnings %q, want %q", warnings, c.warning)
			}
		})
	}
}

func TestTemplate(t *testing.T) {
	pools, warnings := read(t, "",
		core("Cluster", "a/c", "", "spec: {controlPlaneRef: {kind: AWSManagedControlPlane, name: eks}}"),
		object("controlplane.cluster.x-k8s.io/v1beta2", "AWSManagedControlPlane", "a/eks", "", "spec: {region: eu-central-1}"),
		aws("a/t", "instanceType: g4dn.xlarge, spotMarketOptions: {}, rootVolume: {size: 40}"),
		core("MachineDeployment", "a/d", `annotations: {archscaler.io/max-size: "5", capacity.cluster-autoscaler.kubernetes.io/labels: flag=1,
 capacity.cluster-autoscaler.kubernetes.io/gpu-type: example.com/gpu}`,
			`spec: {clusterName: c, template: {metadata: {labels: {team: a, node-role.kubernetes.io/gpu: "", x.node.cluster.x-k8s.io/y: z}},
 spec: {taints: [{key: gpu, effect: NoSchedule, propagation: Always}], infrastructureRef: {kind: AWSMachineTemplate, name: t}}}}`))
	if len(pools) != 1 {
		t.Fatal(warnings)
	}
	p := pools[0]
	size := p.Template.Capacity
	got := fmt.Sprint(p.Offer, p.NodeLabels, p.PlatformLabels, p.Template.Taints[0].Key, " ", size.StorageEphemeral(), size.Pods(), size.Name("example.com/gpu", ""))
	want := "{aws g4dn.xlarge eu-central-1  true } map[flag:1 node-role.kubernetes.io/gpu: x.node.cluster.x-k8s.io/y:z] map[cluster.x-k8s.io/interruptible:]gpu 40Gi 250 1"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestPhases(t *testing.T) {
	unready := func(reason, message string) string {
		return fmt.Sprintf(`conditions: [{type: InfrastructureReady, status: "False", reason: %s, message: %q}]`, reason, message)
	}
	for status, want := range map[string]nodepools.Phase{
		"phase: Pending":                                                         nodepools.Provisioning,
		"nodeRef: {name: n1}":                                                    nodepools.Running,
		"phase: Deleting":                                                        nodepools.Deleting,
		"failureMessage: gone, nodeRef: {name: n1}":                              nodepools.Failed,
		"deprecated: {v1beta1: {failureMessage: gone}}":                          nodepools.Failed,
		unready("InstanceTerminated", "") + ", nodeRef: {name: n1}":              nodepools.Failed,
		unready("InstanceProvisionFailed", "api error VcpuLimitExceeded"):        nodepools.Failed,
		unready("InstanceProvisionFailed", "api error RequestLimitExceeded"):     nodepools.Provisioning,
		unready("InstanceProvisionFailed", "InsufficientInstanceCapacity"):       nodepools.OutOfStock,
		"v1beta2: {" + unready("NotReady", "ZONE_RESOURCE_POOL_EXHAUSTED") + "}": nodepools.OutOfStock,
	} {
		pools, _ := read(t, "", aws("a/t", "instanceType: m7g.large"), core("MachineSet", "a/s", bounded, onAWS("t", 1)),
			core("Machine", "a/m", ownedBy("MachineSet", "s"), "status: {"+status+"}"))
		if got := pools[0].Machines[0].Phase; got != want {
			t.Errorf("%s: got phase %d, want %d", status, got, want)
		}
	}
}
