// Package portability finds the workloads that could run on arm64, what holds
// back the others, and what each move would save.
package portability

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
)

// Survey lists workloads and images, the largest saving first. Its JSON fields
// may be added to, but never renamed or removed. Money is USD a month.
type Survey struct {
	Workloads []Workload `json:"workloads"`
	// Images are those that have no arm64 build, or of which that is not known.
	Images   []Image  `json:"images"`
	Warnings []string `json:"warnings"`
}

// Workload is a workload's prospect of running on arm64.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Pods      int    `json:"pods"`
	Status    Status `json:"status"`
	// HeldBy lists its images that lack arm64 or are unknown.
	HeldBy []string `json:"heldBy"`
	// MonthlySaving is that of moving all its pods, whatever holds them back.
	MonthlySaving float64 `json:"monthlySaving"`
}

// Status says whether a workload could run on arm64, or why not.
type Status string

// The statuses. Where pods differ, a workload has the last that one of them has.
const (
	OnARM64          Status = "OnArm64"
	Portable         Status = "Portable"
	Unknown          Status = "Unknown"
	HeldBySelector   Status = "HeldBySelector"
	HeldByAnnotation Status = "HeldByAnnotation"
	HeldByImage      Status = "HeldByImage"
)

var statuses = []Status{OnARM64, Portable, Unknown, HeldBySelector, HeldByAnnotation, HeldByImage}

// Image is an image that holds workloads back.
type Image struct {
	Name string `json:"name"`
	// Architectures is empty if they are not known, and Problem may say why.
	Architectures arch.Set `json:"architectures"`
	Problem       string   `json:"problem,omitempty"`
	// Workloads are written as "namespace/name".
	Workloads []string `json:"workloads"`
	// MonthlySaving is that of the workloads that no other image holds back, and
	// SharedMonthlySaving that of the rest.
	MonthlySaving       float64 `json:"monthlySaving"`
	SharedMonthlySaving float64 `json:"sharedMonthlySaving"`
}

// Judge gives the verdict on one image of a pod.
type Judge func(q arch.Query, image string) arch.Verdict

// Queries lists the queries of all the pods that Make looks at.
func Queries(snapshot *cluster.Snapshot) []arch.Query {
	var queries []arch.Query
	for pod := range movable(snapshot) {
		queries = append(queries, pod.Query())
	}
	return queries
}

// movable leaves out the pods that go with their node, and Windows pods.
func movable(snapshot *cluster.Snapshot) iter.Seq[*cluster.Pod] {
	return func(yield func(*cluster.Pod) bool) {
		for group := range snapshot.Groups() {
			for _, pod := range group.Pods {
				if !group.Class.Daemon && !group.Class.Terminating && len(pod.Query().Images) > 0 && !yield(pod) {
					return
				}
			}
		}
	}
}

type surveyor struct {
	snapshot  *cluster.Snapshot
	judge     Judge
	market    *market
	workloads map[cluster.Owner]*Workload
	images    map[string]*Image
	warnings  map[string]bool
}

// Make surveys a cluster whose managed pools are these.
func Make(snapshot *cluster.Snapshot, pools []plan.PoolStatus, options arch.Options, judge Judge) *Survey {
	s := surveyor{
		snapshot: snapshot, judge: judge, market: newMarket(pools, options),
		workloads: map[cluster.Owner]*Workload{}, images: map[string]*Image{}, warnings: map[string]bool{},
	}
	for pod := range movable(snapshot) {
		s.add(pod)
	}
	if s.market.listed {
		s.warnings["the input lacks a managed amd64 or arm64 pool, so savings compare list prices: c6i, m6i and r6i against c7g, m7g and r7g"] = true
	}
	if !options.Images.Inspect && len(s.images) > 0 {
		s.warnings["no registry was asked: pass --inspect"] = true
	}
	return s.survey()
}

func (s *surveyor) add(pod *cluster.Pod) {
	w := s.workloads[pod.Workload]
	if w == nil {
		w = &Workload{Kind: pod.Workload.Kind, Namespace: pod.Namespace, Name: pod.Workload.Name, Status: OnARM64, HeldBy: []string{}}
		s.workloads[pod.Workload] = w
	}
	w.Pods++
	if node := s.snapshot.Node(pod.Node); node != nil && node.Arch == arch.ARM64 {
		return
	}
	w.MonthlySaving += s.market.monthlySaving(pod.Class)
	if status := s.statusOf(pod, w); slices.Index(statuses, status) > slices.Index(statuses, w.Status) {
		w.Status = status
	}
}

// statusOf also notes the images that hold the workload back. They come before
// a selector without arm64, which is most often there because of them.
func (s *surveyor) statusOf(pod *cluster.Pod, w *Workload) Status {
	selected := pod.Class.Selection.Arch
	if selected.Overlaps(arch.ARM64) {
		return Portable
	}
	q := pod.Query()
	annotated := q.Decide(func(string) arch.Verdict { return arch.Verdict{} })
	if annotated.Problem != "" {
		s.warnings[annotated.Problem] = true
	}
	status := Portable
	if annotated.Set == 0 {
		status = s.judgeImages(q, w)
	} else if !annotated.Set.Overlaps(arch.ARM64) {
		return HeldByAnnotation
	}
	if selected != 0 && status != HeldByImage {
		return HeldBySelector
	}
	return status
}

func (s *surveyor) judgeImages(q arch.Query, w *Workload) Status {
	status := Portable
	for _, name := range q.Images {
		verdict := s.judge(q, name)
		switch {
		case verdict.Set.Overlaps(arch.ARM64):
			continue
		case verdict.Set != 0:
			status = HeldByImage
		case status == Portable:
			status = Unknown
		}
		// One namespace may have credentials that another lacks.
		if known := s.images[name]; known == nil || known.Architectures == 0 {
			s.images[name] = &Image{Name: name, Architectures: verdict.Set, Problem: verdict.Problem}
		}
		if !slices.Contains(w.HeldBy, name) {
			w.HeldBy = append(w.HeldBy, name)
		}
	}
	return status
}

func (s *surveyor) survey() *Survey {
	survey := &Survey{Workloads: []Workload{}, Images: []Image{}, Warnings: append([]string{}, slices.Sorted(maps.Keys(s.warnings))...)}
	for _, owner := range slices.SortedFunc(maps.Keys(s.workloads), cluster.CompareOwners) {
		w := s.workloads[owner]
		w.MonthlySaving = cents(w.MonthlySaving)
		slices.Sort(w.HeldBy)
		survey.Workloads = append(survey.Workloads, *w)
		for _, name := range w.HeldBy {
			image := s.images[name]
			image.Workloads = append(image.Workloads, owner.String())
			if len(w.HeldBy) == 1 {
				image.MonthlySaving = cents(image.MonthlySaving + w.MonthlySaving)
			} else {
				image.SharedMonthlySaving = cents(image.SharedMonthlySaving + w.MonthlySaving)
			}
		}
	}
	for _, image := range s.images {
		survey.Images = append(survey.Images, *image)
	}
	slices.SortStableFunc(survey.Workloads, func(a, b Workload) int { return cmp.Compare(b.MonthlySaving, a.MonthlySaving) })
	slices.SortFunc(survey.Images, func(a, b Image) int {
		return cmp.Or(cmp.Compare(b.MonthlySaving, a.MonthlySaving), cmp.Compare(b.SharedMonthlySaving, a.SharedMonthlySaving), cmp.Compare(a.Name, b.Name))
	})
	return survey
}

func cents(usd float64) float64 { return math.Round(usd*100) / 100 }
