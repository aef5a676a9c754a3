package harness

import corev1 "k8s.io/api/core/v1"

// Pool describes a node pool, whichever API provides it. Only Name and Type are required.
type Pool struct {
	Name string
	Type string // an AWS instance type
	Zone string // default us-east-1a
	Spot bool
	// DiskGiB is the size of the root disk, by default 120.
	DiskGiB  int64
	Replicas int
	// Min and Max are the stock autoscaler's bounds. Max defaults to 10.
	Min, Max int
	// Unmanaged leaves the bounds out.
	Unmanaged    bool
	DeletePolicy string
	// Annotations go on the pool; Labels and Taints on its nodes.
	Annotations map[string]string
	Labels      map[string]string
	Taints      []corev1.Taint
}
