package actuate

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// rewriteAfter is how soon a ConfigMap that someone deleted or edited is put right.
const rewriteAfter = time.Minute

// ConfigMap is one that only we write.
type ConfigMap struct {
	client  corev1client.ConfigMapInterface
	ref     *corev1ac.ConfigMapApplyConfiguration
	saved   map[string]string
	savedAt time.Time
}

// ConfigMap returns the ConfigMap of this name, which need not exist.
func (a *Actuator) ConfigMap(namespace, name string) *ConfigMap {
	labels := map[string]string{"app.kubernetes.io/managed-by": "archscaler"}
	return &ConfigMap{client: a.kube.CoreV1().ConfigMaps(namespace), ref: corev1ac.ConfigMap(name, namespace).WithLabels(labels)}
}

// Load reads it from the API server. It returns nil if there is none.
func (c *ConfigMap) Load(ctx context.Context) (*corev1.ConfigMap, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stored, err := c.client.Get(ctx, *c.ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read ConfigMap %s: %w", *c.ref.Name, err)
	}
	c.saved, c.savedAt = stored.Data, time.Now()
	return stored, nil
}

// Save writes the data, unless it was saved just lately.
func (c *ConfigMap) Save(ctx context.Context, data map[string]string) error {
	if maps.Equal(data, c.saved) && time.Since(c.savedAt) < rewriteAfter {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	c.ref.Data, c.saved = data, nil
	if _, err := c.client.Apply(ctx, c.ref, metav1.ApplyOptions{FieldManager: "archscaler", Force: true}); err != nil {
		return fmt.Errorf("write ConfigMap %s: %w", *c.ref.Name, err)
	}
	c.saved, c.savedAt = data, time.Now()
	return nil
}
