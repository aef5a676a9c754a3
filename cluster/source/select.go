package source

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
)

// Selector picks the objects of a kind: those with one of Names, or all of them.
type Selector struct {
	Kind  schema.GroupVersionKind
	Names []string
}

// Select reads chosen objects from the input's files, for uses other than
// planning. They come by selector, then by name. One that names no namespace
// gets the input's. The input's cluster is not read.
func Select(ctx context.Context, in Input, selectors ...Selector) (_ []*unstructured.Unstructured, warnings []string, _ error) {
	var table []*kinds.Kind
	byGroupKind := map[schema.GroupKind]*kinds.Kind{}
	for _, s := range selectors {
		kind := kinds.Untrimmed(s.Kind, s.Names)
		table, byGroupKind[s.Kind.GroupKind()] = append(table, kind), kind
	}
	in.Namespace = cmp.Or(in.Namespace, DefaultNamespace)
	objects := newCollection(in.Progress)
	if err := readFiles(ctx, in, objects, func(gk schema.GroupKind) *kinds.Kind { return byGroupKind[gk] }); err != nil {
		return nil, nil, err
	}
	var selected []*unstructured.Unstructured
	for _, kind := range table {
		for _, name := range objects.names(kind) {
			winner, _ := objects.take(kind, name)
			obj, err := winner.object(kind)
			if err != nil {
				return nil, nil, err
			}
			selected = append(selected, obj.(*unstructured.Unstructured))
		}
	}
	return selected, sets.List(objects.warnings), nil
}
