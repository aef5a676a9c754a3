// Package config reads and checks archscaler's configuration.
package config

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/expander"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

// Config is the whole configuration. Start from Default or Parse: the zero
// value is not valid. docs/configuration.md describes every key.
type Config struct {
	Expander       expander.Options `json:"expander"`
	Nodes          Nodes            `json:"nodes"`
	Arch           arch.Options     `json:"arch"`
	Pricing        pricing.Options  `json:"pricing"`
	ResourceLimits expander.Limits  `json:"resourceLimits"`

	// PodPriorityThreshold is the priority below which a pod is expendable.
	PodPriorityThreshold int32           `json:"podPriorityThreshold"`
	MaxNodeProvisionTime metav1.Duration `json:"maxNodeProvisionTime"`
	// MaxPodGracePeriod is in seconds.
	MaxPodGracePeriod           int64    `json:"maxPodGracePeriod"`
	SkipNodesWithLocalStorage   bool     `json:"skipNodesWithLocalStorage"`
	IgnoreDaemonsetsUtilization bool     `json:"ignoreDaemonsetsUtilization"`
	StartupTaints               []string `json:"startupTaints,omitempty"`

	Health        Health        `json:"health"`
	ScaleUp       ScaleUp       `json:"scaleUp"`
	ScaleDown     ScaleDown     `json:"scaleDown"`
	Consolidation Consolidation `json:"consolidation"`
	Descheduler   Descheduler   `json:"descheduler"`
	Pools         []PoolRule    `json:"pools,omitempty"`
}

// Nodes describes nodes that have not been seen yet.
type Nodes struct {
	Reserved nodepools.Reserved `json:"reserved"`
}

// Health pauses scaling while unready nodes exceed both of its limits.
type Health struct {
	OkTotalUnreadyCount       int     `json:"okTotalUnreadyCount"`
	MaxTotalUnreadyPercentage float64 `json:"maxTotalUnreadyPercentage"`
}

// ScaleUp tunes buying.
type ScaleUp struct {
	NewPodScaleUpDelay metav1.Duration `json:"newPodScaleUpDelay"`
	BatchWindow        BatchWindow     `json:"batchWindow"`
	Backoff            Backoff         `json:"backoff"`
	Steering           Steering        `json:"steering"`
	Headroom           []Headroom      `json:"headroom,omitempty"`
}

// BatchWindow gathers pending pods until none has come for Quiet, or for Max in all.
type BatchWindow struct {
	Quiet metav1.Duration `json:"quiet"`
	Max   metav1.Duration `json:"max"`
}

// Backoff is how long a pool is passed over after a failure: Initial, doubling
// with each further one up to Max.
type Backoff struct {
	Initial metav1.Duration `json:"initial"`
	Max     metav1.Duration `json:"max"`
}

// Steering holds new nodes for the pods that they were bought for.
type Steering struct {
	Enabled bool            `json:"enabled"`
	MaxHold metav1.Duration `json:"maxHold"`
}

// Headroom is spare room, planned as if it were pods.
type Headroom struct {
	Name         string              `json:"name"`
	Replicas     int                 `json:"replicas"`
	Requests     corev1.ResourceList `json:"requests"`
	NodeSelector map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
}

// ScaleDown tunes the removal of nodes.
type ScaleDown struct {
	Enabled                 bool            `json:"enabled"`
	DelayAfterAdd           metav1.Duration `json:"delayAfterAdd"`
	DelayAfterDelete        metav1.Duration `json:"delayAfterDelete"`
	DelayAfterFailure       metav1.Duration `json:"delayAfterFailure"`
	UnneededTime            metav1.Duration `json:"unneededTime"`
	UnreadyTime             metav1.Duration `json:"unreadyTime"`
	UtilizationThreshold    float64         `json:"utilizationThreshold"`
	GPUUtilizationThreshold float64         `json:"gpuUtilizationThreshold"`
	MaxDrainTime            metav1.Duration `json:"maxDrainTime"`
}

