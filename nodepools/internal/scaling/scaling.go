// Package scaling holds what the scalers of all APIs do alike.
package scaling

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/archscaler/archscaler/nodepools"
)

// Patience bounds each wait for a pool's controller.
const Patience = 30 * time.Second

// ErrChanged has an attempt start over, as after a conflict.
var ErrChanged = errors.New("its machines keep changing")

// conflicts paces retries after a 409. A pool's controller writes its status
// many times while machines come and go.
var conflicts = wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5, Steps: 12}

// Again repeats an attempt that ends in a conflict or in ErrChanged.
func Again(attempt func() error) error {
	return retry.OnError(conflicts, func(err error) bool { return apierrors.IsConflict(err) || errors.Is(err, ErrChanged) }, attempt)
}

// Await calls read, then done, until done says so. After Patience it returns late.
func Await(ctx context.Context, read func(context.Context) error, done func() (bool, error), late error) error {
	deadline := time.Now().Add(Patience)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		if err := read(ctx); err != nil {
			return err
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return late
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// Turns lets one removal at a time work on each pool. The zero value is ready.
type Turns struct {
	mu sync.Mutex
	// taken has a channel for each pool, which is full during a turn.
	taken map[nodepools.ID]chan struct{}
}

// Take runs work once it is its turn.
func (t *Turns) Take(ctx context.Context, id nodepools.ID, work func() error) error {
	t.mu.Lock()
	if t.taken == nil {
		t.taken = map[nodepools.ID]chan struct{}{}
	}
	if t.taken[id] == nil {
		t.taken[id] = make(chan struct{}, 1)
	}
	turn := t.taken[id]
	t.mu.Unlock()

	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
