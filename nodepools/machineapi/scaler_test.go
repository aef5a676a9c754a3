package machineapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machineclient "github.com/openshift/client-go/machine/clientset/versioned"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/internal/scaling"
)

func TestMain(m *testing.M) { harness.Main(m) }

// livePool is a MachineSet on a real API server, with a proxy in front of it.
type livePool struct {
	// headStart replaces the Scaler's own, if set.
	headStart time.Duration
	*harness.Env
	t     *testing.T
	name  string
	id    nodepools.ID
	proxy *testcluster.Proxy
	// first names the machines that the pool began with.
	first []string
}

func startPool(t *testing.T, e *harness.Env, name, policy string, size int) *livePool {
	p := &livePool{Env: e, t: t, name: name, id: nodepools.ID(kind + "/" + testcluster.PoolNamespace + "/" + name), proxy: e.Proxy()}
	e.Cloud.Configure(name, func(b *cloud.Behavior) { b.MinBoot, b.MaxBoot, b.LinkDelay = 0, time.Millisecond, 0 })
	e.AddPools(harness.Pool{Name: name, Type: "m6i.large", Replicas: size, DeletePolicy: policy})
	for _, m := range e.AwaitMachines(name, size, machinev1.PhaseRunning) {
		p.first = append(p.first, m.Name)
	}
	return p
}

// scaler returns a new Scaler, as a new process would have.
func (p *livePool) scaler() *Scaler {
	s := NewScaler(machineclient.NewForConfigOrDie(p.proxy.Route(p.Config)))
	s.headStart = cmp.Or(p.headStart, s.headStart)
	return s
}

func (p *livePool) machine(name string) *machinev1.Machine {
	m, err := p.Machines.MachineV1beta1().Machines(testcluster.PoolNamespace).Get(p.t.Context(), name, metav1.GetOptions{})
	p.Must(err)
	return m
}

func (p *livePool) annotate(name, key, value string) {
	m := p.machine(name)
	p.Edit(m, func() { metav1.SetMetaDataAnnotation(&m.ObjectMeta, key, value) })
}

// addRivals gives the pool a failed machine, and has someone else mark its last one.
// It returns a check that both are as they were.
func (p *livePool) addRivals() (check func()) {
	marked, failed := p.first[len(p.first)-1], ""
	p.annotate(marked, deleteKeys[0], "theirs")
	p.Cloud.Configure(p.name, func(b *cloud.Behavior) { b.Stock = cloud.Refused })
	p.Scale(p.name, len(p.first)+1)
	p.Await("a failed machine", func() bool {
		for _, m := range p.declared().Machines {
			if m.Phase == nodepools.Failed {
				failed = m.Name
			}
		}
		return failed != ""
	})
	p.first = append(p.first, failed)
	before := failureOf(p.machine(failed))
	return func() {
		p.t.Helper()
		equal(p.t, "the failure", failureOf(p.machine(failed)), before)
		equal(p.t, "their mark", p.machine(marked).Annotations[deleteKeys[0]], "theirs")
	}
}

func (p *livePool) declared() *nodepools.Declared {
	inv := inventoryOf(p.MachineSet(p.name))
	for _, m := range p.MachinesOf(p.name) {
		inv.Put(&m)
	}
	return onlyPool(p.t, inv)
}

// settlesWith requires that just these of the first machines stay, with this
// many new ones, and that nothing of a removal is left.
func (p *livePool) settlesWith(stay []string, added int) {
	p.t.Helper()
	size := len(stay) + added
	equal(p.t, "replicas of "+p.name, p.Replicas(p.name), size)
	p.Await("the pool to settle", func() bool {
		set := p.MachineSet(p.name)
		return set.Status.ObservedGeneration == set.Generation && int(set.Status.Replicas) == size && len(p.MachinesOf(p.name)) == size
	})
	var left []string
	for _, m := range p.MachinesOf(p.name) {
		if slices.Contains(p.first, m.Name) && m.DeletionTimestamp == nil {
			left = append(left, m.Name)
		}
		if strings.Contains(fmt.Sprint(m.Annotations), "archscaler") {
			p.t.Errorf("%s is left with %v", m.Name, m.Annotations)
		}
	}
	equal(p.t, "machines left", left, slices.Sorted(slices.Values(stay)))
	equal(p.t, "unsettled", p.declared().Unsettled, false)
}

const (
	anyWrite = "^PATCH "
	setWrite = "^PATCH .*/machinesets/"
)

func TestResize(t *testing.T) {
	p := startPool(t, harness.New(t), "a", "", 0)
	p.proxy.Inject(testcluster.Fault{Match: "^PUT .*/scale", Times: 2, Status: http.StatusConflict})
	before := p.MachineSet("a").ResourceVersion
	version, err := p.scaler().Resize(t.Context(), p.id, 0, 2)
	if err != nil || version == "" || version == before || p.Replicas("a") != 2 {
		t.Fatalf("got version %q after %q, error %v and %d replicas", version, before, err, p.Replicas("a"))
	}

	p.proxy.Inject(testcluster.Fault{Match: "^PUT .*/scale", Times: 1, Before: func() { p.Scale("a", 1) }})
	if _, err := p.scaler().Resize(t.Context(), p.id, 2, 5); !errors.Is(err, nodepools.ErrStale) || p.Replicas("a") != 1 {
		t.Errorf("a lost race gave %v and %d replicas, want ErrStale and 1", err, p.Replicas("a"))
	}
	if _, err := p.scaler().Resize(t.Context(), p.id, 1, 0); err != nil || p.Replicas("a") != 0 {
		t.Errorf("going to zero gave %v and %d replicas", err, p.Replicas("a"))
	}
}

