package cluster

import (
	"cmp"
	"slices"
	"strings"
)

// FindPods returns the pods that a person means by "namespace/name" or "name":
// those of that name, or else those of a workload of that name, pending ones first.
func (s *Snapshot) FindPods(text string) []*Pod {
	namespace, name, qualified := strings.Cut(text, "/")
	if !qualified {
		name = text
	}
	var named, owned []*Pod
	for group := range s.Groups() {
		for _, pod := range group.Pods {
			switch {
			case qualified && pod.Namespace != namespace:
			case pod.Name == name:
				named = append(named, pod)
			case pod.Workload.Name == name:
				owned = append(owned, pod)
			}
		}
	}
	if len(named) == 0 {
		named = owned
	}
	slices.SortFunc(named, func(a, b *Pod) int { return cmp.Or(strings.Compare(a.Node, b.Node), ComparePods(a, b)) })
	return named
}
