package cluster

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// fingerprint is an unambiguous encoding of some fields. It is built for every
// pod in a reused buffer, so that a pod of a known class allocates nothing.
type fingerprint []byte

// message is an API type with a generated protobuf encoder, which is
// deterministic and much faster than reflection.
type message interface {
	Size() int
	MarshalToSizedBuffer([]byte) (int, error)
}

func (f *fingerprint) number(n int64) { *f = binary.AppendVarint(*f, n) }

func (f *fingerprint) flag(set bool) {
	if set {
		f.number(1)
	} else {
		f.number(0)
	}
}

func (f *fingerprint) text(values ...string) {
	for _, value := range values {
		f.number(int64(len(value)))
		*f = append(*f, value...)
	}
}

func (f *fingerprint) message(m message) {
	size := m.Size()
	f.number(int64(size))
	start := len(*f)
	*f = slices.Grow(*f, size)[:start+size]
	_, _ = m.MarshalToSizedBuffer((*f)[start:]) // cannot fail: the buffer has the exact size
}

func (f *fingerprint) labels(labels map[string]string, except string) {
	keys := make([]string, 0, 16)
	for key := range labels {
		if key != except {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	f.number(int64(len(keys)))
	for _, key := range keys {
		f.text(key, labels[key])
	}
}

func (f *fingerprint) resources(r Resources) {
	f.number(r.MilliCPU)
	f.number(r.Memory)
	f.number(r.Ephemeral)
	f.number(int64(len(r.Other)))
	for _, amount := range r.Other {
		f.text(string(amount.Name))
		f.number(amount.Value)
	}
}

func (f *fingerprint) tolerations(tolerations []corev1.Toleration) {
	f.number(int64(len(tolerations)))
	for i := range tolerations {
		t := &tolerations[i]
		f.text(t.Key, string(t.Operator), t.Value, string(t.Effect))
	}
}

// id is a short name for the fingerprint, the same in every process.
func (f *fingerprint) id() string {
	sum := sha256.Sum256(*f)
	return hex.EncodeToString(sum[:8])
}
