package stock

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	scaleDownEnabled     = "scaleDown.enabled"
	utilizationThreshold = "scaleDown.utilizationThreshold"
)

// A mapped field has the same path in the config.
var clusterAutoscalerFields = fields{
	"resourceLimits.maxNodesTotal": mapped,
	"resourceLimits.cores.min":     mapped,
	"resourceLimits.cores.max":     mapped,
	"resourceLimits.memory.min":    mapped,
	"resourceLimits.memory.max":    mapped,
	"resourceLimits.gpus":          mapped,
	scaleDownEnabled:               mapped,
	"scaleDown.delayAfterAdd":      mapped,
	"scaleDown.delayAfterDelete":   mapped,
	"scaleDown.delayAfterFailure":  mapped,
	"scaleDown.unneededTime":       mapped,
	utilizationThreshold:           mapped,
	"scaleUp.newPodScaleUpDelay":   mapped,
	"maxPodGracePeriod":            mapped,
	"maxNodeProvisionTime":         mapped,
	"podPriorityThreshold":         mapped,
	"ignoreDaemonsetsUtilization":  mapped,
	"skipNodesWithLocalStorage":    mapped,
	"startupTaints":                mapped,

	"scaleDown.cordonNodeBeforeTerminating": "a node is always closed to new pods before it is drained",
	"balanceSimilarNodeGroups":              "equal pools are always balanced",
	"balancingIgnoredLabels":                "pools are equal if their type, price, declared labels and taints are",
	"enforceNodeGroupMinSize":               "a pool's minimum only stops it from shrinking",
	"expanders":                             "the cheapest mix is bought, within the priority expander's tiers; see expander.weights",
	"logVerbosity":                          "each decision is logged; see --log-level",
}

func (t *translator) clusterAutoscaler() error {
	if t.object.GetName() != ClusterAutoscalerName {
		t.warn("is ignored: only the one named %s counts", ClusterAutoscalerName)
		return nil
	}
	keys, err := t.read(clusterAutoscalerFields)
	if err != nil {
		return err
	}
	if text, ok := keys[utilizationThreshold].(string); ok {
		if keys[utilizationThreshold], err = strconv.ParseFloat(text, 64); err != nil {
			return fmt.Errorf("spec.%s: must be a number from 0 to 1, not %q", utilizationThreshold, text)
		}
	}
	if section, _, _ := unstructured.NestedFieldNoCopy(t.object.Object, "spec", "scaleDown"); section != nil && keys[scaleDownEnabled] == nil {
		t.warn("spec.%s is required and is missing, so no node is removed", scaleDownEnabled)
		keys[scaleDownEnabled] = false
	}
	parsed, err := t.add(keys)
	if err != nil {
		return fmt.Errorf("spec.%w", err)
	}
	for i, gpus := range parsed.ResourceLimits.GPUs {
		if len(validation.IsValidLabelValue(gpus.Type)) > 0 {
			t.warn("spec.resourceLimits.gpus[%d] is kept but limits no node: %q cannot be a value of the label cluster-api/accelerator", i, gpus.Type)
		}
	}
	return nil
}
