package grpcserver

import (
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/expander"
)

// mask selects fields of a message, by their numbers.
type mask []*selected

type selected struct {
	// within, if set, narrows the field in turn.
	within mask
	// key, if set, keeps only this entry of a map.
	key string
}

var (
	whole         = &selected{}
	containerMask = &selected{within: mask{2: whole, 8: whole, 24: whole}} // image, resources, restartPolicy

	// podMask has what tells a core/v1 Pod's size and architectures.
	podMask = mask{
		1: {within: mask{12: {key: arch.Annotation}}}, // metadata.annotations
		2: {within: mask{ // spec
			2:  containerMask,            // containers
			7:  whole,                    // nodeSelector
			18: {within: mask{1: whole}}, // affinity.nodeAffinity
			20: containerMask,            // initContainers
			32: whole,                    // overhead
			40: whole,                    // resources
		}},
	}
)

// apply appends the selected fields, and reports whether the message is sound.
func (m mask) apply(out, message []byte) (_ []byte, ok bool) {
	f := fields{rest: message}
	for f.next() {
		if int(f.number) >= len(m) || m[f.number] == nil {
			continue
		}
		switch s := m[f.number]; {
		case s.within != nil:
			// The length is known only afterwards, so it is padded to five bytes.
			out = append(protowire.AppendTag(out, f.number, protowire.BytesType), 0, 0, 0, 0, 0)
			start := len(out)
			if out, ok = s.within.apply(out, f.content); !ok {
				return out, false
			}
			putPadded(out[start-binary.MaxVarintLen32:start], len(out)-start)
		case s.key == "" || s.key == string(fieldOf(f.content, entryKey)):
			out = appendField(out, f.number, f.content)
		}
	}
	return out, !f.malformed
}

func putPadded(varint []byte, n int) {
	for i := range varint {
		varint[i] = byte(n>>(7*i)) | 0x80
	}
	varint[len(varint)-1] &^= 0x80
}

// podKinds sorts pods by their masked encoding. Replicas, and one pod in many
// options, are thus decoded once.
type podKinds struct {
	index   map[string]int
	masked  []string
	scratch []byte
	// malformed is set once some pod could not be read.
	malformed bool
}

// count returns how many of the pods are of each kind.
func (k *podKinds) count(pods [][]byte) []int {
	if k.index == nil {
		k.index = map[string]int{}
	}
	counts := make([]int, len(k.masked))
	for _, pod := range pods {
		var ok bool
		k.scratch, ok = podMask.apply(k.scratch[:0], pod)
		k.malformed = k.malformed || !ok
		i, known := k.index[string(k.scratch)]
		if !known {
			i, k.masked, counts = len(k.masked), append(k.masked, string(k.scratch)), append(counts, 0)
			k.index[k.masked[i]] = i
		}
		counts[i]++
	}
	return counts
}

// leastWork is what a pod that requests nothing counts for: a millicore or so.
const leastWork = 0.00003

// work is what placing one pod is worth, and where it is.
type work struct {
	size float64
	arch arch.Set
}

func (k *podKinds) decode(opts arch.Options) ([]work, error) {
	if k.malformed {
		return nil, fmt.Errorf("read a pod: %w", errMalformed)
	}
	rules, err := arch.CompileRules(opts.Images.Rules)
	if err != nil {
		return nil, err
	}
	works := make([]work, len(k.masked))
	for i, masked := range k.masked {
		var pod corev1.Pod
		if err := pod.Unmarshal([]byte(masked)); err != nil {
			return nil, fmt.Errorf("read a pod: %w", err)
		}
		class := cluster.ClassOf(&pod)
		works[i] = work{max(expander.Size(class.Requests), leastWork), architectures(&pod, class, rules, opts.Assume)}
	}
	return works, nil
}

// architectures decides as the planner does with inspection off.
func architectures(pod *corev1.Pod, class *cluster.Class, rules arch.Rules, assumed arch.Set) arch.Set {
	if class.Arch != 0 {
		return class.Arch
	}
	byRule := func(image string) arch.Verdict { return arch.Verdict{Set: rules.Match(image)} }
	if known := arch.QueryOf(pod).Decide(byRule).Set; known != 0 {
		return known
	}
	for _, preferred := range class.PreferredNodes {
		assumed |= preferred.Arch
	}
	return assumed
}
