package nodepools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	mib = 1 << 20
	gib = 1 << 30

	fixedMilliCPU = 500
	fixedMemory   = gib
	// evictionMemory is the kubelet's hard eviction threshold, which pods cannot
	// request either.
	evictionMemory = 100 * mib
)

// Reserved is what the kubelet keeps for the system on a node that has not been
// seen yet. The zero value is OpenShift's fixed reservation, 500m and 1Gi. In
// JSON it is "fixed", "auto" or {"cpu": ..., "memory": ...}.
type Reserved struct {
	// Auto follows OpenShift's size-dependent reservation.
	Auto bool `json:"-"`
	// CPU and Memory replace the fixed amounts.
	CPU    *resource.Quantity `json:"cpu,omitempty"`
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// amounts has the fields of Reserved without its JSON methods.
type amounts Reserved

// MarshalJSON implements json.Marshaler.
func (r Reserved) MarshalJSON() ([]byte, error) {
	switch {
	case r.Auto:
		return json.Marshal("auto")
	case r == Reserved{}:
		return json.Marshal("fixed")
	}
	return json.Marshal(amounts(r))
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Reserved) UnmarshalJSON(data []byte) error {
	switch text := string(data); {
	case text == `"fixed"`, text == `"auto"`:
		*r = Reserved{Auto: text == `"auto"`}
		return nil
	case !bytes.HasPrefix(data, []byte("{")):
		return errors.New("must be fixed, auto or {cpu, memory}")
	}
	var read amounts
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&read); err != nil {
		return fmt.Errorf("must be fixed, auto or {cpu, memory}: %w", err)
	}
	if read.CPU != nil && read.CPU.Sign() < 0 || read.Memory != nil && read.Memory.Sign() < 0 {
		return errors.New("cpu and memory must not be negative")
	}
	*r = Reserved(read)
	return nil
}

// on returns the reservation on a node whose kernel sees this many bytes.
func (r Reserved) on(cpus, visible int64) (milliCPU, memory int64) {
	if r.Auto {
		return max(fixedMilliCPU, 60+12*(cpus-1)), autoMemory(visible)
	}
	milliCPU, memory = fixedMilliCPU, fixedMemory
	if r.CPU != nil {
		milliCPU = r.CPU.MilliValue()
	}
	if r.Memory != nil {
		memory = r.Memory.Value()
	}
	return milliCPU, memory
}

// autoMemory is the rule of OpenShift 4.21 and later.
func autoMemory(visible int64) int64 {
	size, reserved := float64(visible/gib), 1.0
	switch {
	case size > 128:
		reserved = 7.72 + 0.02*(size-120)
	case size > 8:
		reserved = 1 + 0.06*(size-8)
	}
	return int64(math.Round(reserved)) * gib
}

// revealsAuto reports whether a real node reserves just what the size-dependent
// rule would, where that differs from the fixed one.
func (l Learned) revealsAuto() bool {
	visible := l.Capacity.Memory().Value()
	reserved := visible - l.Allocatable.Memory().Value() - evictionMemory
	return reserved != fixedMemory && reserved == autoMemory(visible)
}
