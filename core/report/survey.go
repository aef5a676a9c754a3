package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/archscaler/archscaler/core/portability"
)

// SurveyJSON writes the whole survey.
func SurveyJSON(w io.Writer, s *portability.Survey) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(s)
}

// SurveyText writes the survey as tables for a terminal.
func SurveyText(w io.Writer, s *portability.Survey) error {
	var out page
	var portable, held, rebuild, unknown, warnings [][]string
	counts, savings := map[portability.Status]int{}, map[portability.Status]float64{}
	for _, workload := range s.Workloads {
		counts[workload.Status]++
		savings[workload.Status] += workload.MonthlySaving
		row := []string{workload.Namespace + "/" + workload.Name, workload.Kind, strconv.Itoa(workload.Pods), monthly(workload.MonthlySaving)}
		if workload.Status == portability.Portable {
			portable = append(portable, row)
		} else if cause := heldBy(workload); cause != "" {
			held = append(held, append(row, cause))
		}
	}
	for _, image := range s.Images {
		if image.Architectures == 0 {
			cause := strings.TrimPrefix(cmp.Or(image.Problem, "not inspected"), "cannot inspect "+image.Name+": ")
			unknown = append(unknown, []string{image.Name, strconv.Itoa(len(image.Workloads)), cause})
			continue
		}
		rebuild = append(rebuild, []string{
			image.Name, image.Architectures.String(), strconv.Itoa(len(image.Workloads)), monthly(image.MonthlySaving), monthly(image.SharedMonthlySaving),
		})
	}
	for _, warning := range s.Warnings {
		warnings = append(warnings, []string{warning})
	}
	header := []string{"WORKLOAD", "KIND", "PODS", "USD/MONTH"}
	out.section(count(len(portable), "workload")+" could run on arm64", header, cut(portable))
	out.section(count(len(held), "workload")+" held back", append(header, "BY"), cut(held))
	out.section(count(len(rebuild), "image")+" to rebuild", []string{"IMAGE", "HAS", "WORKLOADS", "USD/MONTH", "MORE WITH OTHER IMAGES"}, cut(rebuild))
	out.section(count(len(unknown), "image")+" unknown", []string{"IMAGE", "WORKLOADS", "CAUSE"}, cut(unknown))
	out.section("Warnings", nil, cut(warnings))
	out.line("Of %s: %d on arm64 already, %d could move, %d held back, %d unknown.",
		count(len(s.Workloads), "workload"), counts[portability.OnARM64], len(portable), len(held), counts[portability.Unknown])
	out.line("Moving would save about %s USD a month, and rebuilding images %s more.",
		monthly(savings[portability.Portable]), monthly(savings[portability.HeldByImage]))
	_, err := io.WriteString(w, out.String())
	return err
}

func heldBy(w portability.Workload) string {
	switch w.Status {
	case portability.HeldByImage:
		return strings.Join(w.HeldBy, ", ")
	case portability.HeldBySelector:
		return "its node selector or affinity"
	case portability.HeldByAnnotation:
		return "its annotation"
	}
	return ""
}

func monthly(usd float64) string { return fmt.Sprintf("%.2f", usd) }
