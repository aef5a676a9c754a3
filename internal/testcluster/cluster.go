// Package testcluster runs a real Kubernetes control plane on loopback, with
// simulated machines and kubelets. See docs/development.md.
package testcluster

import (
	"context"
	"errors"
	"fmt"
	"os"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineclient "github.com/openshift/client-go/machine/clientset/versioned"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/machineapi"
)

// Namespaces that every test cluster has.
const (
	PoolNamespace = "openshift-machine-api"
	AppNamespace  = "apps"
)

// Cluster is a running test cluster. Its clients are administrators with no rate limit.
type Cluster struct {
	Config   *rest.Config
	Kube     kubernetes.Interface
	Machines machineclient.Interface
	Client   client.Client

	// Cloud and MachineAPI are the simulators. Reset replaces them.
	Cloud      *cloud.Cloud
	MachineAPI *machineapi.Simulator

	// Dir is scratch space that is removed with the cluster.
	Dir string

	bin                     string
	etcdURL, apiAddress     string
	servingCert, servingKey []byte
	processes               map[string]*Process
	clusterAPI              string
	featureSet              FeatureSet
	builtIn                 sets.Set[types.UID]
	stopSimulators          func()
	disarmCleanup           func()
}

// Start starts a cluster, which runs until Stop. The context bounds the start only.
func Start(ctx context.Context) (*Cluster, error) { return StartWith(ctx, "") }

// StartWith is Start for a cluster that has a version of Cluster API in place
// of the Machine API, unless that is empty.
func StartWith(ctx context.Context, clusterAPI string) (*Cluster, error) {
	bin, err := ToolDir(ctx, "control-plane")
	if err != nil {
		return nil, fmt.Errorf("find a control plane: %w", err)
	}
	c := &Cluster{bin: bin, clusterAPI: clusterAPI, processes: map[string]*Process{}, stopSimulators: func() {}, disarmCleanup: func() {}}
	steps := []func(context.Context) error{c.makeDir, c.writeCredentials, c.connect, c.startControlPlane, c.furnish, c.startSimulators}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, errors.Join(fmt.Errorf("start the test cluster: %w", err), c.Stop())
		}
	}
	return c, nil
}

// Stop ends every process of the cluster and removes its data.
func (c *Cluster) Stop() error {
	c.stopSimulators()
	for _, p := range c.processes {
		p.Kill()
	}
	c.disarmCleanup()
	return os.RemoveAll(c.Dir)
}

func (c *Cluster) makeDir(context.Context) (err error) {
	// etcd is much faster in memory, where the system offers that.
	if c.Dir, err = os.MkdirTemp("/dev/shm", "testcluster-"); err != nil {
		if c.Dir, err = os.MkdirTemp("", "testcluster-"); err != nil {
			return err
		}
	}
	disarm, err := afterOurDeath("rm", "-rf", c.Dir)
	if err != nil {
		return err
	}
	c.disarmCleanup = disarm
	return nil
}

func (c *Cluster) connect(context.Context) (err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), machinev1.Install(scheme)); err != nil {
		return err
	}
	if c.Kube, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	if c.Machines, err = machineclient.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Client, err = client.New(c.Config, client.Options{Scheme: scheme})
	return err
}

// furnish creates what every test starts with, and notes it so that Reset keeps it.
func (c *Cluster) furnish(ctx context.Context) error {
	if err := c.installCRDs(ctx, Default); err != nil {
		return err
	}
	if c.clusterAPI != "" {
		if err := c.InstallClusterAPI(ctx, c.clusterAPI); err != nil {
			return err
		}
	}
	for _, name := range []string{PoolNamespace, AppNamespace} {
		if err := c.CreateNamespace(ctx, name); err != nil {
			return err
		}
	}
	return c.noteBuiltIn(ctx)
}

func (c *Cluster) startSimulators(ctx context.Context) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	c.stopSimulators = stop

	instances, err := cloud.Start(running, c.Kube)
	if err != nil {
		return err
	}
	c.Cloud = instances
	if c.clusterAPI == "" {
		if c.MachineAPI, err = machineapi.Start(running, c.Kube, c.Machines, instances); err != nil {
			return err
		}
	}
	c.stopSimulators = func() {
		stop()
		if c.MachineAPI != nil {
			c.MachineAPI.Wait()
		}
		instances.Wait()
	}
	return nil
}
