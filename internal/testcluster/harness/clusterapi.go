package harness

// This file holds what the harness does differently on Cluster API.

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"sync"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/clusterapi"
)

// PoolAPI is what provides a test's pools.
type PoolAPI string

// The values of the variable POOL_API, which holds for tests that do not call Use.
const (
	MachineAPI PoolAPI = "machine-api"
	// ClusterAPI and ClusterAPIV1Beta1 are clusters without the Machine API.
	ClusterAPI        PoolAPI = "cluster-api"
	ClusterAPIV1Beta1 PoolAPI = "cluster-api-v1beta1"
	// Management keeps the pools in a second cluster, beside those of a stranger.
	Management PoolAPI = "management"
)

// chosen holds a PoolAPI by the name of a test.
var chosen sync.Map

// Use has New give a test, and its subtests, the pools of one API.
func Use(t *testing.T, api PoolAPI) { chosen.Store(t.Name(), api) }

func poolAPIOf(t *testing.T) PoolAPI {
	for name := t.Name(); name != "."; name = path.Dir(name) {
		if api, ok := chosen.Load(name); ok {
			return api.(PoolAPI)
		}
	}
	return cmp.Or(PoolAPI(os.Getenv("POOL_API")), MachineAPI)
}

// providePools gives the test its clusters.
func (e *Env) providePools() {
	e.t.Helper()
	switch api := poolAPIOf(e.t); api {
	case MachineAPI:
		e.borrow("")
	case ClusterAPI, ClusterAPIV1Beta1:
		version := map[PoolAPI]string{ClusterAPI: "v1beta2", ClusterAPIV1Beta1: "v1beta1"}[api]
		e.borrow(version)
		e.simulateClusterAPI(version, testcluster.MirrorNamespace)
	case Management:
		e.borrow("")
		e.Pools = newEnv(e.t)
		e.Pools.borrow("v1beta2")
		e.Must(e.Pools.CreateNamespace(e.t.Context(), "clusters"))
		e.simulateClusterAPI("v1beta2", "clusters")
		e.addStranger()
	default:
		e.t.Fatalf("POOL_API is %q; want one of %q", api, []PoolAPI{MachineAPI, ClusterAPI, ClusterAPIV1Beta1, Management})
	}
}

// AddClusterAPI installs Cluster API beside the Machine API, as on OpenShift.
// From then on, the harness's words for pools mean those of Cluster API.
func (e *Env) AddClusterAPI() {
	e.t.Helper()
	e.Must(e.InstallClusterAPI(e.t.Context(), "v1beta2"))
	e.simulateClusterAPI("v1beta2", testcluster.MirrorNamespace)
}

func (e *Env) simulateClusterAPI(version, namespace string) {
	e.t.Helper()
	management, err := dynamic.NewForConfig(e.Pools.Config)
	e.Must(err)
	e.Form = &clusterapi.Form{Kind: clusterapi.Deployment, Version: version, Namespace: namespace, Cluster: "test"}
	e.ClusterAPI, err = clusterapi.Start(e.t.Context(), management, version, e.Kube, e.Cloud)
	e.Must(err)
	e.t.Cleanup(e.ClusterAPI.Wait)
	e.Must(e.Seen.WatchDeployments(e.t.Context(), management, version))
}

// addStranger adds another cluster's pool, which would be the best for most pods.
func (e *Env) addStranger() {
	e.t.Helper()
	form := *e.Form
	form.Cluster = "stranger"
	pool := Pool{Name: "stranger", Type: "m7g.xlarge", Annotations: map[string]string{"archscaler.io/hourly-price": "0.001"}}
	template, object, err := form.Convert(pool.MachineSet())
	e.Must(err)
	e.Pools.Create(template, object)
}

// poolValues returns the chart's values for pools in this cluster.
func (e *Env) poolValues() []string {
	if e.Form == nil || e.Pools != e {
		return nil
	}
	return []string{"clusterAPI.enabled=true"}
}

// PoolFlags returns the flags that lead a command to a management cluster, with
// the rights that the chart gives there.
func (e *Env) PoolFlags() []string {
	e.t.Helper()
	if e.Pools == e {
		return nil
	}
	account := e.Pools.ChartAccount("clusterAPI.enabled=true", "clusterAPI.namespace="+e.Form.Namespace)
	return []string{"--management-kubeconfig", e.Pools.Kubeconfig(account), "--cluster-api-namespace", e.Form.Namespace, "--cluster-name", e.Form.Cluster}
}

// Converted returns the objects in the JSON files of a folder of examples/, with its MachineSets in another form.
func Converted(t *testing.T, example string, form clusterapi.Form) (pools, others []*unstructured.Unstructured) {
	t.Helper()
	must := newEnv(t).Must
	root, err := testcluster.RepoRoot(t.Context())
	must(err)
	files, err := filepath.Glob(filepath.Join(root, "examples", example, "*.json"))
	must(err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(err)
		objects, err := testcluster.Decode(text)
		must(err)
		for _, object := range flatten(objects) {
			if object.GetKind() != "MachineSet" {
				others = append(others, object)
				continue
			}
			var set machinev1.MachineSet
			must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &set))
			template, pool, err := form.Convert(&set)
			must(err)
			pools = append(pools, template, pool)
		}
	}
	return pools, others
}

func flatten(objects []*unstructured.Unstructured) (flat []*unstructured.Unstructured) {
	for _, object := range objects {
		list, err := object.ToList()
		if !object.IsList() || err != nil {
			flat = append(flat, object)
			continue
		}
		for i := range list.Items {
			flat = append(flat, &list.Items[i])
		}
	}
	return flat
}

// Manifests returns objects as a stream of JSON documents.
func Manifests(objects ...*unstructured.Unstructured) string {
	var text []byte
	for _, object := range objects {
		data, _ := json.Marshal(object) // it holds only JSON's types
		text = append(append(text, data...), '\n')
	}
	return string(text)
}
