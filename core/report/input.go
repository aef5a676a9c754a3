package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/archscaler/archscaler/core/plan"
)

// Input writes how many objects of each kind were read and passed over.
func Input(w io.Writer, in plan.Input) error {
	var out page
	for _, sentence := range describeInput(in) {
		out.line("%s", sentence)
	}
	return out.writeTo(w)
}

func (out *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, out.String())
	return err
}

func (out *page) input(in plan.Input) {
	if in.Read != nil {
		_ = Input(out, in) // a Builder never fails
		out.line("")
	}
}

// describeInput is empty for a plan of the controller's.
func describeInput(in plan.Input) []string {
	if in.Read == nil {
		return nil
	}
	sentences := []string{"Read " + cmp.Or(strings.Join(byCount(in.Read), ", "), "nothing that planning uses") + "."}
	passed := byCount(in.PassedOver)
	if in.Duplicates > 0 {
		passed = append(passed, count(in.Duplicates, "duplicate"))
	}
	if in.FilesPassedOver > 0 {
		passed = append(passed, count(in.FilesPassedOver, "other file"))
	}
	if len(passed) > 0 {
		sentences = append(sentences, "Passed over "+strings.Join(passed, ", ")+".")
	}
	if in.PodsRemoved > 0 {
		sentences = append(sentences, fmt.Sprintf("Changed workloads lose %s.", count(in.PodsRemoved, "pod")))
	}
	if pending := in.Pending; pending.Pods > 0 {
		sentences = append(sentences, fmt.Sprintf("Pending: %s, requesting %s.", count(pending.Pods, "pod"), size(pending.MilliCPU, pending.Memory)))
	}
	return sentences
}

func byCount(kinds map[string]int) (parts []string) {
	for _, kind := range slices.SortedFunc(maps.Keys(kinds), func(a, b string) int {
		return cmp.Or(cmp.Compare(kinds[b], kinds[a]), cmp.Compare(a, b))
	}) {
		parts = append(parts, strconv.Itoa(kinds[kind])+" "+kind)
	}
	return parts
}

func size(milliCPU, memory int64) string {
	const mib, gib = 1 << 20, 1 << 30
	cpu := strconv.FormatFloat(float64(milliCPU)/1000, 'f', -1, 64)
	if memory < 100*gib {
		return fmt.Sprintf("%s CPU and %d MiB", cpu, memory/mib)
	}
	return fmt.Sprintf("%s CPU and %.0f GiB", cpu, float64(memory)/gib)
}
