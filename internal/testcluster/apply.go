package testcluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ApplyPath applies a file, or the YAML and JSON files of a folder in order of name.
func (c *Cluster) ApplyPath(ctx context.Context, path string) error {
	return filepath.WalkDir(path, func(file string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if file != path && !slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(file)) {
			return nil
		}
		manifests, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := c.Apply(ctx, manifests); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		return nil
	})
}

// Apply applies YAML or JSON manifests on the server. Objects that need a
// namespace and name none go to AppNamespace. A CRD is served on return.
func (c *Cluster) Apply(ctx context.Context, manifests []byte) error {
	objects, err := Decode(manifests)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := c.applyObject(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) applyObject(ctx context.Context, object *unstructured.Unstructured) error {
	if object.IsList() {
		return object.EachListItem(func(item runtime.Object) error {
			return c.applyObject(ctx, item.(*unstructured.Unstructured))
		})
	}
	if namespaced, _ := c.Client.IsObjectNamespaced(object); namespaced && object.GetNamespace() == "" {
		object.SetNamespace(AppNamespace)
	}
	err := c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("testcluster"), client.ForceOwnership)
	if err != nil {
		return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	switch object.GetKind() {
	case "CustomResourceDefinition":
		return c.awaitServed(ctx, object)
	case "Namespace":
		return c.awaitServiceAccount(ctx, object.GetName())
	}
	return nil
}

func (c *Cluster) awaitServed(ctx context.Context, crd *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	versions, _, _ := unstructured.NestedStringSlice(crd.Object, "status", "storedVersions")
	var list unstructured.UnstructuredList
	list.SetAPIVersion(group + "/" + versions[0])
	list.SetKind(kind + "List")
	return c.await(ctx, crd.GetName()+" to be served", func(ctx context.Context) error {
		return c.Client.List(ctx, &list)
	})
}

// CreateNamespace creates a namespace and waits until pods can be created in it.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	if err := c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
		return fmt.Errorf("create namespace %s: %w", name, err)
	}
	return c.awaitServiceAccount(ctx, name)
}

func (c *Cluster) awaitServiceAccount(ctx context.Context, namespace string) error {
	return c.await(ctx, "the default ServiceAccount of "+namespace, func(ctx context.Context) error {
		_, err := c.Kube.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}
