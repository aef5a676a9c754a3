package nodepools

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// IsStartupTaint reports whether a node with this taint is still starting, even
// if it is Ready. Configured holds further keys, as Settings.StartupTaints does.
func IsStartupTaint(key string, configured []string) bool {
	switch key {
	case "node.cloudprovider.kubernetes.io/uninitialized", "node.cluster.x-k8s.io/uninitialized":
		return true
	}
	return strings.HasPrefix(key, "startup-taint.cluster-autoscaler.kubernetes.io/") ||
		strings.HasPrefix(key, "ignore-taint.cluster-autoscaler.kubernetes.io/") ||
		strings.HasSuffix(key, "/agent-not-ready") || // Cilium and the AWS CSI drivers
		slices.Contains(configured, key)
}

// IsStatusTaint reports whether a taint tells of a node's passing state, such
// as a condition or a cordon, and not of what its pool is for.
func IsStatusTaint(key string) bool {
	switch key {
	case "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
		"node.cloudprovider.kubernetes.io/shutdown",
		corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable,
		corev1.TaintNodeMemoryPressure, corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure,
		corev1.TaintNodeNetworkUnavailable, corev1.TaintNodeOutOfService:
		return true
	}
	return strings.HasPrefix(key, "status-taint.cluster-autoscaler.kubernetes.io/")
}

func lastingTaints(declared []corev1.Taint, startup []string) []corev1.Taint {
	var lasting []corev1.Taint
	for _, taint := range declared {
		if !IsStartupTaint(taint.Key, startup) && !IsStatusTaint(taint.Key) {
			lasting = append(lasting, taint)
		}
	}
	return lasting
}
