package arch

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Options say what is taken for granted about architectures.
type Options struct {
	// Assume holds the architectures of a pod that says nothing about its own.
	Assume Set `json:"assume"`
	// Performance is the work that one vCPU does, by architecture name.
	Performance map[string]float64 `json:"performance"`
	Images      ImageOptions       `json:"images"`
	Webhook     WebhookOptions     `json:"webhook"`
}

// ImageOptions say how an image's architectures are found.
type ImageOptions struct {
	// Inspect allows registries to be asked.
	Inspect bool `json:"inspect"`
	// Registries are the hosts that may be asked, such as "quay.io",
	// "*.quay.io" or "mirror.example:8443". Empty means any.
	Registries []string `json:"registries,omitempty"`
	// MaxWait is how long a lookup may keep a pod waiting.
	MaxWait metav1.Duration `json:"maxWait"`
	// Rules overrule inspection. The last one that matches an image decides.
	Rules []Rule `json:"rules,omitempty"`
}

// WebhookOptions say what the admission webhook adds besides node affinity.
type WebhookOptions struct {
	// Tolerations are given to the pods that are known to run on arm64.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// longestWait stays well below the age at which a gate counts as stuck.
const longestWait = time.Minute

// DefaultOptions assume amd64, since an unmarked image often has nothing else.
func DefaultOptions() Options {
	return Options{
		Assume:      AMD64,
		Performance: map[string]float64{"amd64": 1, "arm64": 1},
		Images:      ImageOptions{MaxWait: metav1.Duration{Duration: 15 * time.Second}},
	}
}

// PerformanceOf returns the work per vCPU of one architecture: 1 unless set.
func (o Options) PerformanceOf(s Set) float64 {
	for i, name := range names {
		if s == 1<<i && o.Performance[name] > 0 {
			return o.Performance[name]
		}
	}
	return 1
}

// Validate names the first key with a bad value.
func (o Options) Validate() error {
	if o.Assume == 0 {
		return errors.New("assume: needs at least one architecture")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Performance)) {
		if Of(name) == 0 {
			return fmt.Errorf("performance: unknown architecture %q: use one of %s", name, Any)
		}
		if o.Performance[name] <= 0 {
			return fmt.Errorf("performance.%s: must be above 0", name)
		}
	}
	if err := o.Images.validate(); err != nil {
		return fmt.Errorf("images.%w", err)
	}
	for i, toleration := range o.Webhook.Tolerations {
		if err := validateToleration(toleration); err != nil {
			return fmt.Errorf("webhook.tolerations[%d].%w", i, err)
		}
	}
	return nil
}

var hostPattern = regexp.MustCompile(`^((\*\.)?[a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(:[0-9]{1,5})?$`)

func (o ImageOptions) validate() error {
	for i, host := range o.Registries {
		if !hostPattern.MatchString(host) {
			return fmt.Errorf("registries[%d]: must be a host in lower case, such as quay.io, *.quay.io or mirror.example:8443", i)
		}
	}
	if o.MaxWait.Duration > longestWait {
		return fmt.Errorf("maxWait: must be at most %s", longestWait)
	}
	_, err := CompileRules(o.Rules)
	return err
}

// validateToleration is at least as strict as the API server, which would
// refuse every pod that got a bad one.
func validateToleration(t corev1.Toleration) error {
	effects := []corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	exists := t.Operator == corev1.TolerationOpExists
	switch {
	case len(validation.IsQualifiedName(t.Key)) > 0:
		return errors.New("key: must be the key of a taint")
	case !exists && t.Operator != "" && t.Operator != corev1.TolerationOpEqual:
		return errors.New("operator: must be Equal or Exists")
	case exists && t.Value != "":
		return errors.New("value: must be empty with the operator Exists")
	case len(validation.IsValidLabelValue(t.Value)) > 0:
		return errors.New("value: must be the value of a taint")
	case !slices.Contains(effects, t.Effect):
		return errors.New("effect: must be NoSchedule, PreferNoSchedule or NoExecute")
	case t.TolerationSeconds != nil:
		return errors.New("tolerationSeconds: must not be set")
	}
	return nil
}
