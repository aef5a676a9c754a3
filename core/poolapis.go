package core

import (
	"cmp"
	"context"

	machineclient "github.com/openshift/client-go/machine/clientset/versioned"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/clusterapi"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

// management returns the config of the cluster that holds Cluster API's objects.
func (o Options) management() *rest.Config {
	config := rest.CopyConfig(cmp.Or(o.ClusterAPI.Management, o.Cluster))
	config.QPS, config.Burst, config.WarningHandler = clientQPS, clientBurst, rest.NoWarnings{}
	return config
}

// scalers writes to each pool through its own API.
type scalers struct{ machineAPI, clusterAPI nodepools.Scaler }

func newScalers(o Options) (scalers, error) {
	machines, err := machineclient.NewForConfig(o.Cluster)
	if err != nil {
		return scalers{}, err
	}
	management, err := dynamic.NewForConfig(o.management())
	return scalers{machineapi.NewScaler(machines), clusterapi.NewScaler(management)}, err
}

func (s scalers) of(id nodepools.ID) nodepools.Scaler {
	if clusterapi.Owns(id) {
		return s.clusterAPI
	}
	return s.machineAPI
}

func (s scalers) Resize(ctx context.Context, id nodepools.ID, from, to int) (string, error) {
	return s.of(id).Resize(ctx, id, from, to)
}

func (s scalers) Remove(ctx context.Context, id nodepools.ID, machines ...string) error {
	return s.of(id).Remove(ctx, id, machines...)
}

func (s scalers) Keep(ctx context.Context, id nodepools.ID, machine string) error {
	return s.of(id).Keep(ctx, id, machine)
}

// eventSinks writes each event to the cluster that has its object. Their clients
// have rate limits of their own, so that an event never holds up a write.
type eventSinks struct{ workload, management record.EventSink }

func newEventSinks(workload, management *rest.Config) (eventSinks, error) {
	var sinks [2]record.EventSink
	for i, config := range []*rest.Config{workload, management} {
		client, err := corev1client.NewForConfig(config)
		if err != nil {
			return eventSinks{}, err
		}
		sinks[i] = &corev1client.EventSinkImpl{Interface: client.Events("")}
	}
	return eventSinks{sinks[0], sinks[1]}, nil
}

func (s eventSinks) of(event *corev1.Event) record.EventSink {
	if event.InvolvedObject.GroupVersionKind().Group == clusterapi.Group {
		return s.management
	}
	return s.workload
}

func (s eventSinks) Create(event *corev1.Event) (*corev1.Event, error) {
	return s.of(event).Create(event)
}

func (s eventSinks) Update(event *corev1.Event) (*corev1.Event, error) {
	return s.of(event).Update(event)
}

func (s eventSinks) Patch(event *corev1.Event, data []byte) (*corev1.Event, error) {
	return s.of(event).Patch(event, data)
}
