package report

import "github.com/archscaler/archscaler/core/plan"

// meaning puts a reason for which a node stays into words.
type meaning struct {
	title string
	// remedy is empty where there is nothing to do but wait.
	remedy string
}

var meanings = map[plan.StayReason]meaning{
	plan.StayDisabled:      {"Scale-down is turned off", "Turn it on in the config, or remove the annotation."},
	plan.StayPaused:        {"Scaling is paused", ""},
	plan.StayControlPlane:  {"Part of the control plane", ""},
	plan.StayMaintenance:   {"Under maintenance", ""},
	plan.StayStarting:      {"Still starting, or the input lacks its node", ""},
	plan.StayAwaitsPods:    {"Pending pods need the room", ""},
	plan.StayRecent:        {"Unready, but not for long", ""},
	plan.StayAtMinimum:     {"A minimum size holds it", "Lower the minimum."},
	plan.StayBusy:          {"Well used, with no cheaper replacement planned", "Lower the pods' requests, or run archscaler advise for cheaper pools."},
	plan.StayNoPlace:       {"Its pods fit nowhere else", "Loosen their scheduling rules, or run archscaler advise for smaller pools."},
	plan.StayPodBlocks:     {"A pod may not be evicted", "If it can move, annotate it with cluster-autoscaler.kubernetes.io/safe-to-evict=true."},
	plan.StayBudget:        {"A disruption budget holds it", "Add a replica, or loosen the budget."},
	plan.StayArchitecture:  {"A pod selects no architecture", "Select kubernetes.io/arch in the pod, taint the other architecture's pools, or turn on the webhook."},
	plan.StayRecentlyMoved: {"Its pods were moved a short while ago", ""},
	plan.StaySingleReplica: {"It runs a workload's only replica", "Add a second replica, so that a move is no outage."},
}

func meaningOf(reason plan.StayReason) meaning {
	if m, known := meanings[reason]; known {
		return m
	}
	return meaning{title: string(reason)}
}

func describeStay(stay plan.Stay) string {
	if stay.Detail == "" {
		return meaningOf(stay.Reason).title
	}
	return meaningOf(stay.Reason).title + ": " + stay.Detail
}
