package testcluster

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// MirrorNamespace is where OpenShift keeps its Cluster API objects.
const MirrorNamespace = "openshift-cluster-api"

// clusterAPICRDs lists files by module. hack/clusterapi/go.mod has the versions.
var clusterAPICRDs = map[string][]string{
	"sigs.k8s.io/cluster-api": {
		"core/config/crd/bases/cluster.x-k8s.io_clusters.yaml",
		"core/config/crd/bases/cluster.x-k8s.io_machinedeployments.yaml",
		"core/config/crd/bases/cluster.x-k8s.io_machinepools.yaml",
		"core/config/crd/bases/cluster.x-k8s.io_machines.yaml",
		"core/config/crd/bases/cluster.x-k8s.io_machinesets.yaml",
	},
	"sigs.k8s.io/cluster-api-provider-aws/v2": {"config/crd/bases/infrastructure.cluster.x-k8s.io_awsmachinetemplates.yaml"},
}

// InstallClusterAPI installs the real CRDs of Cluster API and of AWS's templates
// until the next Reset. version is the newest of Cluster API's that is served.
func (c *Cluster) InstallClusterAPI(ctx context.Context, version string) error {
	for module, files := range clusterAPICRDs {
		dir, err := pinnedModule(ctx, module)
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := c.installCRD(ctx, filepath.Join(dir, file), version); err != nil {
				return err
			}
		}
	}
	return c.CreateNamespace(ctx, MirrorNamespace)
}

func (c *Cluster) installCRD(ctx context.Context, path, version string) error {
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	objects, err := Decode(manifest)
	if err != nil {
		return err
	}
	crd := objects[0]
	if group, _, _ := unstructured.NestedString(crd.Object, "spec", "group"); group == "cluster.x-k8s.io" && version == "v1beta1" {
		versions, _, _ := unstructured.NestedSlice(crd.Object, "spec", "versions")
		versions = slices.DeleteFunc(versions, func(v any) bool { return v.(map[string]any)["name"] != version })
		versions[0].(map[string]any)["storage"], versions[0].(map[string]any)["deprecated"] = true, false
		delete(versions[0].(map[string]any), "deprecationWarning")
		if err := unstructured.SetNestedSlice(crd.Object, versions, "spec", "versions"); err != nil {
			return err
		}
	}
	// An apply would spend seconds on the field managers of these large schemas.
	if err := c.Client.Create(ctx, crd); err != nil {
		return err
	}
	return c.awaitServed(ctx, crd)
}

// pinnedModule returns the folder of a module of hack/clusterapi, downloading it if need be.
func pinnedModule(ctx context.Context, module string) (string, error) {
	root, err := RepoRoot(ctx)
	if err != nil {
		return "", err
	}
	text, err := output(exec.CommandContext(ctx, "go", "-C", filepath.Join(root, "hack", "clusterapi"), "mod", "download", "-json", module))
	if err != nil {
		return "", err
	}
	var downloaded struct{ Dir string }
	err = json.Unmarshal([]byte(text), &downloaded)
	return downloaded.Dir, err
}
