package pricing

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/archscaler/archscaler/arch"
)

func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	// Series, generation, attributes, size: c 7 gn . 2xlarge.
	awsName = lazyRegexp(`^(a|c|d|dl|f|g|gr|h|hpc|i|im|inf|is|m|p|r|t|trn|u|vt|x|z)(\d{1,2})([a-z0-9-]*)\.([a-z0-9-]+)$`)
	// Family, size, active vCPUs, features, version: E 8 -4 ds _v 5.
	azureName = lazyRegexp(`^standard_([a-z]+)(\d{1,3})(-\d+)?([a-z]*)(?:_[a-z0-9]+)??(?:_v(\d))?$`)
	// Series, class, vCPUs: n2 standard 8.
	gcpName = lazyRegexp(`^([a-z]\d[a-z]?)-([a-z]+)(?:-(\d{1,3})(?:-lssd)?|-[a-z0-9-]+)?$`)
	// Series, vCPUs, MiB.
	gcpCustomName = lazyRegexp(`^(?:([a-z]\d[a-z]?)-)?custom-(\d{1,3})-(\d{1,8})(?:-ext)?$`)
)

// shapeFromName reads a type's name by its cloud's convention. It gives a size
// only for series that keep to a fixed ratio of memory to vCPUs.
func shapeFromName(name string) Shape {
	if m := awsName().FindStringSubmatch(name); m != nil {
		return awsShape(m[1], integer(m[2]), m[3], m[4])
	}
	if m := azureName().FindStringSubmatch(strings.ToLower(name)); m != nil {
		return azureShape(m[1], integer(m[2]), m[3] != "", m[4], integer(m[5]))
	}
	if m := gcpCustomName().FindStringSubmatch(name); m != nil {
		return Shape{Arch: gcpArch(m[1]), CPU: integer(m[2]), MemoryMiB: integer(m[3])}
	}
	if m := gcpName().FindStringSubmatch(name); m != nil {
		return gcpShape(m[1], m[2], integer(m[3]))
	}
	return Shape{}
}

// integer is zero for anything but a small natural number.
func integer(s string) int64 {
	n, err := strconv.ParseUint(s, 10, 31)
	if err != nil {
		return 0
	}
	return int64(n)
}

func byRatio(a arch.Set, cpu int64, gibPerCPU float64) Shape {
	if cpu == 0 || gibPerCPU == 0 {
		return Shape{Arch: a}
	}
	return sized(a, cpu, float64(cpu)*gibPerCPU)
}

var awsGiBPerCPU = map[string]float64{"c": 2, "m": 4, "r": 8}

func awsShape(series string, generation int64, attributes, size string) Shape {
	a := arch.AMD64
	// Graviton has a g after the generation; Grace is the g of "-gb200".
	if series == "a" || strings.HasPrefix(attributes, "g") || strings.Contains(attributes, "-gb") {
		a = arch.ARM64
	}
	if generation < 5 {
		return Shape{Arch: a}
	}
	return byRatio(a, awsCPUs(size), awsGiBPerCPU[series])
}

// awsCPUs is zero for a size that does not tell, such as plain "metal".
func awsCPUs(size string) int64 {
	switch size {
	case "medium":
		return 1
	case "large":
		return 2
	case "xlarge":
		return 4
	}
	if n, ok := strings.CutPrefix(size, "metal-"); ok {
		return 4 * integer(strings.TrimSuffix(n, "xl"))
	}
	return 4 * integer(strings.TrimSuffix(size, "xlarge"))
}

func awsSize(cpu int64) string {
	switch cpu {
	case 1:
		return "medium"
	case 2:
		return "large"
	case 4:
		return "xlarge"
	}
	return strconv.FormatInt(cpu/4, 10) + "xlarge"
}

func azureShape(family string, cpu int64, constrained bool, features string, version int64) Shape {
	// The largest sizes get what memory their host has left, not the ratio.
	a, largestD, largestE := arch.AMD64, int64(96), int64(48)
	if strings.Contains(features, "p") {
		a, largestD, largestE = arch.ARM64, 48, 20
	}
	var gibPerCPU float64
	switch {
	case constrained:
	case family == "d" && version >= 3 && cpu <= largestD:
		gibPerCPU = 4
		if strings.Contains(features, "l") {
			gibPerCPU = 2
		}
	case family == "e" && version >= 3 && cpu <= largestE:
		gibPerCPU = 8
	case family == "f" && version <= 2:
		gibPerCPU = 2
	}
	return byRatio(a, cpu, gibPerCPU)
}

var gcpGiBPerCPU = map[string]map[string]float64{
	"n1":  {"standard": 3.75, "highmem": 6.5, "highcpu": 0.9},
	"e2":  {"standard": 4, "highmem": 8, "highcpu": 1},
	"n2":  {"standard": 4, "highmem": 8, "highcpu": 1},
	"n2d": {"standard": 4, "highmem": 8, "highcpu": 1},
	"n4":  {"standard": 4, "highmem": 8, "highcpu": 2},
	"t2a": {"standard": 4},
	"t2d": {"standard": 4},
	"c2":  {"standard": 4},
	"c2d": {"standard": 4, "highmem": 8, "highcpu": 2},
	"c3":  {"standard": 4, "highmem": 8, "highcpu": 2},
	"c3d": {"standard": 4, "highmem": 8},
	"c4":  {"standard": 3.75, "highmem": 7.75, "highcpu": 2},
	"c4a": {"standard": 4, "highmem": 8, "highcpu": 2},
}

func gcpShape(series, class string, cpu int64) Shape {
	if class == "highmem" && cpu > 64 {
		// Some series cap the memory of their largest sizes.
		return Shape{Arch: gcpArch(series)}
	}
	return byRatio(gcpArch(series), cpu, gcpGiBPerCPU[series][class])
}

func gcpArch(series string) arch.Set {
	if strings.HasSuffix(series, "a") || series == "a4x" {
		return arch.ARM64
	}
	return arch.AMD64
}
