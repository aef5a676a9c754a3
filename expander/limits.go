package expander

import (
	"errors"
	"fmt"
)

// Limits bound the whole cluster. As in a ClusterAutoscaler, sizes count every
// node, the control plane included. The cost covers managed pools only.
type Limits struct {
	// MaxNodesTotal of zero means no limit.
	MaxNodesTotal int    `json:"maxNodesTotal,omitempty"`
	Cores         *Range `json:"cores,omitempty"`
	// Memory is in GiB.
	Memory *Range     `json:"memory,omitempty"`
	GPUs   []GPULimit `json:"gpus,omitempty"`
	// MaxHourlyCost is in USD. Zero means no limit.
	MaxHourlyCost float64 `json:"maxHourlyCost,omitempty"`
}

// Range bounds a total: buying stops at Max, and shrinking at Min.
type Range struct {
	Min int64 `json:"min"`
	// Max is unbounded when absent.
	Max *int64 `json:"max,omitempty"`
}

// GPULimit bounds the GPUs of nodes whose cluster-api/accelerator label is Type.
type GPULimit struct {
	Type  string `json:"type"`
	Range `json:",inline"`
}

// Validate names the first key with a bad value.
func (l Limits) Validate() error {
	switch {
	case l.MaxNodesTotal < 0:
		return errors.New("maxNodesTotal: must not be negative")
	case l.MaxHourlyCost < 0:
		return errors.New("maxHourlyCost: must not be negative")
	case !l.Cores.valid():
		return errors.New("cores: needs 0 <= min <= max")
	case !l.Memory.valid():
		return errors.New("memory: needs 0 <= min <= max")
	}
	for i, gpus := range l.GPUs {
		if gpus.Type == "" || !gpus.valid() {
			return fmt.Errorf("gpus[%d]: needs a type, and 0 <= min <= max", i)
		}
	}
	return nil
}

func (r *Range) valid() bool {
	return r == nil || r.Min >= 0 && (r.Max == nil || r.Min <= *r.Max)
}
