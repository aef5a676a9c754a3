// Package testdump makes up a running cluster, as `oc get -o json` would print it.
package testdump

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
)

// PodsPerNode is that of the largest cluster that Kubernetes supports.
const PodsPerNode = 30

// Each pool's type has 8 vCPUs.
var pools = []struct {
	name, instanceType, arch string
	gib                      int
}{
	{"general-amd64", "m6i.2xlarge", "amd64", 32},
	{"memory-amd64", "r6i.2xlarge", "amd64", 64},
	{"compute-amd64", "c6i.2xlarge", "amd64", 16},
	{"general-arm64", "m7g.2xlarge", "arm64", 32},
}

// loads is the highest degree of fullness. Half of the nodes have it.
const loads = 4

type writer struct {
	*bufio.Writer // keeps its first error for Flush
	separator     string
}

func (w *writer) item(format string, args ...any) {
	_, _ = fmt.Fprintf(w, w.separator+format, args...)
	w.separator = ",\n"
}

// Write writes the same cluster for the same number of nodes. It has about as
// many workloads as nodes, and a pod that may not move on every eleventh node.
func Write(out io.Writer, nodes int) error {
	w := &writer{bufio.NewWriter(out), `{"apiVersion":"v1","items":[` + "\n"}
	random := rand.New(rand.NewPCG(1, 2))
	replicas := make([]int, len(pools))
	for n := range nodes {
		p, load := n%len(pools), min(loads, 2+random.IntN(loads))
		pool, node := pools[p], fmt.Sprintf("ip-10-0-%d-%d.ec2.internal", n/250, n%250)
		replicas[p]++
		w.item(machineJSON, pool.name, n, node)
		w.item(nodeJSON, node, pool.instanceType, pool.arch, pool.gib<<10, pool.gib<<10*95/100-1124)
		for i := range PodsPerNode {
			variant := random.IntN(max(2, nodes/loads/len(pools)))
			selector := fmt.Sprintf(`"%s"`, pool.arch)
			if variant%3 != 1 {
				selector = `"amd64","arm64"`
			}
			w.item(podJSON, fmt.Sprintf("%s-%d-%d", pool.name, load, variant), n*PodsPerNode+i, node, selector,
				load*(45+variant%16), load*min(pool.gib, 40)*(50+variant%19)/10, n%11 != 5 || i > 0)
		}
	}
	for p, pool := range pools {
		w.item(setJSON, pool.name, pool.instanceType, replicas[p], nodes+10)
	}
	_, _ = w.WriteString("\n" + `],"kind":"List"}` + "\n")
	return w.Flush()
}

const (
	setJSON = `{"apiVersion":"machine.openshift.io/v1beta1","kind":"MachineSet","metadata":{"name":"%[1]s","namespace":"openshift-machine-api",
"resourceVersion":"1","annotations":{"archscaler.io/min-size":"0","archscaler.io/max-size":"%[4]d"}},
"spec":{"replicas":%[3]d,"selector":{"matchLabels":{"pool":"%[1]s"}},"template":{"metadata":{"labels":{"pool":"%[1]s"}},
"spec":{"providerSpec":{"value":{"instanceType":"%[2]s","placement":{"region":"us-east-1","availabilityZone":"us-east-1a"}}}}}}}`

	machineJSON = `{"apiVersion":"machine.openshift.io/v1beta1","kind":"Machine","metadata":{"name":"%[1]s-%[2]d","namespace":"openshift-machine-api",
"resourceVersion":"1","labels":{"pool":"%[1]s"},"ownerReferences":[{"kind":"MachineSet","name":"%[1]s","controller":true}]},
"status":{"phase":"Running","nodeRef":{"kind":"Node","name":"%[3]s"}}}`

	nodeJSON = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"%[1]s","resourceVersion":"1","creationTimestamp":"2026-01-01T00:00:00Z",
"labels":{"kubernetes.io/hostname":"%[1]s","node.kubernetes.io/instance-type":"%[2]s","kubernetes.io/arch":"%[3]s","kubernetes.io/os":"linux",
"topology.kubernetes.io/zone":"us-east-1a","node-role.kubernetes.io/worker":""}},
"status":{"capacity":{"cpu":"8","memory":"%[4]dMi","pods":"250"},"allocatable":{"cpu":"7500m","memory":"%[5]dMi","pods":"250"},
"conditions":[{"type":"Ready","status":"True","reason":"KubeletReady","lastTransitionTime":"2026-01-01T00:01:00Z"}]}}`

	podJSON = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"%[1]s-5d8f7-%[2]x","namespace":"apps","resourceVersion":"1",
"uid":"00000000-0000-4000-8000-%012[2]x","creationTimestamp":"2026-01-01T00:02:00Z","labels":{"app":"%[1]s","pod-template-hash":"5d8f7"},
"annotations":{"cluster-autoscaler.kubernetes.io/safe-to-evict":"%[7]t","openshift.io/scc":"restricted-v2"},
"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"%[1]s-5d8f7","controller":true}]},
"spec":{"nodeName":"%[3]s","serviceAccountName":"default","priority":0,"terminationGracePeriodSeconds":30,
"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[
{"matchExpressions":[{"key":"kubernetes.io/arch","operator":"In","values":[%[4]s]}]}]}}},
"containers":[{"name":"main","image":"registry.example/%[1]s:1","ports":[{"containerPort":8080,"protocol":"TCP"}],
"env":[{"name":"MODE","value":"production"},{"name":"LOG_LEVEL","value":"info"}],"readinessProbe":{"httpGet":{"path":"/ready","port":8080}},
"resources":{"requests":{"cpu":"%[5]dm","memory":"%[6]dMi"}},"volumeMounts":[{"name":"config","mountPath":"/etc/app"}]}],
"volumes":[{"name":"config","configMap":{"name":"%[1]s"}}],
"tolerations":[{"key":"node.kubernetes.io/not-ready","operator":"Exists","effect":"NoExecute","tolerationSeconds":300},
{"key":"node.kubernetes.io/unreachable","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}]},
"status":{"phase":"Running","qosClass":"Burstable","conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2026-01-01T00:03:00Z"},
{"type":"PodScheduled","status":"True","lastTransitionTime":"2026-01-01T00:02:00Z"}],
"containerStatuses":[{"name":"main","ready":true,"restartCount":0,"image":"registry.example/%[1]s:1","state":{"running":{}}}]}}`
)
