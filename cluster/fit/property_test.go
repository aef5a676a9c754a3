package fit

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit/internal/scene"
)

// walk changes a simulation of a random cluster at random.
type walk struct {
	*Sim
	*rand.Rand
	scene    scene.Scene
	store    *cluster.Store
	snapshot *cluster.Snapshot
	demands  []Demand
}

func eachWalk(t *testing.T, test func(walk) error) {
	for seed := range uint64(40) {
		w := walk{Rand: rand.New(rand.NewPCG(seed, 1)), store: cluster.NewStore()}
		w.scene = scene.New(seed, scene.Size{Nodes: 3 + w.IntN(20), Probes: 60, Minor: 36})
		for _, o := range w.scene.Objects {
			w.store.Put(o)
		}
		w.snapshot = w.store.Snapshot()
		w.Sim = New(w.snapshot, w.snapshot.Nodes)
		for _, group := range w.snapshot.Pending {
			d := w.Demand(group.Class).Insist(func(Demand) bool { return w.IntN(2) == 0 })
			d.Arch = []arch.Set{0, 0, arch.AMD64, arch.ARM64}[w.IntN(4)]
			w.demands = append(w.demands, d)
		}
		if err := test(w); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func (w walk) steps(n int) {
	for range n {
		d, h := w.demands[w.IntN(len(w.demands))], Host(w.IntN(w.Hosts()))
		switch w.IntN(10) {
		case 0:
			w.Add(w.MoldOf(h))
		case 1:
			w.Close(h)
		case 2:
			w.Anticipate(d, w.MoldOf(h))
		case 3:
			w.Promise(d, w.MoldOf(h), 1+w.IntN(2))
		case 4:
			w.Place(d, h, 2)
			w.Take(d, h, 1)
		default:
			w.Fill(d, h, 1+w.IntN(3))
		}
	}
}

// state lists each host's free room, and the verdict on every demand there.
func (w walk) state() (state []int64) {
	for h := range Host(w.Hosts()) {
		state = append(state, w.Free(h)...)
		for _, d := range w.demands {
			state = append(state, int64(w.Check(d, h)))
		}
	}
	return state
}

func TestRollbackRestoresEveryVerdict(t *testing.T) {
	eachWalk(t, func(w walk) error {
		for range 4 {
			w.steps(5)
			mark, before := w.Mark(), w.state()
			w.steps(40)
			w.state() // fills the caches that a rollback must not trust
			if w.Rollback(mark); !slices.Equal(w.state(), before) {
				return errors.New("a rollback left a difference")
			}
		}
		return nil
	})
}

func TestNextAgreesWithALinearSearch(t *testing.T) {
	eachWalk(t, func(w walk) error {
		w.steps(30)
		mark := w.Mark()
		w.steps(30)
		w.Rollback(mark)
		for _, d := range w.demands {
			want := Host(w.Hosts())
			for from := want - 1; from >= 0; from-- {
				if w.Check(d, from) == Fits {
					want = from
				}
				if got, found := w.Next(d, from); found != (int(want) < w.Hosts()) || found && got != want {
					return fmt.Errorf("from %d, Next gives %d (%t), want %d", from, got, found, want)
				}
			}
		}
		return nil
	})
}

// This carries the comparison with the scheduler over to pods that are only planned.
func TestPlacingAPodIsLikeBindingIt(t *testing.T) {
	eachWalk(t, func(w walk) error {
		pending := w.scene.Probes[len(w.scene.Probes)/3:]
		for _, probe := range w.scene.Probes[:len(w.scene.Probes)/3] {
			h := Host(w.IntN(w.Hosts()))
			w.Place(w.Demand(classOf(w.snapshot, probe.Pod)), h, 1)
			bound := probe.DeepCopy()
			bound.Spec.NodeName = w.Node(h).Name
			w.store.Put(bound)
		}
		after := w.store.Snapshot()
		fresh := New(after, after.Nodes)
		for _, probe := range pending {
			planned, actual := w.Demand(classOf(w.snapshot, probe.Pod)), fresh.Demand(classOf(after, probe.Pod))
			for h := range Host(w.Hosts()) {
				if got, want := w.Check(planned, h), fresh.Check(actual, h); (got == Fits) != (want == Fits) {
					return fmt.Errorf("%s on host %d: got %q, want %q", probe.Name, h, got, want)
				}
			}
		}
		return nil
	})
}

func classOf(s *cluster.Snapshot, pod *corev1.Pod) *cluster.Class {
	return s.FindPods(pod.Name)[0].Class
}

// The planner rules pools out by Admits, and packs by PerHost.
func TestShortcutsAgreeWithCheck(t *testing.T) {
	eachWalk(t, func(w walk) error {
		for _, d := range w.demands {
			for h := range Host(w.Hosts()) {
				if w.Check(d, h) == Fits && d.Admits(w.MoldOf(h)) != Fits {
					return fmt.Errorf("a pod fits host %d, whose mold says %q", h, d.Admits(w.MoldOf(h)))
				}
				mark := w.Mark()
				most := w.Fill(d, h, 5)
				if w.Rollback(mark); !d.Related() && !w.MoldOf(h).nameless && d.PerHost() > 0 && most > d.PerHost() {
					return fmt.Errorf("host %d takes %d pods, above %d with the ports %v", h, most, d.PerHost(), d.class.Ports)
				}
			}
		}
		return nil
	})
}
