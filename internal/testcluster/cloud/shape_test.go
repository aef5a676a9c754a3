package cloud

import "testing"

func TestShapeOf(t *testing.T) {
	for name, want := range map[string]shape{
		"m6i.xlarge":     {"amd64", 4, 16384, 0},
		"m7g.medium":     {"arm64", 1, 4096, 0},
		"c7gn.16xlarge":  {"arm64", 64, 131072, 0},
		"m7i-flex.large": {"amd64", 2, 8192, 0},
		"r6a.2xlarge":    {"amd64", 8, 65536, 0},
		"g4dn.8xlarge":   {"amd64", 32, 131072, 1},
		"g4dn.12xlarge":  {"amd64", 48, 196608, 4},
		"g5g.2xlarge":    {"arm64", 8, 16384, 1},
		"m6i.metal":      {},
		"x9.xlarge":      {},
		"":               {},
	} {
		if got, err := shapeOf(name); got != want || (err != nil) != (want == shape{}) {
			t.Errorf("shapeOf(%q) = %v, %v; want %v", name, got, err, want)
		}
	}
}
