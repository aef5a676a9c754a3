// Package results presents a comparison as text, as JSON and as a chart.
package results

import (
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
)

// Table has a row for each scenario.
type Table []Row

// Row is how both sides did on one scenario.
type Row struct {
	Scenario   string `json:"scenario"`
	Pods       int    `json:"pods"`
	Archscaler Run    `json:"archscaler"`
	Karpenter  Run    `json:"karpenter"`
}

// Run is how one side did.
type Run struct {
	Seconds    float64 `json:"seconds"`
	HourlyCost float64 `json:"hourlyCost"`
	Unplaced   int     `json:"unplaced"`
}

func (r Row) speedup() float64 { return r.Karpenter.Seconds / r.Archscaler.Seconds }

// comparable reports whether the two costs pay for the same pods.
func (r Row) comparable() bool { return r.Archscaler.Unplaced == 0 && r.Karpenter.Unplaced == 0 }

// saving is a percentage of Karpenter's cost.
func (r Row) saving() float64 { return 100 * (1 - r.Archscaler.HourlyCost/r.Karpenter.HourlyCost) }

func (r Run) duration() string {
	if r.Seconds < 1 {
		return fmt.Sprintf("%.3g ms", 1000*r.Seconds)
	}
	return fmt.Sprintf("%.3g s", r.Seconds)
}

// JSON returns the table as a list.
func (t Table) JSON() ([]byte, error) {
	text, err := json.MarshalIndent(t, "", "  ")
	return append(text, '\n'), err
}

// Print writes the table for a terminal.
func (t Table) Print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "SCENARIO\tPODS\tARCHSCALER\tKARPENTER\tSPEED-UP\tARCHSCALER USD/H\tKARPENTER USD/H\tSAVING")
	for _, r := range t {
		saving := fmt.Sprintf("%.1f%%", r.saving())
		if !r.comparable() {
			saving = fmt.Sprintf("unknown: %d and %d pods have no place", r.Archscaler.Unplaced, r.Karpenter.Unplaced)
		}
		fmt.Fprintf(out, "%s\t%d\t%s\t%s\t%.1fx\t%.3f\t%.3f\t%s\n", r.Scenario, r.Pods,
			r.Archscaler.duration(), r.Karpenter.duration(), r.speedup(), r.Archscaler.HourlyCost, r.Karpenter.HourlyCost, saving)
	}
	return out.Flush()
}
