package image

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/archscaler/archscaler/arch"
)

const (
	maxEntries = 50_000
	// maxNameLength leaves room for the longest valid name, and bounds an entry's size.
	maxNameLength = 1024

	// A tag can be pushed again at any time; what a digest names never changes.
	tagLifetime    = 15 * time.Minute
	digestLifetime = 24 * time.Hour
	// A failure is tried again after a time that doubles up to tagLifetime.
	firstRetry = 30 * time.Second
	// grace is how long past its lifetime an answer serves while it is renewed,
	// so that pods do not change class with every renewal or short outage.
	grace = time.Hour
)

// key has only the image for an answer that all namespaces share.
type key struct{ image, namespace, serviceAccount, pullSecrets string }

// finding is what a registry said of an image.
type finding struct {
	set    arch.Set
	digest string
	// pinned is set for an image that is named by its digest.
	pinned bool
}

// lookup is given the finding that it is to renew, if any.
type lookup func(ctx context.Context, last finding) (finding, error)

type answer struct {
	arch.Verdict
	// running is set until there is a first outcome, even if it is overdue.
	running bool
	// refused is set if other credentials might do better.
	refused bool
}

type entry struct {
	answer
	found            finding
	renewAt, expires time.Time
	retry            time.Duration
	busy             bool
}

// cache runs one lookup at a time for each key, and remembers the outcome.
type cache struct {
	root  context.Context
	clock clock.WithDelayedExecution

	succeeded, failed atomic.Uint64

	mu      sync.Mutex
	entries *lru.Cache
	// ctx ends the lookups that were started since the last reset.
	ctx    context.Context
	cancel context.CancelFunc
	next   chan struct{}
}

func newCache(ctx context.Context) *cache {
	c := &cache{root: ctx, clock: clock.RealClock{}, entries: lru.New(maxEntries), next: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c
}

func (c *cache) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancel()
	c.ctx, c.cancel = context.WithCancel(c.root)
	c.entries.Clear()
}

func (c *cache) changed() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.next
}

func (c *cache) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.next)
	c.next = make(chan struct{})
}

// get returns the present answer, and starts look if that is missing or due.
// A first lookup counts as pending for no longer than maxWait.
func (c *cache) get(k key, maxWait time.Duration, look lookup) answer {
	if len(k.image) > maxNameLength {
		return answer{Verdict: arch.Verdict{Problem: problem(k.image, errors.New("the name is too long"))}}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Now()
	value, _ := c.entries.Get(k)
	e, _ := value.(*entry)
	if e == nil || !e.busy && now.After(e.expires) {
		e = &entry{answer: answer{Verdict: arch.Verdict{Pending: true}, running: true}}
		c.entries.Add(k, e)
	}
	if !e.busy && !now.Before(e.renewAt) {
		e.busy = true
		go c.run(c.ctx, k.image, e, maxWait, look)
	}
	return e.answer
}

func (c *cache) run(ctx context.Context, image string, e *entry, maxWait time.Duration, look lookup) {
	overdue := c.clock.AfterFunc(maxWait, func() {
		c.mu.Lock()
		e.Pending = false
		c.mu.Unlock()
		c.announce()
	})
	found, err := look(ctx, e.found)
	overdue.Stop()
	if err == nil {
		c.succeeded.Add(1)
	} else if !errors.Is(err, errNoCredentials) {
		c.failed.Add(1)
	}
	c.mu.Lock()
	e.record(image, found, err, c.clock.Now())
	c.mu.Unlock()
	c.announce()
}

func (e *entry) record(image string, found finding, err error, now time.Time) {
	if err == nil {
		lifetime := tagLifetime
		if found.pinned {
			lifetime = digestLifetime
		}
		*e = entry{answer: answer{Verdict: arch.Verdict{Set: found.set}}, found: found, renewAt: now.Add(lifetime), expires: now.Add(lifetime + grace)}
		return
	}
	e.busy, e.retry = false, min(max(2*e.retry, firstRetry), tagLifetime)
	e.renewAt = now.Add(e.retry)
	final := denied(err) || errors.Is(err, errNoCredentials) || errors.Is(err, errNoPlatform)
	if e.Set != 0 && !final && e.renewAt.Before(e.expires) {
		return
	}
	e.answer, e.found, e.expires = answer{refused: denied(err) || throttled(err)}, finding{}, e.renewAt.Add(grace)
	if !errors.Is(err, errNoCredentials) {
		e.Problem = problem(image, err)
	}
}

// problem fits on a line and is safe to print, whatever a pod or a registry wrote.
func problem(image string, err error) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, fmt.Sprintf("cannot inspect %.200s: %.500s", image, err))
}
