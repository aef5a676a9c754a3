// Package cloud simulates AWS instances and their kubelets. It knows nothing of
// the API that asks for them, so any pool API can be simulated on top of it.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/archscaler/archscaler/internal/testcluster/internal/loop"
)

// ErrNoCapacity is the one error of Launch that is worth retrying.
var ErrNoCapacity = errors.New("InsufficientInstanceCapacity")

// Order asks for an instance.
type Order struct {
	Machine, Pool      string
	Type, Region, Zone string
	Spot               bool
	DiskGiB            int64
}

// Instance is a launched machine.
type Instance struct {
	Order
	ProviderID string
	IP         string
	// Node is the name that the instance registers under.
	Node string
	// Registered is when the node was created, or zero.
	Registered time.Time

	shape         shape
	launched      time.Time
	linked, ready time.Time
	// Each is drawn once from [0, 1), so that nodes come in no fixed order.
	bootLuck, registerLuck float64
	health                 corev1.ConditionStatus
	startupTaintLifted     bool
}

// launches numbers instances across resets, so that no node name comes twice.
var launches atomic.Uint32

// Cloud holds instances and acts as their kubelets.
type Cloud struct {
	kube              kubernetes.Interface
	nodes             corelisters.NodeLister
	pods              cache.Indexer
	nodeLoop, podLoop *loop.Loop

	mu         sync.Mutex
	rules      []rule
	instances  map[string]*Instance // by node name
	terminated sets.Set[string]
	podClocks  map[types.UID]podClock
	listeners  []func(Instance)
}

const byNode = "node"

// Start runs a cloud until ctx ends.
func Start(ctx context.Context, kube kubernetes.Interface) (*Cloud, error) {
	nodes := coreinformers.NewNodeInformer(kube, 0, nil)
	pods := coreinformers.NewPodInformer(kube, corev1.NamespaceAll, 0, cache.Indexers{
		byNode: func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Spec.NodeName}, nil },
	})
	c := &Cloud{
		kube:       kube,
		nodes:      corelisters.NewNodeLister(nodes.GetIndexer()),
		pods:       pods.GetIndexer(),
		nodeLoop:   loop.New(),
		podLoop:    loop.New(),
		instances:  map[string]*Instance{},
		terminated: sets.New[string](),
		podClocks:  map[types.UID]podClock{},
	}
	c.nodeLoop.Start(ctx, c.syncNode)
	c.podLoop.Start(ctx, c.syncPod)
	return c, errors.Join(
		loop.Watch(ctx, nodes, loop.OnChange(func(node *corev1.Node, _ bool) { c.wake(node.Name) })),
		loop.Watch(ctx, pods, loop.OnChange(c.podChanged)),
	)
}

// Wait returns once the cloud has stopped.
func (c *Cloud) Wait() {
	c.nodeLoop.Wait()
	c.podLoop.Wait()
}

// Launch starts an instance. It fails as EC2 does, in EC2's words.
func (c *Cloud) Launch(order Order) (Instance, error) {
	s, err := shapeOf(order.Type)
	switch stock := c.Behavior(order.Pool).Stock; {
	case err != nil:
		return Instance{}, fmt.Errorf("InvalidParameterValue: %w", err)
	case stock == Exhausted:
		return Instance{}, fmt.Errorf("%w: no %s capacity in %s", ErrNoCapacity, order.Type, order.Zone)
	case stock == Refused:
		return Instance{}, fmt.Errorf("VcpuLimitExceeded: no quota left for %s", order.Type)
	}
	n := launches.Add(1)
	ip := fmt.Sprintf("10.%d.%d.%d", byte(n>>16), byte(n>>8), byte(n))
	instance := Instance{
		Order:        order,
		ProviderID:   fmt.Sprintf("aws:///%s/i-%017x", order.Zone, n),
		IP:           ip,
		Node:         "ip-" + strings.ReplaceAll(ip, ".", "-") + ".ec2.internal",
		shape:        s,
		launched:     time.Now(),
		bootLuck:     rand.Float64(),
		registerLuck: rand.Float64(),
		health:       corev1.ConditionTrue,
	}
	c.mu.Lock()
	c.instances[instance.Node] = new(instance)
	c.mu.Unlock()
	c.wake(instance.Node)
	return instance, nil
}

// Terminate ends the instance of a node, as a spot interruption would. The Node object stays.
func (c *Cloud) Terminate(node string) {
	c.edit(node, func(i *Instance) {
		delete(c.instances, node)
		c.terminated.Insert(node)
		c.tellListeners(i)
	})
	c.wake(node)
}

// Instances returns the instances that exist, oldest first.
func (c *Cloud) Instances() []Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := make([]Instance, 0, len(c.instances))
	for _, instance := range c.instances {
		all = append(all, *instance)
	}
	slices.SortFunc(all, func(a, b Instance) int { return a.launched.Compare(b.launched) })
	return all
}

// InstanceOf returns the instance of a machine.
func (c *Cloud) InstanceOf(machine string) (Instance, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, instance := range c.instances {
		if instance.Machine == machine {
			return *instance, true
		}
	}
	return Instance{}, false
}

// SetReady sets the Ready condition that a booted node reports. With Unknown
// the node is unreachable: its pods neither start nor finish terminating.
func (c *Cloud) SetReady(node string, status corev1.ConditionStatus) {
	c.edit(node, func(i *Instance) { i.health = status })
	c.wake(node)
}

// MarkLinked tells the cloud that a node has its machine's labels and taints.
func (c *Cloud) MarkLinked(node string) {
	c.edit(node, func(i *Instance) {
		if i.linked.IsZero() {
			i.linked = time.Now()
			c.nodeLoop.Add(cache.ObjectName{Name: node})
		}
	})
}

// Notify has f called whenever an instance or its node changes. It must not call the cloud.
func (c *Cloud) Notify(f func(Instance)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, f)
}

// Node returns a node from the cloud's cache. It must not be changed.
func (c *Cloud) Node(name string) (*corev1.Node, error) { return c.nodes.Get(name) }

func (c *Cloud) instance(node string) (found Instance, ok bool) {
	c.edit(node, func(i *Instance) { found, ok = *i, true })
	return found, ok
}

func (c *Cloud) edit(node string, f func(*Instance)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if instance, ok := c.instances[node]; ok {
		f(instance)
	}
}

// wake has everything that concerns a node looked at again.
func (c *Cloud) wake(node string) {
	c.nodeLoop.Add(cache.ObjectName{Name: node})
	for _, pod := range c.podsOn(node) {
		c.podLoop.Add(cache.MetaObjectToName(pod))
	}
	c.edit(node, c.tellListeners)
}

func (c *Cloud) tellListeners(instance *Instance) {
	for _, f := range c.listeners {
		f(*instance)
	}
}
