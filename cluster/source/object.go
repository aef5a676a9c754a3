package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"

	"github.com/archscaler/archscaler/cluster/source/internal/admit"
	"github.com/archscaler/archscaler/cluster/source/internal/kinds"
	"github.com/archscaler/archscaler/cluster/source/internal/manifest"
	"github.com/archscaler/archscaler/cluster/source/internal/replicas"
)

// decodeObject returns the object trimmed, and with its name filled in.
func decodeObject(kind *kinds.Kind, h header, data []byte, home string) (kinds.Object, []string, error) {
	if !kind.Understands(h.GroupVersionKind().Version) {
		return nil, nil, fmt.Errorf("%s is not read: write it as v1beta2 or v1beta1", manifest.Printable(h.APIVersion))
	}
	obj, unknown, err := unmarshal(kind, data)
	if err != nil || kind.Pool {
		// As with kubectl, 2.0 is an integer. And a provider spec stays JSON text.
		obj, unknown, err = unmarshal(kind, canonical(data))
	}
	if err != nil {
		return nil, nil, blameField(kind, data, err)
	}
	kind.Trim(obj)
	if err := fillName(kind, obj, data, home); err != nil {
		return nil, nil, err
	}
	// An empty selector changed its meaning, from no pod to every pod.
	if pdb, ok := obj.(*policyv1.PodDisruptionBudget); ok && h.APIVersion == "policy/v1beta1" && pdb.Spec.Selector.Size() == 0 {
		pdb.Spec.Selector = nil
	}
	if obj.GetResourceVersion() != "" && !manifest.Placeholder.MatchString(obj.GetName()) {
		return obj, nil, nil // an API server has checked it, perhaps a newer one
	}
	warnings, err := checkPlaceholders(obj, data)
	if spec := replicas.PodSpec(obj); err == nil && spec != nil {
		err = admit.Validate(spec)
	}
	for _, field := range unknown {
		// Tools write this one into every template.
		if !strings.HasSuffix(field.Error(), `.creationTimestamp"`) {
			warnings = append(warnings, manifest.Printable(field.Error())+" is ignored")
		}
	}
	return obj, warnings, err
}

// canonical rewrites valid JSON so that the layout of its file leaves no trace.
func canonical(data []byte) []byte {
	text, _ := json.Marshal(rootField(data).value)
	return text
}

func unmarshal(kind *kinds.Kind, data []byte) (obj kinds.Object, unknownFields []error, err error) {
	obj = kind.New()
	if u, ok := obj.(*unstructured.Unstructured); ok {
		// The accessors would hide metadata of the wrong type.
		err = cmp.Or(utiljson.Unmarshal(data, &metav1.PartialObjectMetadata{}), utiljson.Unmarshal(data, &u.Object))
	} else {
		unknownFields, err = strictjson.UnmarshalStrict(data, obj, strictjson.DisallowUnknownFields)
	}
	kind.Stamp(obj)
	return obj, unknownFields, err
}

func fillName(kind *kinds.Kind, obj kinds.Object, data []byte, home string) error {
	switch kind.Scope {
	case kinds.Cluster:
		obj.SetNamespace("")
	case kinds.Namespaced:
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault))
	case kinds.Home, kinds.Managed:
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), home))
	}
	if obj.GetName() == "" {
		if obj.GetGenerateName() == "" {
			return errors.New("metadata.name is missing")
		}
		obj.SetName(fmt.Sprintf("%s%08x", obj.GetGenerateName(), crc32.ChecksumIEEE(canonical(data))))
	}
	if name := obj.GetNamespace() + obj.GetName(); manifest.Printable(name) != name {
		return errors.New("the name has characters that cannot be printed")
	}
	return nil
}
