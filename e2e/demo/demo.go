package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
)

const shortWaits = `
scaleDown: {delayAfterAdd: 10s, delayAfterFailure: 10s, unneededTime: 10s}
consolidation: {minNodeAge: 10s}
`

type demo struct {
	options
	program    string
	cluster    *testcluster.Cluster
	meter      *meter
	controller *testcluster.Process
}

// start brings the cluster to where all of the scenario's pods exist and wait for nodes.
func (d *demo) start(ctx context.Context) (err error) {
	fmt.Println("Building archscaler and starting a control plane.")
	if d.program, err = testcluster.BuildArchscaler(ctx); err != nil {
		return err
	}
	if d.cluster, err = testcluster.Start(ctx); err != nil {
		return err
	}
	d.cluster.Cloud.Configure(".*", func(b *cloud.Behavior) { b.MinBoot, b.MaxBoot = d.minBoot, d.maxBoot })
	if err := d.cluster.ApplyPath(ctx, d.scenario); err != nil {
		return err
	}
	if d.meter, err = startMeter(ctx, d.cluster); err != nil {
		return err
	}
	var r reading
	if err := d.poll(ctx, func(now reading) bool { r = now; return r.missing == 0 && r.untried == 0 }); err != nil {
		return fmt.Errorf("wait for the scenario's pods: %w", err)
	}
	version, err := d.cluster.Kube.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	fmt.Printf("Kubernetes %s has %d pods of %s pending.\n", version, r.pending, d.scenario)
	return nil
}

func (d *demo) stop() error {
	if d.controller != nil {
		d.controller.Kill()
	}
	if d.cluster == nil {
		return nil
	}
	return d.cluster.Stop()
}

func (d *demo) startController() error {
	kubeconfig, err := d.cluster.WriteKubeconfig(d.cluster.Config)
	if err != nil {
		return err
	}
	if d.shrink && d.config == "" {
		d.config = filepath.Join(d.cluster.Dir, "config.yaml")
		if err := os.WriteFile(d.config, []byte(shortWaits), 0o600); err != nil {
			return err
		}
	}
	args := []string{"run", "--kubeconfig", kubeconfig, "--leader-elect=false", "--metrics-address", "0"}
	if d.config != "" {
		args = append(args, "--config", d.config)
	}
	if err := os.WriteFile(d.log, nil, 0o600); err != nil {
		return err
	}
	d.controller, err = testcluster.StartProcess(testcluster.Command(d.program, args...), d.log)
	return err
}

func (d *demo) grow(ctx context.Context) error {
	fmt.Printf("Starting archscaler; its log is %s.\n\n", d.log)
	if err := d.startController(); err != nil {
		return err
	}
	s, err := d.settle(ctx)
	if err != nil {
		return err
	}
	d.printBill(s.last)
	fmt.Printf("All %d pods placed after %.1f s.\n", s.last.placed, s.placedAfter.Seconds())
	return nil
}

func (d *demo) halve(ctx context.Context) error {
	seen, err := d.cluster.Observe(ctx)
	if err != nil {
		return err
	}
	var deployments appsv1.DeploymentList
	if err := d.cluster.Client.List(ctx, &deployments); err != nil {
		return err
	}
	fmt.Print("\nDeleting the odd-numbered Deployments.\n\n")
	for _, deployment := range deployments.Items {
		if name := deployment.Name; strings.ContainsAny(name[len(name)-1:], "13579") {
			if err := d.cluster.Client.Delete(ctx, &deployment); err != nil {
				return fmt.Errorf("delete Deployment %s: %w", name, err)
			}
		}
	}
	s, err := d.settle(ctx)
	if err != nil {
		return err
	}
	d.printBill(s.last)
	fmt.Printf("%d pods remain; the last change came after %.0f s.\n", s.last.placed, s.changedAfter.Seconds())
	fmt.Printf("Evictions: %d. Most of any one pod, counting its replacements: %d.\n", len(seen.Evictions()), seen.MostEvictions())
	for _, breach := range seen.BudgetBreaches() {
		fmt.Println("Disruption budget broken:", breach)
	}
	return nil
}

// settle waits until the bill can be read.
func (d *demo) settle(ctx context.Context) (settling, error) {
	var s settling
	start, progress := time.Now(), progressTable{}
	err := d.poll(ctx, func(r reading) bool {
		elapsed := time.Since(start)
		if d.progress {
			progress.show(elapsed, r)
		}
		s.add(elapsed, r)
		return s.settled(elapsed, d.quiet)
	})
	if err != nil {
		err = fmt.Errorf("not settled, with %d pods pending and %d nodes at %.3f USD/h: %w", s.last.pending, len(s.last.nodes), s.last.hourly(), err)
	}
	return s, err
}

func (d *demo) poll(ctx context.Context, done func(reading) bool) error {
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, d.timeout, true, func(context.Context) (bool, error) {
		if d.controller != nil {
			if exited, _ := d.controller.Exited(); exited {
				return false, fmt.Errorf("archscaler ended:\n%s", d.controller.Tail(20))
			}
		}
		return done(d.meter.read()), d.cluster.Err()
	})
}
