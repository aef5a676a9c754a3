package suggest

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/archscaler/archscaler/pricing"
)

// isTooSmall reports whether a shape is below OpenShift's minimum for a worker.
func isTooSmall(shape pricing.Shape) bool { return shape.CPU < 2 || shape.MemoryMiB < 8<<10 }

func familyOf(instanceType string) string {
	family, _, _ := strings.Cut(instanceType, ".")
	return family
}

// plainFamily matches the compute, general and memory families that have no
// local disks, special network or shared cores.
var plainFamily = regexp.MustCompile(`^[cmr](\d+)[agi]?$`)

// generationOf is 0 for a family that is not plain.
func generationOf(instanceType string) (generation int) {
	if match := plainFamily.FindStringSubmatch(familyOf(instanceType)); match != nil {
		generation, _ = strconv.Atoi(match[1])
	}
	return generation
}

// standsInFor reports whether a type can do the work of another. A pod's spec
// does not say that it counts on a GPU model, a local disk or fast cores, so
// special families are only resized, and no generation is given up.
func standsInFor(instanceType, model string) bool {
	if strings.Contains(instanceType, "metal") {
		return false
	}
	least := generationOf(model)
	return familyOf(instanceType) == familyOf(model) || least > 0 && generationOf(instanceType) >= least
}
