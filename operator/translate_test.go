package operator

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/internal/testcluster"
)

func clusterAutoscalerYAML(spec string) string {
	return "---\n{apiVersion: autoscaling.openshift.io/v1, kind: ClusterAutoscaler, metadata: {name: default}, spec: {" + spec + "}}\n"
}

func deschedulerYAML(spec string) string {
	return "---\n{apiVersion: operator.openshift.io/v1, kind: KubeDescheduler, metadata: {name: cluster, namespace: openshift-kube-descheduler-operator}, spec: {" + spec + "}}\n"
}

func machineAutoscalerYAML(name, target, bounds string) string {
	return "---\n{apiVersion: autoscaling.openshift.io/v1beta1, kind: MachineAutoscaler, metadata: {name: " + name + ", namespace: openshift-machine-api}, " +
		"spec: {" + bounds + ", scaleTargetRef: {kind: MachineSet, name: " + target + "}}}\n"
}

func prioritiesYAML(tiers string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-priority-expander}, data: {priorities: '" + tiers + "'}}\n"
}

func translate(t *testing.T, manifests string) (Translation, error) {
	return Translate(t.Context(), Input{Paths: []string{"-"}, Stdin: strings.NewReader(manifests), Namespace: testcluster.PoolNamespace})
}

func parse(t *testing.T, text string) config.Config {
	t.Helper()
	c, err := config.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return c
}

