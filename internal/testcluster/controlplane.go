package testcluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	apiServer         = "kube-apiserver"
	scheduler         = "kube-scheduler"
	controllerManager = "kube-controller-manager"
	// patience bounds each wait on the control plane, generously for busy machines.
	patience = 3 * time.Minute
)

var controllers = []string{
	"deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "job",
	"disruption", "garbagecollector", "namespace", "serviceaccount", "podgc",
	"nodelifecycle", "taint-eviction-controller",
	"persistentvolume-binder", "pvc-protection", "pv-protection",
}

func (c *Cluster) startControlPlane(ctx context.Context) error {
	addresses, err := FreeAddresses(2)
	if err != nil {
		return err
	}
	c.etcdURL = "http://" + addresses[0]
	peerURL := "http://" + addresses[1]
	if err := c.run("etcd",
		"--data-dir="+c.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+c.etcdURL, "--advertise-client-urls="+c.etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
		"--heartbeat-interval=20", "--election-timeout=100",
	); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	kubeconfig, err := c.WriteKubeconfig(c.Config)
	if err != nil {
		return err
	}
	common := []string{"--kubeconfig=" + kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=2000"}
	if err := c.run(scheduler, common...); err != nil {
		return err
	}
	return c.run(controllerManager, append(common,
		"--controllers="+strings.Join(controllers, ","),
		// Simulated kubelets report changes but send no heartbeats.
		"--node-monitor-grace-period=24h", "--node-startup-grace-period=24h", "--node-monitor-period=500ms",
		"--pvclaimbinder-sync-period=1s", "--flex-volume-plugin-dir="+c.path("flexvolume"),
	)...)
}

// StartAPIServer starts the API server, always at the same address, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	host, port, err := net.SplitHostPort(c.apiAddress)
	if err != nil {
		return err
	}
	if err := c.run(apiServer,
		"--etcd-servers="+c.etcdURL,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--tls-cert-file="+c.path(servingCertFile), "--tls-private-key-file="+c.path(servingKeyFile),
		"--token-auth-file="+c.path(tokenFile), "--authorization-mode=RBAC",
		"--service-account-issuer=https://"+c.apiAddress,
		"--service-account-key-file="+c.path(signingKeyFile), "--service-account-signing-key-file="+c.path(signingKeyFile),
		"--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged", "--enable-priority-and-fairness=false",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", // as on OpenShift
	); err != nil {
		return err
	}
	return c.await(ctx, "the API server to be ready", func(ctx context.Context) error {
		return c.Kube.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// StopAPIServer kills the API server. Its data stays.
func (c *Cluster) StopAPIServer() { c.stop(apiServer) }

func (c *Cluster) stop(program string) {
	if p, running := c.processes[program]; running {
		p.Kill()
		delete(c.processes, program)
	}
}

// Err reports a control-plane program that has ended by itself.
func (c *Cluster) Err() error {
	for name, p := range c.processes {
		if exited, _ := p.Exited(); exited {
			return fmt.Errorf("%s ended (%s):\n%s", name, p.cmd.ProcessState, p.Tail(20))
		}
	}
	return nil
}

func (c *Cluster) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(c.bin, program), args...)
	cmd.Env = append(os.Environ(), "GOGC=400") // tests are short of CPU, not of memory
	p, err := StartProcess(cmd, c.path(program+".log"))
	if err != nil {
		return fmt.Errorf("start %s: %w", program, err)
	}
	c.processes[program] = p
	return nil
}

// await retries attempt until it succeeds, and gives up early if the control plane dies.
func (c *Cluster) await(ctx context.Context, what string, attempt func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		last = attempt(ctx)
		return last == nil, c.Err()
	})
	if wait.Interrupted(err) && last != nil {
		err = fmt.Errorf("%w: %w", err, last)
	}
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }
