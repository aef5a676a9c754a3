package stock

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/archscaler/archscaler/operator/internal/overlay"
)

const (
	taintsProfile       = "AffinityAndTaints"
	pvcProfile          = "EvictPodsWithPVC"
	localStorageProfile = "EvictPodsWithLocalStorage"

	otherProfile  = "it tunes a strategy that archscaler does not have"
	stockOperator = "it tunes OpenShift's descheduler operator"
)

// platformNamespaces are those that OpenShift's descheduler leaves alone.
var platformNamespaces = []string{"kube-system", "hypershift", "openshift", "openshift-*"}

var deschedulerFields = fields{
	"managementState":             mapped,
	"mode":                        mapped,
	"profiles":                    mapped,
	"deschedulingIntervalSeconds": mapped,
	"evictionLimits.total":        mapped,
	"evictionLimits.node":         mapped,
	"profileCustomizations.namespaces.included":        mapped,
	"profileCustomizations.namespaces.excluded":        mapped,
	"profileCustomizations.thresholdPriority":          mapped,
	"profileCustomizations.thresholdPriorityClassName": mapped,

	"profileCustomizations.podLifetime":                      otherProfile,
	"profileCustomizations.devLowNodeUtilizationThresholds":  otherProfile,
	"profileCustomizations.devHighNodeUtilizationThresholds": otherProfile,
	"profileCustomizations.devActualUtilizationProfile":      otherProfile,
	"profileCustomizations.devEnableEvictionsInBackground":   otherProfile,

	"logLevel":                   stockOperator,
	"operatorLogLevel":           stockOperator,
	"observedConfig":             stockOperator,
	"unsupportedConfigOverrides": stockOperator,
}

// deschedulerSpec holds the mapped fields, by their paths.
type deschedulerSpec struct {
	ManagementState string   `json:"managementState"`
	Mode            string   `json:"mode"`
	Profiles        []string `json:"profiles"`
	IntervalSeconds *int32   `json:"deschedulingIntervalSeconds"`
	TotalLimit      *int32   `json:"evictionLimits.total"`
	NodeLimit       *int32   `json:"evictionLimits.node"`
	Included        []string `json:"profileCustomizations.namespaces.included"`
	Excluded        []string `json:"profileCustomizations.namespaces.excluded"`
	Priority        *int32   `json:"profileCustomizations.thresholdPriority"`
	PriorityClass   string   `json:"profileCustomizations.thresholdPriorityClassName"`
}

// ThresholdClass returns the name of the PriorityClass that Translate needs
// beside a KubeDescheduler, if any.
func ThresholdClass(descheduler *unstructured.Unstructured) string {
	name, _, _ := unstructured.NestedString(descheduler.Object, "spec", "profileCustomizations", "thresholdPriorityClassName")
	return name
}

func (t *translator) descheduler() {
	if t.object.GetName() != KubeDeschedulerName {
		t.warn("is ignored: only the one named %s counts", KubeDeschedulerName)
		return
	}
	spec, err := t.readDescheduler()
	switch {
	case err != nil:
	case spec.ManagementState == "Removed" || spec.ManagementState == "Unmanaged":
		t.inform("turns on no evictions: spec.managementState is %s", spec.ManagementState)
	case spec.Mode != "Automatic":
		t.inform("turns on no evictions: spec.mode is not Automatic")
	case !slices.Contains(spec.Profiles, taintsProfile):
		t.inform("turns on no evictions: spec.profiles lacks %s", taintsProfile)
	default:
		err = t.evictViolators(spec)
	}
	if err != nil {
		t.warn("turns on no evictions: %v", err)
	}
}

func (t *translator) readDescheduler() (spec deschedulerSpec, _ error) {
	values, err := t.read(deschedulerFields)
	if err != nil {
		return spec, err
	}
	data, err := json.Marshal(values)
	if err != nil {
		return spec, err
	}
	return spec, json.Unmarshal(data, &spec)
}

func (t *translator) evictViolators(spec deschedulerSpec) error {
	const strategy = "descheduler.removePodsViolatingNodeTaints."
	keys := overlay.Keys{
		strategy + "enabled":                true,
		"descheduler.ignorePvcPods":         !slices.Contains(spec.Profiles, pvcProfile),
		"descheduler.evictLocalStoragePods": slices.Contains(spec.Profiles, localStorageProfile),
	}
	switch {
	case len(spec.Included) == 0:
		keys[strategy+"namespaces.exclude"] = slices.Concat(platformNamespaces, spec.Excluded)
	case len(spec.Excluded) == 0:
		keys[strategy+"namespaces.include"] = spec.Included
	default:
		return errors.New("spec.profileCustomizations.namespaces has both included and excluded")
	}
	if spec.IntervalSeconds != nil {
		keys["descheduler.interval"] = (time.Duration(*spec.IntervalSeconds) * time.Second).String()
	}
	threshold, err := t.priorityThreshold(spec)
	if err != nil {
		return err
	}
	for key, value := range map[string]*int32{
		"descheduler.maxNoOfPodsToEvictTotal":   spec.TotalLimit,
		"descheduler.maxNoOfPodsToEvictPerNode": spec.NodeLimit,
		"descheduler.priorityThreshold":         threshold,
	} {
		if value != nil {
			keys[key] = *value
		}
	}
	if _, err := t.add(keys); err != nil {
		return err
	}
	t.inform("turns on the eviction of taint violators; the affinity strategies of %s have no effect", taintsProfile)
	for _, profile := range spec.Profiles {
		if profile != taintsProfile && profile != pvcProfile && profile != localStorageProfile {
			t.inform("the profile %q has no effect", profile)
		}
	}
	return nil
}

func (t *translator) priorityThreshold(spec deschedulerSpec) (*int32, error) {
	if spec.PriorityClass == "" {
		return spec.Priority, nil
	}
	if spec.Priority != nil {
		return nil, errors.New("spec.profileCustomizations has both thresholdPriority and thresholdPriorityClassName")
	}
	class := t.find(PriorityClass, spec.PriorityClass)
	if class == nil {
		return nil, fmt.Errorf("the PriorityClass %q, which says what pods to spare, was not found", spec.PriorityClass)
	}
	value, _, err := unstructured.NestedInt64(class.Object, "value")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Describe(class), err)
	}
	return new(int32(value)), nil
}