func TestRemoveTakesItsTargetsDespiteRivalsAndASlowCache(t *testing.T) {
	e := harness.New(t)
	for _, policy := range []string{"Random", "Oldest", "Newest"} {
		e.MachineAPI.SetCacheLag(0)
		p := startPool(t, e, strings.ToLower(policy), policy, 4)
		checkRivals := p.addRivals()
		e.MachineAPI.SetCacheLag(300 * time.Millisecond)
		p.Must(p.scaler().Remove(t.Context(), p.id, p.first[0], p.first[1], p.first[1]))
		p.settlesWith(p.first[2:], 0)
		checkRivals()

		// The failed machine itself, while a marked one ties with it.
		p.Must(p.scaler().Remove(t.Context(), p.id, p.first[4]))
		p.settlesWith(p.first[2:4], 0)
	}
}

// Each round loses the reply to one write, and all that follows it.
func TestARestartAfterAnyWriteFinishesOrUndoes(t *testing.T) {
	e := harness.New(t)
	for _, finish := range []bool{true, false} {
		for writes, crashed := 0, true; crashed; writes++ {
			p := startPool(t, e, fmt.Sprintf("%t-%d", finish, writes), "", 2)
			p.headStart = 500 * time.Millisecond
			checkRivals, target := p.addRivals(), p.first[0]
			if writes > 0 {
				p.proxy.Inject(testcluster.Fault{Match: anyWrite, Times: writes})
			}
			p.proxy.Inject(testcluster.Fault{Match: anyWrite, DropReply: true, Before: func() {
				p.proxy.Inject(testcluster.Fault{Match: "^(GET|DELETE)", Status: http.StatusBadGateway})
			}})
			crashed = p.scaler().Remove(t.Context(), p.id, target) != nil

			p.proxy = e.Proxy()
			if finish {
				p.Must(p.scaler().Remove(t.Context(), p.id, target))
				p.settlesWith(p.first[1:], 0)
			} else {
				p.keepOrFindGone(target)
			}
			checkRivals()
		}
	}
}

func (p *livePool) keepOrFindGone(target string) {
	if p.Replicas(p.name) == len(p.first) {
		p.Must(p.scaler().Keep(p.t.Context(), p.id, target))
		p.settlesWith(p.first, 0)
		return
	}
	p.Await("the machine to go", func() bool { return len(p.MachinesOf(p.name)) < len(p.first) })
	p.Must(p.scaler().Keep(p.t.Context(), p.id, target))
	p.settlesWith(p.first[1:], 0)
}

func TestKeepRaisesTheReplicasAgain(t *testing.T) {
	p := startPool(t, harness.New(t), "a", "", 2)
	// The state after the replicas were lowered and then raised by someone else,
	// which is the one in which a running controller leaves the machine alone.
	p.annotate(p.first[0], removingKey, "true")
	set := p.MachineSet("a")
	p.Edit(set, func() {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, scaling.LoweredKey, *scaling.Lowering(p.first[:1]))
	})
	if d := p.declared(); !d.Unsettled || !d.Machines[0].Marked || d.Machines[1].Marked {
		t.Errorf("the unfinished removal reads as %+v", d)
	}
	p.Must(p.scaler().Keep(t.Context(), p.id, p.first[0]))
	p.settlesWith(p.first, 1)
}

func TestRemoveLowersOnceEvenIfTheWrongMachineGoes(t *testing.T) {
	p := startPool(t, harness.New(t), "a", "Random", 3)
	p.proxy.Inject(testcluster.Fault{Match: setWrite, Times: 1, Before: func() {
		target := p.machine(p.first[0])
		p.Edit(target, func() { target.Annotations = nil })
		p.annotate(p.first[1], deleteKeys[0], "theirs")
		rival := p.machine(p.first[1])
		p.Edit(rival, func() { rival.OwnerReferences = nil })
		p.Await("the controller to notice", func() bool { return len(p.machine(rival.Name).OwnerReferences) > 0 })
	}})
	p.Must(p.scaler().Remove(t.Context(), p.id, p.first[0]))
	p.Must(p.scaler().Remove(t.Context(), p.id, p.first[0]))
	p.settlesWith(p.first[2:], 1)
}

func TestRemoveLeavesTheReplicasForAMachineThatIsDeletingOrForeign(t *testing.T) {
	e := harness.New(t)
	p, other := startPool(t, e, "a", "Oldest", 2), startPool(t, e, "b", "", 1)
	if err := p.scaler().Remove(t.Context(), p.id, other.first[0]); err == nil {
		t.Error("a machine of another pool was accepted")
	}
	m := p.machine(p.first[0])
	p.Edit(m, func() { m.Finalizers = append(m.Finalizers, "example.com/hold") })
	p.Delete(m)
	p.Must(p.scaler().Remove(t.Context(), p.id, m.Name, "long-gone"))
	p.Must(p.scaler().Keep(t.Context(), p.id, m.Name))
	p.Must(p.scaler().Remove(t.Context(), p.id+"-gone", m.Name))
	equal(t, "writes", len(p.proxy.Requests("^(PATCH|PUT|DELETE)")), 0)
}

func TestConcurrentRemoves(t *testing.T) {
	p := startPool(t, harness.New(t), "a", "Newest", 6)
	scaler := p.scaler()
	var wg sync.WaitGroup
	for _, name := range append(p.first[:4:4], p.first[:2]...) {
		wg.Go(func() {
			if err := scaler.Remove(t.Context(), p.id, name); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	p.settlesWith(p.first[4:], 0)
}
