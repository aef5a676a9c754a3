package report

import (
	"time"

	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/core/plan"
)

// maxListed keeps the status of a large cluster within a ConfigMap.
const maxListed = 50

type status struct {
	Version       int                     `json:"version"`
	Paused        string                  `json:"paused,omitempty"`
	ConfigError   string                  `json:"configError,omitempty"`
	HourlyCost    plan.Cost               `json:"hourlyCost"`
	Pools         []poolStatus            `json:"pools"`
	Leaving       []leavingStatus         `json:"leaving,omitempty"`
	Staying       map[plan.StayReason]int `json:"staying,omitempty"`
	Unschedulable []unplacedStatus        `json:"unschedulable,omitempty"`
	Warnings      []string                `json:"warnings,omitempty"`
}

type poolStatus struct {
	Name          string             `json:"name"`
	Arch          string             `json:"arch"`
	Min           int                `json:"min"`
	Max           int                `json:"max"`
	Replicas      int                `json:"replicas"`
	Machines      map[plan.State]int `json:"machines,omitempty"`
	Price         plan.Price         `json:"price"`
	HourlyCost    float64            `json:"hourlyCost"`
	Paused        string             `json:"paused,omitempty"`
	BackoffUntil  time.Time          `json:"backoffUntil,omitzero"`
	BackoffReason string             `json:"backoffReason,omitempty"`
}

type leavingStatus struct {
	Node   string             `json:"node"`
	Reason plan.RemovalReason `json:"reason"`
}

type unplacedStatus struct {
	Workload string `json:"workload"`
	Pods     int    `json:"pods"`
	Reason   string `json:"reason"`
}

// Status returns the YAML of the status ConfigMap.
func Status(p *plan.Plan, configError string) (string, error) {
	s := status{
		Version: 1, Paused: p.Paused, ConfigError: configError, HourlyCost: p.HourlyCost,
		Staying: map[plan.StayReason]int{}, Warnings: head(p.Warnings, maxListed),
	}
	machines := map[string]map[plan.State]int{}
	for _, pool := range p.Pools {
		machines[pool.Name] = map[plan.State]int{}
		s.Pools = append(s.Pools, poolStatus{
			pool.Name, pool.Arch, pool.Min, pool.Max, pool.Replicas, machines[pool.Name],
			pool.Price, pool.HourlyCost, pool.Paused, pool.BackoffUntil, pool.BackoffReason,
		})
	}
	for _, node := range p.Nodes {
		machines[node.Pool][node.State]++
		if node.Stays.Reason != "" {
			s.Staying[node.Stays.Reason]++
		}
	}
	for _, removal := range head(p.ScaleDown, maxListed) {
		s.Leaving = append(s.Leaving, leavingStatus{removal.Node, removal.Reason})
	}
	for _, group := range head(groupUnplaced(p.Unschedulable), maxListed) {
		s.Unschedulable = append(s.Unschedulable, unplacedStatus{group.workload.String(), group.pods, group.reason})
	}
	text, err := yaml.Marshal(s)
	return string(text), err
}

func head[T any](list []T, n int) []T { return list[:min(len(list), n)] }