// Descheduler tunes evictions outside drains. Its names are those of the
// Kubernetes descheduler. A limit that is nil does not apply.
type Descheduler struct {
	RemovePodsViolatingNodeTaints TaintViolations `json:"removePodsViolatingNodeTaints"`

	// Interval is the cycle to which the three limits apply.
	Interval                       metav1.Duration `json:"interval"`
	MaxNoOfPodsToEvictPerNode      *int            `json:"maxNoOfPodsToEvictPerNode,omitempty"`
	MaxNoOfPodsToEvictPerNamespace *int            `json:"maxNoOfPodsToEvictPerNamespace,omitempty"`
	MaxNoOfPodsToEvictTotal        *int            `json:"maxNoOfPodsToEvictTotal,omitempty"`

	EvictLocalStoragePods bool            `json:"evictLocalStoragePods"`
	IgnorePvcPods         bool            `json:"ignorePvcPods"`
	IgnorePodsWithoutPDB  bool            `json:"ignorePodsWithoutPDB"`
	MinPodAge             metav1.Duration `json:"minPodAge"`
	MinReplicas           int             `json:"minReplicas"`
	// PriorityThreshold spares pods of this priority or more.
	PriorityThreshold *int32 `json:"priorityThreshold,omitempty"`
}

// TaintViolations selects the running pods that are evicted for not tolerating
// a taint of their node. A taint is written as key or key=value.
type TaintViolations struct {
	Enabled                 bool                  `json:"enabled"`
	IncludePreferNoSchedule bool                  `json:"includePreferNoSchedule"`
	IncludedTaints          []string              `json:"includedTaints,omitempty"`
	ExcludedTaints          []string              `json:"excludedTaints,omitempty"`
	Namespaces              Namespaces            `json:"namespaces,omitzero"`
	LabelSelector           *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// Namespaces has at most one of its lists set.
type Namespaces struct {
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
}

// Selects reports whether the lists let a namespace through. An entry that ends
// in * stands for every name that starts with the rest.
func (n Namespaces) Selects(namespace string) bool {
	matches := func(entry string) bool {
		prefix, open := strings.CutSuffix(entry, "*")
		return entry == namespace || open && strings.HasPrefix(namespace, prefix)
	}
	return !slices.ContainsFunc(n.Exclude, matches) && (len(n.Include) == 0 || slices.ContainsFunc(n.Include, matches))
}

// Default returns the configuration of an empty file.
func Default() Config {
	pool := nodepools.DefaultOptions()
	return Config{
		Expander:                  expander.DefaultOptions(),
		Arch:                      arch.DefaultOptions(),
		Pricing:                   pricing.DefaultOptions(),
		PodPriorityThreshold:      -10,
		MaxNodeProvisionTime:      duration(pool.MaxNodeProvisionTime),
		MaxPodGracePeriod:         600,
		SkipNodesWithLocalStorage: true,
		Health:                    Health{OkTotalUnreadyCount: 3, MaxTotalUnreadyPercentage: 45},
		ScaleUp: ScaleUp{
			BatchWindow: BatchWindow{Quiet: duration(time.Second), Max: duration(10 * time.Second)},
			Backoff:     Backoff{Initial: duration(5 * time.Minute), Max: duration(30 * time.Minute)},
			Steering:    Steering{Enabled: true, MaxHold: duration(time.Minute)},
		},
		ScaleDown: ScaleDown{
			Enabled:                 pool.ScaleDown,
			DelayAfterAdd:           duration(10 * time.Minute),
			DelayAfterFailure:       duration(3 * time.Minute),
			UnneededTime:            duration(pool.UnneededTime),
			UnreadyTime:             duration(pool.UnreadyTime),
			UtilizationThreshold:    pool.UtilizationThreshold,
			GPUUtilizationThreshold: pool.GPUUtilizationThreshold,
			MaxDrainTime:            duration(15 * time.Minute),
		},
		Consolidation: Consolidation{
			Enabled:           pool.Consolidate,
			MinNodeAge:        duration(15 * time.Minute),
			MinSavings:        0.1,
			MaxDisruptedNodes: intstr.FromString("10%"),
		},
		Descheduler: Descheduler{Interval: duration(time.Minute)},
	}
}

func duration(d time.Duration) metav1.Duration { return metav1.Duration{Duration: d} }
