package config

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/archscaler/archscaler/pricing"
)

// maxHeadroom bounds the pods that a line of config can add to every pass.
const maxHeadroom = 10000

// Validate names the first key with a bad value. Parse calls it.
func (c Config) Validate() error {
	var v checker
	v.section("expander", c.Expander.Validate())
	v.section("arch", c.Arch.Validate())
	v.section("pricing", c.Pricing.Validate())
	v.section("resourceLimits", c.ResourceLimits.Validate())
	v.positive("maxNodeProvisionTime", &c.MaxNodeProvisionTime)
	v.that(c.MaxPodGracePeriod >= 0, "maxPodGracePeriod", "must not be negative")
	for i, key := range c.StartupTaints {
		v.that(len(validation.IsQualifiedName(key)) == 0, item("startupTaints", i), "must be a taint's key, with no value or effect")
	}
	v.that(c.Health.OkTotalUnreadyCount >= 0, "health.okTotalUnreadyCount", "must not be negative")
	percent := c.Health.MaxTotalUnreadyPercentage
	v.that(percent >= 0 && percent <= 100, "health.maxTotalUnreadyPercentage", "must be from 0 to 100")
	v.scaleUp(c.ScaleUp)
	v.share("scaleDown.utilizationThreshold", &c.ScaleDown.UtilizationThreshold)
	v.share("scaleDown.gpuUtilizationThreshold", &c.ScaleDown.GPUUtilizationThreshold)
	v.positive("scaleDown.maxDrainTime", &c.ScaleDown.MaxDrainTime)
	v.consolidation(c.Consolidation)
	v.descheduler(c.Descheduler)
	for i, rule := range c.Pools {
		v.poolRule(item("pools", i), rule)
	}
	return v.err
}

// checker keeps the first error. Its methods pass over values that are nil.
type checker struct{ err error }

func (v *checker) that(ok bool, key, must string) {
	if !ok && v.err == nil {
		v.err = fmt.Errorf("%s: %s", key, must)
	}
}

func (v *checker) parses(key string, err error) {
	if err != nil && v.err == nil {
		v.err = fmt.Errorf("%s: %w", key, err)
	}
}

// section takes an error that starts with a key of the section.
func (v *checker) section(name string, err error) {
	if err != nil && v.err == nil {
		v.err = fmt.Errorf("%s.%w", name, err)
	}
}

func (v *checker) share(key string, n *float64) {
	v.that(n == nil || *n >= 0 && *n <= 1, key, "must be from 0 to 1")
}

func (v *checker) positive(key string, d *metav1.Duration) {
	v.that(d == nil || d.Duration > 0, key, "must be above 0")
}

func (v *checker) count(key string, n *int) {
	v.that(n == nil || *n >= 0, key, "must not be negative")
}

func (v *checker) scaleUp(s ScaleUp) {
	v.that(s.BatchWindow.Quiet.Duration <= s.BatchWindow.Max.Duration, "scaleUp.batchWindow.quiet",
		"must not be longer than max, which is "+s.BatchWindow.Max.Duration.String())
	v.positive("scaleUp.backoff.initial", &s.Backoff.Initial)
	v.that(s.Backoff.Initial.Duration <= s.Backoff.Max.Duration, "scaleUp.backoff.initial",
		"must not be longer than max, which is "+s.Backoff.Max.Duration.String())
	v.positive("scaleUp.steering.maxHold", &s.Steering.MaxHold)
	named := map[string]bool{}
	for i, h := range s.Headroom {
		at := item("scaleUp.headroom", i)
		v.that(len(validation.IsDNS1123Label(h.Name)) == 0, at+".name", "must be set, in lower-case letters, digits and dashes")
		v.that(!named[h.Name], at+".name", "is taken by an earlier entry")
		named[h.Name] = true
		v.that(h.Replicas >= 1 && h.Replicas <= maxHeadroom, at+".replicas", fmt.Sprintf("must be from 1 to %d", maxHeadroom))
		v.that(len(h.Requests) > 0, at+".requests", "must name a resource")
		for _, name := range slices.Sorted(maps.Keys(h.Requests)) {
			amount := h.Requests[name]
			v.that(amount.Sign() > 0, field(at+".requests", string(name)), "must be above 0")
		}
		for j, t := range h.Tolerations {
			v.toleration(item(at+".tolerations", j), t)
		}
	}
}

func (v *checker) toleration(at string, t corev1.Toleration) {
	operators := []corev1.TolerationOperator{"", corev1.TolerationOpEqual, corev1.TolerationOpExists}
	effects := []corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	v.that(slices.Contains(operators, t.Operator), at+".operator", "must be Equal or Exists")
	v.that(slices.Contains(effects, t.Effect), at+".effect", "must be NoSchedule, PreferNoSchedule or NoExecute")
}

func (v *checker) consolidation(c Consolidation) {
	v.share("consolidation.minSavings", &c.MinSavings)
	n, err := intstr.GetScaledValueFromIntOrPercent(&c.MaxDisruptedNodes, 100, false)
	v.that(err == nil && n >= 1 && (c.MaxDisruptedNodes.Type == intstr.Int || n <= 100),
		"consolidation.maxDisruptedNodes", "must be a number, 1 or more, or a percentage from 1% to 100%")
	for i, w := range c.Windows {
		at := item("consolidation.windows", i)
		_, err := w.parse()
		v.parses(at+".schedule", err)
		v.positive(at+".duration", &w.Duration)
	}
}

func (v *checker) descheduler(d Descheduler) {
	v.positive("descheduler.interval", &d.Interval)
	v.count("descheduler.maxNoOfPodsToEvictPerNode", d.MaxNoOfPodsToEvictPerNode)
	v.count("descheduler.maxNoOfPodsToEvictPerNamespace", d.MaxNoOfPodsToEvictPerNamespace)
	v.count("descheduler.maxNoOfPodsToEvictTotal", d.MaxNoOfPodsToEvictTotal)
	v.count("descheduler.minReplicas", &d.MinReplicas)

	const at = "descheduler.removePodsViolatingNodeTaints"
	t := d.RemovePodsViolatingNodeTaints
	v.that(len(t.Namespaces.Include) == 0 || len(t.Namespaces.Exclude) == 0, at+".namespaces", "set include or exclude, not both")
	_, err := metav1.LabelSelectorAsSelector(t.LabelSelector)
	v.parses(at+".labelSelector", err)
}

func (v *checker) poolRule(at string, r PoolRule) {
	_, err := r.Match.compile()
	v.parses(at+".match.name", err)
	v.that(r.HourlyPrice == nil || *r.HourlyPrice > 0, at+".hourlyPrice", "must be above 0")
	v.that(r.HourlyPrice == nil || *r.HourlyPrice <= pricing.MaxHourly, at+".hourlyPrice", fmt.Sprint("must be at most ", pricing.MaxHourly))
	v.that(r.Weight == nil || *r.Weight > 0, at+".weight", "must be above 0")
	v.positive(at+".maxNodeProvisionTime", r.MaxNodeProvisionTime)
	v.share(at+".scaleDown.utilizationThreshold", r.ScaleDown.UtilizationThreshold)
	v.share(at+".scaleDown.gpuUtilizationThreshold", r.ScaleDown.GPUUtilizationThreshold)
}
