package scaling

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Fingerprint sums up a text on a template's hardware, with its labels and taints.
func Fingerprint(text []byte, labels map[string]string, taints []corev1.Taint) string {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		text = fmt.Appendf(text, " %q=%q", key, labels[key])
	}
	for _, t := range taints {
		text = fmt.Appendf(text, " %q=%q:%s", t.Key, t.Value, t.Effect)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
