// This module only pins the sources of the CRDs that the test cluster installs.
// Nothing is compiled against them, so do not tidy it.
module github.com/archscaler/archscaler/hack/clusterapi

go 1.26.0

require (
	sigs.k8s.io/cluster-api v1.14.2
	sigs.k8s.io/cluster-api-provider-aws/v2 v2.13.0
)
