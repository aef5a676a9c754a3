package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Index finds the classes that a selector picks without trying them all.
type Index struct {
	namespaceLabels map[string]labels.Set
	all             []*Class
	byLabel         map[[2]string][]*Class
	selected        map[string][]*Class
}

// NewIndex indexes the snapshot's classes, and some more.
func NewIndex(s *Snapshot, more ...*Class) *Index {
	return &Index{namespaceLabels: s.NamespaceLabels, all: append(slices.Clip(s.Classes), more...)}
}

// Select returns the classes that the selector picks, in no set order.
func (x *Index) Select(s PodSelector) []*Class {
	if x.selected == nil {
		x.build()
	}
	classes, known := x.selected[s.Key]
	if !known {
		for _, class := range x.candidates(s.Labels) {
			if x.Picks(s, class) {
				classes = append(classes, class)
			}
		}
		x.selected[s.Key] = classes
	}
	return classes
}

// Picks reports whether the selector picks the class.
func (x *Index) Picks(s PodSelector, class *Class) bool {
	inScope := slices.Contains(s.Namespaces, class.Namespace) ||
		s.NamespaceLabels != nil && s.NamespaceLabels.Matches(x.labelsOf(class.Namespace))
	return inScope && s.Labels.Matches(class.Labels)
}

func (x *Index) labelsOf(namespace string) labels.Set {
	if set, known := x.namespaceLabels[namespace]; known {
		return set
	}
	return labels.Set{corev1.LabelMetadataName: namespace}
}

func (x *Index) build() {
	x.selected, x.byLabel = map[string][]*Class{}, map[[2]string][]*Class{}
	for _, class := range x.all {
		for key, value := range class.Labels {
			x.byLabel[[2]string{key, value}] = append(x.byLabel[[2]string{key, value}], class)
		}
	}
}

// candidates returns the shortest list that holds every match.
func (x *Index) candidates(selector labels.Selector) []*Class {
	requirements, selectable := selector.Requirements()
	if !selectable {
		return nil
	}
	shortest := x.all
	for i := range requirements {
		r := &requirements[i]
		if values := r.ValuesUnsorted(); len(values) == 1 && (r.Operator() == selection.Equals || r.Operator() == selection.In) {
			if list := x.byLabel[[2]string{r.Key(), values[0]}]; len(list) < len(shortest) {
				shortest = list
			}
		}
	}
	return shortest
}
