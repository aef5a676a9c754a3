package testcluster

import (
	"fmt"
	"os"
)

// StopControllers kills the scheduler and the controller manager, after which
// objects stay as they are written.
func (c *Cluster) StopControllers() {
	c.stop(scheduler)
	c.stop(controllerManager)
}

// StartScheduler starts a stopped scheduler, with more top-level keys of its
// KubeSchedulerConfiguration. It reads the whole cluster before it tries a pod.
func (c *Cluster) StartScheduler(moreYAML string) error {
	kubeconfig, err := c.WriteKubeconfig(c.Config)
	if err != nil {
		return err
	}
	config := fmt.Appendf(nil, `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {kubeconfig: %q, qps: 1000, burst: 2000}
%s`, kubeconfig, moreYAML)
	path := c.path("scheduler.yaml")
	if err := os.WriteFile(path, config, 0o600); err != nil {
		return err
	}
	return c.run(scheduler, "--config="+path, "--secure-port=0")
}
