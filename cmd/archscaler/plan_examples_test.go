package main

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// The checks here share no code with the planner: they read an example's files
// and the printed plan.

type printedPlan struct {
	ScaleUp []struct {
		Pool       string
		From, To   int
		HourlyCost float64
		Nodes      []struct{ Pods []string }
	}
	HourlyCost struct{ After, LowerBound float64 }
}

// exampleItems reads the items of a list. Pools fit too, as far as their metadata goes.
func exampleItems(t *testing.T, path string) []appsv1.Deployment {
	var list struct{ Items []appsv1.Deployment }
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	if err != nil {
		t.Fatal(err)
	}
	return list.Items
}

type exampleNode struct {
	corev1.Node
	milliCPU, memory int64
	apps             map[string]int
}

func newExampleNode(pool metav1.ObjectMeta) *exampleNode {
	cpus, _ := strconv.ParseInt(pool.Annotations["machine.openshift.io/vCPU"], 10, 64)
	mib, _ := strconv.ParseInt(pool.Annotations["machine.openshift.io/memoryMb"], 10, 64)
	n := &exampleNode{milliCPU: cpus*1000 - 500, memory: (mib*95/100 - 1124) << 20, apps: map[string]int{}}
	n.Name, n.Labels = pool.Name, map[string]string{}
	for label := range strings.SplitSeq(pool.Annotations["capacity.cluster-autoscaler.kubernetes.io/labels"], ",") {
		key, value, _ := strings.Cut(label, "=")
		n.Labels[key] = value
	}
	return n
}

func (n *exampleNode) run(t *testing.T, workload appsv1.Deployment) {
	spec := workload.Spec.Template.Spec
	requests := spec.Containers[0].Resources.Requests
	n.milliCPU, n.memory = n.milliCPU-requests.Cpu().MilliValue(), n.memory-requests.Memory().Value()
	n.apps[workload.Name]++
	if suits, _ := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec}).Match(&n.Node); !suits {
		t.Errorf("%s cannot run in %s", workload.Name, n.Name)
	}
	if n.milliCPU < 0 || n.memory < 0 {
		t.Errorf("a node of %s is overfull", n.Name)
	}
	if spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil && n.apps[workload.Name] > 1 {
		t.Errorf("two pods of %s share a node", workload.Name)
	}
}

func fillExampleNodes(t *testing.T, p printedPlan, pools, workloads []appsv1.Deployment) (nodes []*exampleNode) {
	named := func(list []appsv1.Deployment, name string) appsv1.Deployment {
		return list[slices.IndexFunc(list, func(d appsv1.Deployment) bool { return d.Name == name })]
	}
	placed := map[string]bool{}
	for _, growth := range p.ScaleUp {
		pool := named(pools, growth.Pool).ObjectMeta
		most, _ := strconv.Atoi(pool.Annotations["machine.openshift.io/cluster-api-autoscaler-node-group-max-size"])
		if growth.To > most || growth.To-growth.From != len(growth.Nodes) {
			t.Errorf("%s goes from %d to %d with %d nodes", pool.Name, growth.From, growth.To, len(growth.Nodes))
		}
		for _, bought := range growth.Nodes {
			n := newExampleNode(pool)
			nodes = append(nodes, n)
			for _, w := range workloads {
				if w.Kind == "DaemonSet" {
					n.run(t, w)
				}
			}
			for _, pod := range bought.Pods {
				if placed[pod] {
					t.Errorf("%s is placed twice", pod)
				}
				placed[pod] = true
				n.run(t, named(workloads, pod[len("apps/"):strings.LastIndex(pod, "-")]))
			}
		}
	}
	return nodes
}

func checkReplicas(t *testing.T, w appsv1.Deployment, nodes []*exampleNode) {
	total, zones := 0, map[string]int{}
	for _, n := range nodes {
		total += n.apps[w.Name]
		zones[n.Labels[corev1.LabelTopologyZone]] += n.apps[w.Name]
	}
	if total != int(*w.Spec.Replicas) {
		t.Errorf("%d of the %d pods of %s are placed", total, *w.Spec.Replicas, w.Name)
	}
	counts := slices.Sorted(maps.Values(zones))
	for _, spread := range w.Spec.Template.Spec.TopologySpreadConstraints {
		if len(counts) != 3 || counts[2]-counts[0] > int(spread.MaxSkew) {
			t.Errorf("%s is spread as %v", w.Name, zones)
		}
	}
}

func TestPlansOfTheExamples(t *testing.T) {
	// The bound ignores zone spread, so it is looser there.
	for name, maxRatio := range map[string]float64{"one-arm-pod": math.Inf(1), "services": 1.05, "zonal": 1.10} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join("../../examples", name)
			var p printedPlan
			if err := json.Unmarshal([]byte(mustPlan(t, "", "-f", dir, "-o", "json")), &p); err != nil {
				t.Fatal(err)
			}
			workloads := exampleItems(t, filepath.Join(dir, "workloads.json"))
			nodes := fillExampleNodes(t, p, exampleItems(t, filepath.Join(dir, "pools.json")), workloads)
			for _, w := range workloads {
				if w.Kind == "Deployment" {
					checkReplicas(t, w, nodes)
				}
			}
			sum := 0.0
			for _, growth := range p.ScaleUp {
				sum += growth.HourlyCost
			}
			cost := p.HourlyCost
			t.Logf("%+v", cost)
			if math.Abs(sum-cost.After) > 1e-5 || cost.LowerBound <= 0 || cost.After < cost.LowerBound || cost.After > maxRatio*cost.LowerBound {
				t.Errorf("the purchases cost %v, and the plan says %+v", sum, cost)
			}
		})
	}
}