func TestTranslate(t *testing.T) {
	const (
		sameNames = `resourceLimits: {maxNodesTotal: 30, cores: {min: 2, max: 6400000}, memory: {min: 1, max: 512}, gpus: [{type: l4, min: 1, max: 8}]},
			scaleUp: {newPodScaleUpDelay: 7s}, maxPodGracePeriod: 0, maxNodeProvisionTime: 9m, podPriorityThreshold: 0,
			ignoreDaemonsetsUtilization: true, skipNodesWithLocalStorage: false, startupTaints: [example.com/boot], `
		pauses    = "enabled: false, delayAfterAdd: 1m, delayAfterDelete: 2m, delayAfterFailure: 4m, unneededTime: 5m, "
		automatic = "mode: Automatic, profiles: [AffinityAndTaints], "
		evicting  = "removePodsViolatingNodeTaints: {enabled: true, namespaces: {exclude: [kube-system, hypershift, openshift, 'openshift-*'"
		byClass   = automatic + "profileCustomizations: {thresholdPriorityClassName: gold}"
	)
	for name, c := range map[string]struct {
		manifests, config string
		notes, warnings   []string
	}{
		"nothing set": {manifests: clusterAutoscalerYAML("maxNodeProvisionTime: '', scaleDown: null")},
		"every mapped field": {
			manifests: clusterAutoscalerYAML(sameNames + "scaleDown: {" + pauses + "utilizationThreshold: '0.3'}"),
			config:    sameNames + "scaleDown: {" + pauses + "utilizationThreshold: 0.3}",
		},
		"every other field": {
			manifests: clusterAutoscalerYAML(`balanceSimilarNodeGroups: false, balancingIgnoredLabels: [a], enforceNodeGroupMinSize: Enabled,
				expanders: [Random], logVerbosity: 4, scaleDown: {enabled: true, cordonNodeBeforeTerminating: Disabled}`),
			notes: []string{"balanceSimilarNodeGroups has no effect", "balancingIgnoredLabels has no effect", "enforceNodeGroupMinSize has no effect",
				"expanders has no effect", "logVerbosity has no effect", "scaleDown.cordonNodeBeforeTerminating has no effect"},
		},
		"unknown fields": {
			manifests: clusterAutoscalerYAML(`scaleDown: {enabled: true, unneedTime: 1s}, scaleDown.enabled: false, "\e[2J": 1`),
			warnings:  []string{`"spec.\x1b[2J" is not`, `"spec.scaleDown.unneedTime" is not a known field and has no effect; was unneededTime meant?`, `"spec.scaleDown.enabled" is not`},
		},
		"scaleDown without enabled": {
			manifests: clusterAutoscalerYAML("scaleDown: {}"), config: "scaleDown: {enabled: false}", warnings: []string{"is required"},
		},
		"a resource as a GPU type": {
			manifests: clusterAutoscalerYAML("resourceLimits: {gpus: [{type: a.com/gpu, max: 1}]}"),
			config:    "resourceLimits: {gpus: [{type: a.com/gpu, max: 1}]}", warnings: []string{"limits no node"},
		},
		"another name": {
			manifests: strings.Replace(clusterAutoscalerYAML("maxPodGracePeriod: 1"), "default", "other", 1), warnings: []string{"only the one named default"},
		},
		"being deleted": {
			manifests: strings.Replace(deschedulerYAML(automatic), "name: cluster", "name: cluster, deletionTimestamp: '2026-01-01T00:00:00Z'", 1),
			notes:     []string{"being deleted"},
		},
		"descheduler": {
			manifests: deschedulerYAML(`mode: Automatic, profiles: [AffinityAndTaints, EvictPodsWithPVC, EvictPodsWithLocalStorage, LongLifecycle],
				deschedulingIntervalSeconds: 90, evictionLimits: {total: 5, node: 0}, profileCustomizations: {thresholdPriority: 7, namespaces: {excluded: [db]}}`),
			config: "descheduler: {" + evicting + `, db]}}, interval: 90s, maxNoOfPodsToEvictTotal: 5, maxNoOfPodsToEvictPerNode: 0,
				priorityThreshold: 7, evictLocalStoragePods: true}`,
			notes: []string{"turns on the eviction", `"LongLifecycle" has no effect`},
		},
		"threshold by class": {
			manifests: deschedulerYAML(byClass) + "---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gold}, value: 100}",
			config:    "descheduler: {" + evicting + "]}}, ignorePvcPods: true, priorityThreshold: 100}",
			notes:     []string{"turns on the eviction"},
		},
		"threshold by a missing class": {manifests: deschedulerYAML(byClass), warnings: []string{`no evictions: the PriorityClass "gold"`}},
		"predictive":                   {manifests: deschedulerYAML("profiles: [AffinityAndTaints]"), notes: []string{"mode is not Automatic"}},
		"no taints profile":            {manifests: deschedulerYAML("mode: Automatic"), notes: []string{"lacks AffinityAndTaints"}},
		"removed":                      {manifests: deschedulerYAML(automatic + "managementState: Removed"), notes: []string{"is Removed"}},
		"bad descheduler":              {manifests: deschedulerYAML(automatic + "evictionLimits: {total: -1}"), warnings: []string{"must not be negative"}},
		"machine autoscalers": {
			manifests: machineAutoscalerYAML("a", "arm", "minReplicas: 2, maxReplicas: 9") + machineAutoscalerYAML("b", "arm", "maxReplicas: 1") +
				machineAutoscalerYAML("c", "amd", "minReplicas: 2, maxReplicas: 1"),
			notes:    []string{`a: bounds MachineSet "arm" to min 2, max 9`},
			warnings: []string{"as MachineAutoscaler a does", "c: is ignored: minReplicas is 2"},
		},
		"priorities": {
			manifests: prioritiesYAML("{9: [amd], 20: [arm, spot]}") + clusterAutoscalerYAML(""),
			notes:     []string{"priority 20 to [`arm` `spot`], priority 9 to [`amd`]"}, warnings: []string{"lacks Priority"},
		},
		"bad priorities": {manifests: prioritiesYAML("{1: [(]}"), warnings: []string{"is ignored: priority 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := translate(t, c.manifests)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(parse(t, "{"+c.config+"}"), parse(t, got.Config)); diff != "" {
				t.Errorf("config (-want +got):\n%s", diff)
			}
			expectLines(t, got.Notes, c.notes)
			expectLines(t, got.Warnings, c.warnings)
		})
	}
}

func expectLines(t *testing.T, got, parts []string) {
	t.Helper()
	ok := len(got) == len(parts)
	for i := 0; ok && i < len(got); i++ {
		ok = strings.Contains(got[i], parts[i])
	}
	if !ok {
		t.Errorf("got %q, want lines with %q", got, parts)
	}
}

func TestTranslateRefuses(t *testing.T) {
	for manifests, want := range map[string]string{
		clusterAutoscalerYAML("scaleDown: {enabled: true, unneededTime: soon}"):        "ClusterAutoscaler default: spec.scaleDown.unneededTime: must be a duration",
		clusterAutoscalerYAML("scaleDown: {enabled: true, utilizationThreshold: 40%}"): "spec.scaleDown.utilizationThreshold: must be a number from 0 to 1",
		clusterAutoscalerYAML("scaleDown: {enabled: true, utilizationThreshold: NaN}"): "spec.scaleDown.utilizationThreshold: must be a number",
		clusterAutoscalerYAML("resourceLimits: {cores: {min: 9, max: 8}}"):             "spec.resourceLimits.cores: needs",
		clusterAutoscalerYAML("resourceLimits: [1]"):                                   "spec.resourceLimits: must be a map",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}":                   "found no ClusterAutoscaler",
	} {
		if _, err := translate(t, manifests); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", manifests, err, want)
		}
	}
}
