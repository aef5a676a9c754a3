// Package clouderror tells what a cloud's message about a failed launch means.
package clouderror

import (
	"slices"
	"strings"
)

// OutOfStock reports whether the cloud has no capacity.
func OutOfStock(message string) bool {
	return mentions(message,
		"InsufficientInstanceCapacity", "InsufficientHostCapacity", "UnfulfillableCapacity", // AWS
		"AllocationFailed", "SkuNotAvailable", "OverconstrainedZonalAllocationRequest", // Azure
		"ZONE_RESOURCE_POOL_EXHAUSTED", // GCP
	)
}

// Refused reports whether AWS will go on refusing until a person acts.
func Refused(message string) bool {
	return mentions(message,
		"VcpuLimitExceeded", "InstanceLimitExceeded", "MaxSpotInstanceCountExceeded",
		"InvalidParameterValue", "InvalidParameterCombination", "InvalidAMIID", "UnauthorizedOperation",
	)
}

func mentions(message string, codes ...string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return strings.Contains(message, code) })
}
