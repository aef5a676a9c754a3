// Package machineapi simulates OpenShift's MachineSet, Machine and node-link
// controllers, on instances from package cloud.
package machineapi

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineclient "github.com/openshift/client-go/machine/clientset/versioned"
	machinev1client "github.com/openshift/client-go/machine/clientset/versioned/typed/machine/v1beta1"
	machineinformers "github.com/openshift/client-go/machine/informers/externalversions/machine/v1beta1"
	machinelisters "github.com/openshift/client-go/machine/listers/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/internal/loop"
)

// Simulator runs the Machine API's controllers.
type Simulator struct {
	kube  kubernetes.Interface
	api   machinev1client.MachineV1beta1Interface
	cloud *cloud.Cloud

	sets     machinelisters.MachineSetLister
	machines machinelisters.MachineLister
	// lagging is the MachineSet controller's own view of machines.
	lagging cache.Indexer
	lag     atomic.Int64

	setLoop, machineLoop *loop.Loop
}

type machineEvent struct {
	machine *machinev1.Machine
	gone    bool
	due     time.Time
}

// Start runs the controllers until ctx ends.
func Start(ctx context.Context, kube kubernetes.Interface, api machineclient.Interface, instances *cloud.Cloud) (*Simulator, error) {
	sets := machineinformers.NewMachineSetInformer(api, metav1.NamespaceAll, 0, nil)
	machines := machineinformers.NewMachineInformer(api, metav1.NamespaceAll, 0, nil)
	s := &Simulator{
		kube:        kube,
		api:         api.MachineV1beta1(),
		cloud:       instances,
		sets:        machinelisters.NewMachineSetLister(sets.GetIndexer()),
		machines:    machinelisters.NewMachineLister(machines.GetIndexer()),
		lagging:     cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}),
		setLoop:     loop.New(),
		machineLoop: loop.New(),
	}
	instances.Notify(func(i cloud.Instance) {
		if name, err := cache.ParseObjectName(i.Machine); err == nil {
			s.machineLoop.Add(name)
		}
	})
	s.setLoop.Start(ctx, s.syncSet)
	s.machineLoop.Start(ctx, s.syncMachine)

	events := make(chan machineEvent, 1<<14)
	go s.deliver(ctx, events)
	return s, errors.Join(
		loop.Watch(ctx, machines, loop.OnChange(func(m *machinev1.Machine, gone bool) {
			s.machineLoop.Add(cache.MetaObjectToName(m))
			events <- machineEvent{m, gone, time.Now().Add(time.Duration(s.lag.Load()))}
		})),
		loop.Watch(ctx, sets, loop.OnChange(func(set *machinev1.MachineSet, _ bool) {
			s.setLoop.Add(cache.MetaObjectToName(set))
		})),
	)
}

// Wait returns once the controllers have stopped.
func (s *Simulator) Wait() {
	s.setLoop.Wait()
	s.machineLoop.Wait()
}

// SetCacheLag makes the MachineSet controller see changes to machines late, so
// that a decrement overtakes the annotation written before it.
func (s *Simulator) SetCacheLag(lag time.Duration) { s.lag.Store(int64(lag)) }

func (s *Simulator) deliver(ctx context.Context, events <-chan machineEvent) {
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-events:
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(e.due)):
			}
			// The store fails only for an object with no name.
			if e.gone {
				_ = s.lagging.Delete(e.machine)
			} else {
				_ = s.lagging.Update(e.machine)
			}
			for _, set := range s.setsOf(e.machine) {
				s.setLoop.Add(set)
			}
		}
	}
}

// paused reports whether another API is in charge of an object.
func paused(authority machinev1.MachineAuthority) bool {
	return authority != "" && authority != machinev1.MachineAuthorityMachineAPI
}
