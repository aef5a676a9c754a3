package main

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/archscaler/archscaler/cluster/source"
)

// connection holds the flags that name a cluster.
type connection struct{ kubeconfig, namespace string }

func (c *connection) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "the cluster's kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, or the pod's own)")
	flags.StringVarP(&c.namespace, "namespace", "n", source.DefaultNamespace, "the namespace of the pools, the ConfigMap and the lease")
}

func (c *connection) restConfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig or set KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.UserAgent = "archscaler"
	return config, nil
}
