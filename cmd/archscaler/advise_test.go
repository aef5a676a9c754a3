package main

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/archscaler/archscaler/core/suggest"
)

// keptAdvice checks each promise against a plan with the manifests so far added.
func keptAdvice(t *testing.T, input string, args ...string) (suggest.Advice, string) {
	t.Helper()
	advice := decoded[suggest.Advice](t, outputOf(t, input, append([]string{"advise", "-o", "json"}, args...)...))
	before, manifests := planOf(t, input, args...), ""
	for _, addition := range advice.Additions {
		for _, pool := range addition.Pools {
			manifests += "---\n" + pool.Manifest
		}
		after := planOf(t, input, append([]string{"-f", saved(t, "added.yaml", manifests)}, args...)...)
		saving, placed := 730*(before.HourlyCost.After-after.HourlyCost.After), len(before.Unschedulable)-len(after.Unschedulable)
		if math.Abs(saving-addition.MonthlySaving) > 0.01 || placed != addition.PodsPlaced || saving <= 0 && placed <= 0 {
			t.Errorf("%s saves %.2f and places %d, but %.2f and %d were promised", addition.InstanceType, saving, placed, addition.MonthlySaving, addition.PodsPlaced)
		}
		before = after
	}
	return advice, manifests
}

func TestAdviseProposesGravitonForServices(t *testing.T) {
	text, err := os.ReadFile("../../examples/services/pools.json")
	if err != nil {
		t.Fatal(err)
	}
	var amd64 string
	for line := range strings.Lines(string(text)) {
		if strings.Contains(line, "arch=amd64") {
			amd64 += strings.TrimRight(line, ",\n") + "\n"
		}
	}
	advice, manifests := keptAdvice(t, amd64, "-f", "../../examples/services/workloads.json")
	if len(advice.Additions) == 0 || advice.Additions[0].Arch != "arm64" || advice.Additions[len(advice.Additions)-1].HourlyCost >= advice.HourlyCost {
		t.Fatalf("no saving with Graviton first: %+v", advice)
	}
	wantMatches(t, manifests, `id: REPLACE-WITH-ARM64-AMI`)
	wantMatches(t, strings.Join(advice.Needs, "\n"), `arm64 boot image in place of REPLACE-WITH-ARM64-AMI`)
}

func TestAdviseReplacesRunningNodes(t *testing.T) {
	if advice, _ := keptAdvice(t, dumpOf(t, 12)); len(advice.Additions) == 0 {
		t.Error("no additions")
	}
}

func TestAdvisedManifests(t *testing.T) {
	long := strings.Repeat("x", 50) + "-amd64-"
	input := deploymentYAML("web", "60", "1", anyArch)
	for _, zone := range []string{"a", "b"} {
		input += setYAML(long+zone, "m6i.2xlarge", managed+`, archscaler.io/hourly-price: "0.39", machine.openshift.io/vCPU: "8", archscaler.io/weight: "1"`,
			"ami: {id: ami-intel}, capacityReservationId: cr-1, subnet: {id: net-"+zone+"}, placement: {availabilityZone: "+zone+"}")
	}
	input += setYAML("unmanaged", "m6g.large", "", "ami: {id: ami-graviton}")

	advice, manifests := keptAdvice(t, input, "--config", saved(t, "config.yaml", ""))
	if len(advice.Additions) == 0 || len(advice.Additions[0].Pools) != 2 {
		t.Fatalf("want a pool in each zone: %+v", advice)
	}
	first := advice.Additions[0].Pools[1]
	wantMatches(t, first.Manifest, `id: ami-graviton`, `id: net-b`, `replicas: 0`, `archscaler.io/weight`, `instanceType: c\dg\.`,
		`(?s)matchLabels:\s+\S+ `+first.Name+`\n.*labels:\s+\S+ `+first.Name+`\n`)
	if len(first.Name) > 63 || !strings.Contains(first.Name, "arm64-b") {
		t.Errorf("the name is %s", first.Name)
	}
	for _, stale := range []string{"hourly-price", "vCPU", "cr-1", "status:", "REPLACE"} {
		if strings.Contains(manifests, stale) {
			t.Errorf("%s is in:\n%s", stale, manifests)
		}
	}

	// The default output is itself an input.
	p := planOf(t, input+outputOf(t, input, "advise"))
	if want := advice.Additions[len(advice.Additions)-1].HourlyCost; p.HourlyCost.After != want || len(p.Warnings) > 0 {
		t.Errorf("the cost is %v, not %v; warnings: %q", p.HourlyCost.After, want, p.Warnings)
	}
}

func TestAdviseHoldsBack(t *testing.T) {
	portable := deploymentYAML("web", "60", "1", anyArch)
	for name, c := range map[string]struct{ input, warning string }{
		"a guessed spot price": {setYAML("spot", "m6i.2xlarge", managed, "spotMarketOptions: {}") + portable, "estimated prices of spot"},
		"a price from size": {
			setYAML("odd", "zz9.huge", managed+`, machine.openshift.io/vCPU: "16", machine.openshift.io/memoryMb: "65536"`, "") +
				setYAML("tiny", "m6i.large", managed, "") + deploymentYAML("web", "60", "3", anyArch),
			"estimated prices of odd",
		},
		"no managed pool": {setYAML("loose", "m6i.2xlarge", "", "") + portable, "no pool is managed"},
	} {
		advice, _ := keptAdvice(t, c.input)
		if len(advice.Additions) > 0 || !strings.Contains(strings.Join(advice.Warnings, "\n"), c.warning) {
			t.Errorf("%s: %+v", name, advice)
		}
	}

	advice, _ := keptAdvice(t, setYAML("amd", "m7i.2xlarge", managed, "")+deploymentYAML("web", "60", "1", "")+deploymentYAML("huge", "1", "40", ""))
	if !slices.ContainsFunc(advice.Additions, func(a suggest.Addition) bool { return a.PodsPlaced == 1 }) {
		t.Errorf("the huge pod gets no pool: %+v", advice)
	}
	for _, addition := range advice.Additions {
		if addition.Arch != "amd64" || addition.InstanceType[1] < '7' {
			t.Errorf("%s is proposed for pods that state no architecture, and run on m7i", addition.InstanceType)
		}
	}
}

func TestAdviseKeepsToWhatAWorkerNeeds(t *testing.T) {
	advice, _ := keptAdvice(t, setYAML("amd", "m6i.2xlarge", managed, "")+deploymentYAML("small", "1", "100m", ""))
	if len(advice.Additions) != 1 || advice.Additions[0].InstanceType != "m6a.large" {
		t.Errorf("want the cheapest type with 2 vCPUs and 8 GiB: %+v", advice)
	}
}

func TestAdviseWarnsOfPodsThatMayStray(t *testing.T) {
	advice, _ := keptAdvice(t, setYAML("amd", "m6i.2xlarge", managed, "")+deploymentYAML("web", "60", "1", anyArch)+deploymentYAML("old", "2", "1", ""))
	wantMatches(t, strings.Join(advice.Needs, "\n"), `pods that state no architecture \(2\) on the new nodes`)
}
