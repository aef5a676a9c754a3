package operator

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/operator/internal/overlay"
	"github.com/archscaler/archscaler/operator/internal/stock"
)

// writtenAnnotation records the keys of the config that are the operator's.
const writtenAnnotation = "archscaler.io/operator-keys"

type writtenKeys struct {
	Version int          `json:"version"`
	Keys    overlay.Keys `json:"keys"`
}

// configure brings the ConfigMap up to date, and reports whether it is. The
// ConfigMap has no owner, or the administrator's keys would be collected with it.
func (r *clusterReconciler) configure(ctx context.Context, autoscaler *unstructured.Unstructured, found *findings) (bool, error) {
	const unchanged = "%v; the config and the Deployment stay as they are"
	reader := stockReader{api: r.api, objects: []*unstructured.Unstructured{autoscaler}}
	if reader.companions(ctx, r.options.Namespace); reader.err != nil {
		return false, reader.err
	}
	translation, err := stock.Translate(reader.objects, r.options.Namespace)
	if err != nil {
		found.warn(autoscaler, "Invalid", unchanged, err)
		return false, nil
	}
	for _, note := range translation.Notes {
		say, reason := found.inform, "Translated"
		if note.Warning {
			say, reason = found.warn, "Suspect"
		}
		say(note.Object, reason, "%s", note.Text)
	}

	current := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.options.Namespace, Name: config.ConfigMapName}}
	if err := r.api.Get(ctx, client.ObjectKeyFromObject(current), current); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	next, overruled, err := withKeys(current, translation.Keys)
	if err != nil {
		found.warn(autoscaler, "Invalid", "ConfigMap %s: "+unchanged, config.ConfigMapName, err)
		return false, nil
	}
	for _, key := range overruled {
		found.warn(autoscaler, "Overruled", "%s is left as the administrator has it in the ConfigMap %s", key, config.ConfigMapName)
	}
	switch {
	case current.UID == "":
		err = r.api.Create(ctx, next)
	case !equality.Semantic.DeepEqual(current, next):
		err = r.api.Update(ctx, next)
	}
	if err != nil {
		return false, fmt.Errorf("write the ConfigMap %s: %w", config.ConfigMapName, err)
	}
	return true, nil
}

// withKeys returns a copy of the ConfigMap with keys in its config, except those
// that the administrator has set.
func withKeys(current *corev1.ConfigMap, keys overlay.Keys) (next *corev1.ConfigMap, overruled []string, _ error) {
	written := writtenKeys{Version: 1}
	if text, ok := current.Annotations[writtenAnnotation]; ok {
		if err := json.Unmarshal([]byte(text), &written); err != nil || written.Version != 1 {
			return nil, nil, fmt.Errorf("the annotation %s is not in a form that this version reads", writtenAnnotation)
		}
	}
	text, err := config.TextOf(current)
	if err != nil {
		return nil, nil, err
	}
	if _, err := config.Parse([]byte(text)); err != nil {
		return nil, nil, err
	}
	result, err := overlay.Apply(text, written.Keys, keys)
	if err != nil {
		return nil, nil, err
	}
	if _, err := config.Parse([]byte(result.Text)); err != nil {
		return nil, nil, fmt.Errorf("with the operator's keys added: %w", err)
	}
	written.Keys = result.Written
	record, err := json.Marshal(written)
	next = current.DeepCopy()
	next.Data = labels.Merge(next.Data, labels.Set{config.ConfigMapKey: result.Text})
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, writtenAnnotation, string(record))
	return next, result.Overruled, err
}
