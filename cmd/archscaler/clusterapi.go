package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/archscaler/archscaler/cluster/source"
)

// poolConnection holds the flags that name a cluster and find its pools.
type poolConnection struct {
	connection
	managementKubeconfig string
	clusterAPI           source.ClusterAPI
}

func (c *poolConnection) addFlags(flags *pflag.FlagSet) {
	c.connection.addFlags(flags)
	flags.StringVar(&c.managementKubeconfig, "management-kubeconfig", "", "the kubeconfig `file` of the cluster that holds the Cluster API pools, if it is another")
	flags.StringVar(&c.clusterAPI.Namespace, "cluster-api-namespace", "", "the `namespace` of the Cluster API pools (default: --namespace, or openshift-cluster-api if that is not given)")
	flags.StringVar(&c.clusterAPI.ClusterName, "cluster-name", "", "use only the Cluster API pools of the Cluster of this `name`")
}

func (c *poolConnection) findClusterAPI() (source.ClusterAPI, error) {
	found := c.clusterAPI
	if c.managementKubeconfig == "" {
		return found, nil
	}
	// Unlike the usual loader, this never falls back on the pod's own cluster.
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: c.managementKubeconfig}).Load()
	if err == nil {
		found.Management, err = clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	}
	if err != nil {
		return found, fmt.Errorf("--management-kubeconfig: %w", err)
	}
	found.Management.UserAgent = "archscaler"
	return found, nil
}

func (c *poolConnection) connect(ctx context.Context) (*source.Cluster, error) {
	restConfig, err := c.restConfig()
	if err != nil {
		return nil, err
	}
	clusterAPI, err := c.findClusterAPI()
	if err != nil {
		return nil, err
	}
	return source.Connect(ctx, restConfig, c.namespace, source.WithClusterAPI(clusterAPI))
}
