package main

import (
	"regexp"
	"strings"
	"testing"
)

func rivalPools() string {
	return setYAML("best", "c7g.xlarge", managed, "placement: {availabilityZone: a}") +
		setYAML("twin", "c7g.xlarge", managed, "placement: {availabilityZone: b}") +
		setYAML("dear", "m6i.xlarge", managed, "") +
		setYAML("halves", "c7g.large", managed, "") +
		setYAML("last-resort", "c6g.xlarge", managed+`, archscaler.io/priority: "-1"`, "") +
		setYAML("paused", "c6g.xlarge", managed+`, archscaler.io/paused: "true"`, "") +
		setYAML("tainted", "c6g.xlarge", managed+`, capacity.cluster-autoscaler.kubernetes.io/taints: "team=a:NoSchedule"`, "") +
		setYAML("loose", "c6g.xlarge", `machine.openshift.io/vCPU: "8"`, "spotMarketOptions: {}, placement: {availabilityZone: c}")
}

func TestExplainPod(t *testing.T) {
	pools := rivalPools()
	for name, c := range map[string]struct {
		workloads, config string
		want              []string
	}{
		"every kind of rival": {workloads: deploymentYAML("web", "3", "1", anyArch), want: []string{
			`Architecture +amd64 or arm64, by its node selector`,
			`Plan +goes to a new node of best, with 2 other pods`,
			`VERDICT\n +best .* chosen\n +twin .* outranked: .* a tie\n`,
			`dear .* outranked: the node's pods would take 1 of its nodes: 0\.1920 USD/h, score 0\.2018 \(\+\d`,
			`halves .* outranked: the node's pods would take 3 of its nodes`,
			`last-resort .* outranked: its priority of -1 is below 0`,
			`paused .* cannot grow: is paused by its annotation`,
			`loose .* cannot grow: is not managed`,
			`tainted .* ruled out: does not tolerate the taint team=a:NoSchedule`,
		}},
		"a limit that its own node reaches": {
			workloads: deploymentYAML("web", "3", "1", anyArch), config: "resourceLimits: {maxNodesTotal: 1}",
			want: []string{`dear .* outranked: the node's pods would take 1 `},
		},
		"a neighbour decides": {workloads: deploymentYAML("web", "1", "1", anyArch) + deploymentYAML("old", "1", "2", ""), want: []string{
			`goes to a new node of dear`, `best .* cannot take all the node's pods, such as apps/old-0: is assumed to need the architecture amd64`,
		}},
		"no place": {workloads: deploymentYAML("web", "1", "96", "nodeSelector: {kubernetes.io/arch: arm64}"), want: []string{
			`gets no place: needs 96 CPU`, `best .* ruled out: needs 96 CPU; this pool offers 3\.5`, `dear .* ruled out: needs the architecture arm64`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			wantMatches(t, outputOf(t, pools+c.workloads, "explain", "pod", "web", "--config", saved(t, "config.yaml", c.config)), c.want...)
		})
	}
}

func TestExplainPool(t *testing.T) {
	input := rivalPools() + setYAML("odd", "zz9.huge", managed, "") + deploymentYAML("web", "3", "1", anyArch)
	config := saved(t, "config.yaml", "scaleDown: {unneededTime: 3m}\npools: [{match: {name: dear}, hourlyPrice: 0.5, weight: 2}]")
	for name, want := range map[string][]string{
		"best":   {`Bounds +0 to 50`, `buys 1 node and removes 0`, `Architecture +instance type +arm64`, `Price +rate card +0\.14`},
		"dear":   {`Price +pools\[0\] +0\.5000`, `weight +pools\[0\] +2`, `unneededTime +config +3m`, `priority +default +0`},
		"paused": {`the pool is paused by its annotation`, `paused +annotation +true`},
		"loose":  {`Type +c6g\.xlarge`, `Zone +c\n`, `Market +spot`, `Bounds +none`, `is not managed`, `estimate`, `8 vCPU, not 4`},
		"odd":    {`Type +zz9\.huge`, `the size of instance type "zz9.huge" is unknown`},
	} {
		wantMatches(t, outputOf(t, input, "explain", "pool", name, "--config", config), want...)
	}
}

func TestExplainAgreesWithThePlanOnEveryNode(t *testing.T) {
	dump := dumpOf(t, 8)
	p := planOf(t, dump)
	if len(p.ScaleDown) == 0 || len(p.ScaleDown) == len(p.Nodes) {
		t.Fatalf("the plan removes %d of %d nodes", len(p.ScaleDown), len(p.Nodes))
	}
	for _, removal := range p.ScaleDown {
		out := outputOf(t, dump, "explain", "node", removal.Node)
		wantMatches(t, out, `Goes +`+removal.Reason, `(.* moves to .*\n){30}`)
		pod, to := regexp.MustCompile(`apps/\S+`).FindString(out), regexp.MustCompile(`moves to (.*)`).FindStringSubmatch(out)[1]
		wantMatches(t, outputOf(t, dump, "explain", "pod", pod), `leaves `+removal.Node+`.*`+to)
	}
	for _, node := range p.Nodes {
		if node.Stays.Reason != "" {
			wantMatches(t, outputOf(t, dump, "explain", "node", node.Name), `Stays .*`+regexp.QuoteMeta(node.Stays.Detail))
		}
	}
}

func TestExplainWhatIsNotOurs(t *testing.T) {
	unmanaged := strings.ReplaceAll(dumpOf(t, 4), "archscaler.io/", "example.com/")
	wantMatches(t, outputOf(t, unmanaged, "explain", "node", "ip-10-0-0-1.ec2.internal"), `Pool +memory-amd64`, `Its pool is not managed`, `Runs 30 pods`)

	master := "---\n{apiVersion: v1, kind: Node, metadata: {name: m, labels: {node-role.kubernetes.io/master: ''}}, status: {capacity: {cpu: 4, memory: 8Gi, pods: 9}}}\n"
	web := deploymentYAML("web", "1", "1", "")
	wantMatches(t, outputOf(t, master+web, "explain", "node", "m"), `control plane`, `Gets +apps/web`)
	wantMatches(t, outputOf(t, master+web, "explain", "pod", "apps/web-0"), `goes to free room on m`)

	twice := web + strings.Replace(web, "namespace: apps", "namespace: shop", 1)
	for args, want := range map[string]string{
		"pod web": "several namespaces", "pod other/web": "no pod or workload", "node x": "no node", "pool x": "no pool", "job x": "only a pod",
	} {
		if _, err := tryCommand(t, twice, strings.Fields("explain "+args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("explain %s: got %v, want %q", args, err, want)
		}
	}
}
