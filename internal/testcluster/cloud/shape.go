package cloud

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// shape is an instance's nominal size. It comes from AWS's naming rules and
// not from the product's rate card, so that each checks the other.
type shape struct {
	arch      string
	cpus      int64
	memoryMiB int64
	gpus      int64
}

var typeName = regexp.MustCompile(`^([cmr]|g)(\d)([a-z-]*)\.(medium|large|(\d*)xlarge|metal)$`)

var gibPerCPU = map[string]int64{"c": 2, "m": 4, "r": 8, "g4dn": 4, "g5": 4, "g6": 4, "g5g": 2}

// irregular holds the types that the rules get wrong or leave out.
var irregular = map[string]shape{
	"g4dn.12xlarge": {"amd64", 48, 192 << 10, 4},
	"g4dn.metal":    {"amd64", 96, 384 << 10, 8},
	"g5.12xlarge":   {"amd64", 48, 192 << 10, 4},
	"g5.24xlarge":   {"amd64", 96, 384 << 10, 4},
	"g5.48xlarge":   {"amd64", 192, 768 << 10, 8},
	"g6.12xlarge":   {"amd64", 48, 192 << 10, 4},
	"g6.24xlarge":   {"amd64", 96, 384 << 10, 4},
	"g6.48xlarge":   {"amd64", 192, 768 << 10, 8},
	"g5g.16xlarge":  {"arm64", 64, 128 << 10, 2},
	"g5g.metal":     {"arm64", 64, 128 << 10, 2},
}

func shapeOf(instanceType string) (shape, error) {
	if s, ok := irregular[instanceType]; ok {
		return s, nil
	}
	unknown := fmt.Errorf("the test cluster does not know instance type %q", instanceType)
	parts := typeName.FindStringSubmatch(instanceType)
	if parts == nil {
		return shape{}, unknown
	}
	family, generation, attributes, size, multiple := parts[1], parts[2], parts[3], parts[4], parts[5]

	s := shape{arch: "amd64", cpus: map[string]int64{"medium": 1, "large": 2, "xlarge": 4}[size]}
	if n, err := strconv.ParseInt(multiple, 10, 32); err == nil {
		s.cpus = 4 * n
	}
	if strings.HasPrefix(attributes, "g") {
		s.arch = "arm64"
	}
	if family == "g" {
		family, s.gpus = family+generation+attributes, 1
	}
	s.memoryMiB = s.cpus * gibPerCPU[family] << 10
	if s.memoryMiB == 0 {
		return shape{}, unknown
	}
	return s, nil
}
