package machineapi

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	machineclient "github.com/openshift/client-go/machine/clientset/versioned"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/client-go/rest"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/internal/scaling"
)

// Scaler implements nodepools.Scaler for MachineSets. It is safe for concurrent use.
type Scaler struct {
	client machineclient.Interface
	// headStart is the time between marking machines and lowering the replicas.
	headStart time.Duration
	turns     scaling.Turns
}

var _ nodepools.Scaler = (*Scaler)(nil)

// NewScaler returns a Scaler. The client must be allowed to get and patch
// machinesets, get and update machinesets/scale, get, list, patch and delete
// machines, and patch machines/status.
func NewScaler(client machineclient.Interface) *Scaler {
	return &Scaler{client: client, headStart: 2 * time.Second}
}

func parseID(id nodepools.ID) (key, error) {
	parts := strings.Split(string(id), "/")
	if len(parts) != 3 || parts[0] != kind {
		return key{}, fmt.Errorf("pool %q is not a MachineSet", id)
	}
	return key{Namespace: parts[1], Name: parts[2]}, nil
}

// Resize implements nodepools.Scaler.
func (s *Scaler) Resize(ctx context.Context, id nodepools.ID, from, to int) (version string, err error) {
	k, err := parseID(id)
	if err != nil {
		return "", err
	}
	err = scaling.Again(func() error {
		client := s.client.MachineV1beta1().RESTClient()
		scale, err := sendScale(ctx, client.Get(), k)
		if err != nil {
			return err
		}
		if int(scale.Spec.Replicas) != from {
			return fmt.Errorf("%w: it has %d replicas", nodepools.ErrStale, scale.Spec.Replicas)
		}
		scale.Spec.Replicas = int32(to)
		body, err := json.Marshal(scale)
		if err != nil {
			return err
		}
		scale, err = sendScale(ctx, client.Put().SetHeader("Content-Type", "application/json").Body(body), k)
		version = scale.ResourceVersion
		return err
	})
	if err != nil {
		return "", fmt.Errorf("resize MachineSet %s from %d to %d: %w", k.Name, from, to, err)
	}
	return version, nil
}

// sendScale stands in for the methods that the generated client lacks.
func sendScale(ctx context.Context, request *rest.Request, k key) (scale autoscalingv1.Scale, err error) {
	result := request.Namespace(k.Namespace).Resource("machinesets").Name(k.Name).SubResource("scale").
		SetHeader("Accept", "application/json").Do(ctx)
	body, err := result.Raw()
	if err != nil {
		return scale, result.Error()
	}
	err = json.Unmarshal(body, &scale)
	return scale, err
}

// inTurn runs work once no other removal of this process works on the set.
func (s *Scaler) inTurn(ctx context.Context, id nodepools.ID, work func(context.Context, *removal) error) error {
	k, err := parseID(id)
	if err != nil {
		return err
	}
	api := s.client.MachineV1beta1()
	r := &removal{name: k.Name, sets: api.MachineSets(k.Namespace), machines: api.Machines(k.Namespace), headStart: s.headStart}
	return s.turns.Take(ctx, id, func() error { return work(ctx, r) })
}

// Remove implements nodepools.Scaler. A machine that is gone, or that someone
// else is already deleting, does not lower the replicas.
func (s *Scaler) Remove(ctx context.Context, id nodepools.ID, machines ...string) error {
	err := s.inTurn(ctx, id, func(ctx context.Context, r *removal) error { return r.remove(ctx, machines) })
	if err != nil {
		return fmt.Errorf("remove machines %v of %s: %w", machines, id, err)
	}
	return nil
}

// Keep implements nodepools.Scaler.
func (s *Scaler) Keep(ctx context.Context, id nodepools.ID, machine string) error {
	err := s.inTurn(ctx, id, func(ctx context.Context, r *removal) error { return r.keep(ctx, machine) })
	if err != nil {
		return fmt.Errorf("keep machine %s of %s: %w", machine, id, err)
	}
	return nil
}
