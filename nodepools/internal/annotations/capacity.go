package annotations

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/nodepools"
)

const (
	capacity = "capacity.cluster-autoscaler.kubernetes.io/"
	mib      = 1 << 20
)

// capacity reads the scale-from-zero keys. The old ones come first: the Machine
// API keeps them current, while the new ones are copied from them only once.
func (r *reader) capacity(d *nodepools.Declared, old string) {
	h := &d.Hints
	h.CPU = cmp.Or(readOrZero(r, old+"vCPU", quantity), readOrZero(r, capacity+"cpu", quantity))
	h.MemoryMiB = cmp.Or(readOrZero(r, old+"memoryMb", natural), readOrZero(r, capacity+"memory", mebibytes))
	h.GPUs = cmp.Or(readOrZero(r, old+"GPU", natural), readOrZero(r, capacity+"gpu-count", natural))
	h.MaxPods = cmp.Or(readOrZero(r, capacity+"maxPods", natural), readOrZero(r, old+"maxPods", natural))
	h.DiskMiB = readOrZero(r, capacity+"ephemeral-disk", mebibytes)

	labels := readOrZero(r, capacity+"labels", labelList)
	h.Arch = arch.Of(labels[corev1.LabelArchStable])
	// Pools that differ only in whether their provider has annotated them yet
	// must declare the same labels.
	delete(labels, corev1.LabelArchStable)
	if d.NodeLabels == nil && len(labels) > 0 {
		d.NodeLabels = map[string]string{}
	}
	maps.Copy(d.NodeLabels, labels)

	for _, taint := range readOrZero(r, capacity+"taints", taintList) {
		if !slices.ContainsFunc(d.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
			d.Taints = append(d.Taints, taint)
		}
	}
}

func quantity(text string) (int64, error) {
	q, err := resource.ParseQuantity(text)
	if err != nil || q.Sign() < 0 || q.CmpInt64(1<<50) > 0 {
		return 0, errors.New("must be a quantity, such as 4 or 16Gi")
	}
	return q.Value(), nil
}

func mebibytes(text string) (int64, error) {
	n, err := quantity(text)
	if err != nil {
		return 0, err
	}
	return n / mib, must(n == 0 || n >= mib, "at least 1Mi; a bare number means bytes")
}

func items(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

func labelList(text string) (map[string]string, error) {
	labels := map[string]string{}
	for _, item := range items(text) {
		key, value, ok := strings.Cut(item, "=")
		if !ok || key == "" {
			return nil, errors.New("must be a list of key=value")
		}
		labels[key] = value
	}
	return labels, nil
}

func taintList(text string) ([]corev1.Taint, error) {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	var taints []corev1.Taint
	for _, item := range items(text) {
		pair, effect, _ := strings.Cut(item, ":")
		key, value, _ := strings.Cut(pair, "=")
		if key == "" || !slices.Contains(effects, corev1.TaintEffect(effect)) {
			return nil, errors.New("must be a list of key=value:Effect")
		}
		taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return taints, nil
}
