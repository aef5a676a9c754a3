package stock

// archscaler reads the objects of this file itself. A copy in the config would
// overrule later edits to them, so they are checked and reported, and yield no key.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

const readAsItIs = "keep it, archscaler reads it as it is"

var machineAutoscalerFields = fields{
	"minReplicas":               mapped,
	"maxReplicas":               mapped,
	"scaleTargetRef.apiVersion": mapped,
	"scaleTargetRef.kind":       mapped,
	"scaleTargetRef.name":       mapped,
}

func (t *translator) machineAutoscaler() {
	_, malformed := t.read(machineAutoscalerFields)
	target, minSize, maxSize, invalid := machineapi.AutoscalerBounds(t.object)
	if err := cmp.Or(malformed, invalid); err != nil {
		t.warn("is ignored: %v", err)
		return
	}
	if other, taken := t.claims[target]; taken {
		t.warn("targets MachineSet %q, as MachineAutoscaler %s does; only one of them counts", target, other)
		return
	}
	t.claims[target] = t.object.GetName()
	t.inform("bounds MachineSet %q to min %d, max %d; %s", target, minSize, maxSize, readAsItIs)
}

func (t *translator) priorities() {
	text, _, mistyped := unstructured.NestedString(t.object.Object, "data", nodepools.PrioritiesKey)
	_, invalid := nodepools.ParsePriorities(text)
	var tiers map[string][]string
	if err := cmp.Or(mistyped, invalid, yaml.Unmarshal([]byte(text), &tiers)); err != nil {
		t.warn("is ignored: %v", err)
		return
	}
	if len(tiers) == 0 {
		t.warn("is ignored: it has nothing under the key %s", nodepools.PrioritiesKey)
		return
	}
	t.inform("gives %s; %s", describeTiers(tiers), readAsItIs)
	if autoscaler := t.find(ClusterAutoscaler, ClusterAutoscalerName); autoscaler != nil {
		if expanders, _, _ := unstructured.NestedStringSlice(autoscaler.Object, "spec", "expanders"); !slices.Contains(expanders, "Priority") {
			t.warn("applies to archscaler although the ClusterAutoscaler's spec.expanders lacks Priority; delete it if it is a leftover")
		}
	}
}

// describeTiers lists valid tiers, the highest first.
func describeTiers(tiers map[string][]string) string {
	number := func(key string) int {
		n, _ := strconv.Atoi(key)
		return n
	}
	var parts []string
	for _, key := range slices.SortedFunc(maps.Keys(tiers), func(a, b string) int { return cmp.Compare(number(b), number(a)) }) {
		parts = append(parts, fmt.Sprintf("priority %s to %#q", key, tiers[key]))
	}
	return strings.Join(parts, ", ")
}
