// Package image finds the architectures of pods from their annotation, from
// rules and, where that is allowed, by asking their images' registries.
package image

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/archscaler/archscaler/arch"
)

// Access says where credentials, mirrors and certificate authorities come from.
type Access struct {
	// Cluster may be nil.
	Cluster *rest.Config
	// PullSecret is a Docker config.json that is tried for every image, as the
	// cluster's global pull secret is.
	PullSecret []byte
}

// Resolver gives verdicts from a cache, which it fills in the background. It is
// safe for concurrent use.
type Resolver struct {
	settings atomic.Pointer[settings]
	cache    *cache
	registry *registries
	// configuring orders the calls of Configure.
	configuring sync.Mutex
}

type settings struct {
	arch.Options
	rules arch.Rules
}

// NewResolver returns a resolver with the default options, under which it
// contacts nothing. Its lookups end with ctx.
func NewResolver(ctx context.Context, access Access) (*Resolver, error) {
	c := &clusterReader{}
	var err error
	if access.PullSecret != nil {
		if c.extra, err = parseConfigJSON(access.PullSecret); err != nil {
			return nil, fmt.Errorf("read the pull secret: %w", err)
		}
	}
	if access.Cluster != nil {
		config := rest.CopyConfig(access.Cluster)
		config.QPS, config.Burst, config.RateLimiter, config.WarningHandler = 50, 100, nil, rest.NoWarnings{}
		if c.client, err = dynamic.NewForConfig(config); err != nil {
			return nil, err
		}
	}
	r := &Resolver{cache: newCache(ctx), registry: newRegistries(c)}
	r.settings.Store(&settings{Options: arch.DefaultOptions()})
	return r, nil
}

// Configure puts options in force. Invalid ones change nothing.
func (r *Resolver) Configure(options arch.Options) error {
	r.configuring.Lock()
	defer r.configuring.Unlock()
	old := r.settings.Load()
	if reflect.DeepEqual(options, old.Options) {
		return nil
	}
	rules, err := arch.CompileRules(options.Images.Rules)
	if err != nil {
		return err
	}
	r.settings.Store(&settings{options, rules})
	if options.Images.Inspect != old.Images.Inspect || !slices.Equal(options.Images.Registries, old.Images.Registries) {
		r.cache.reset()
	}
	r.cache.announce()
	return nil
}

// Options returns the options in force.
func (r *Resolver) Options() arch.Options { return r.settings.Load().Options }

// Changed returns a channel that is closed when some verdict may have changed.
// Take it before asking for verdicts.
func (r *Resolver) Changed() <-chan struct{} { return r.cache.changed() }

// Lookups counts the lookups that have ended.
func (r *Resolver) Lookups() (succeeded, failed uint64) {
	return r.cache.succeeded.Load(), r.cache.failed.Load()
}

// Judge returns what is known of a pod now, and starts the lookups that would
// tell more. It never blocks.
func (r *Resolver) Judge(q arch.Query) arch.Verdict {
	return q.Decide(func(image string) arch.Verdict { return r.JudgeImage(q, image) })
}

// JudgeImage is Judge for one image of a pod.
func (r *Resolver) JudgeImage(q arch.Query, image string) arch.Verdict {
	return r.consult(q, image).Verdict
}

// JudgeOpenly is Judge for a caller who may not be from the pod's namespace. A
// verdict that needs that namespace's credentials stays pending.
func (r *Resolver) JudgeOpenly(q arch.Query) arch.Verdict {
	return q.Decide(func(image string) arch.Verdict {
		a := r.consultOpenly(image)
		if a.refused {
			return arch.Verdict{Pending: true}
		}
		return a.Verdict
	})
}

// consultOpenly uses only the credentials with which any pod may pull, so its
// answer is shared by all namespaces.
func (r *Resolver) consultOpenly(image string) answer {
	s := r.settings.Load()
	if set := s.rules.Match(image); set != 0 || !s.Images.Inspect {
		return answer{Verdict: arch.Verdict{Set: set}}
	}
	return r.cache.get(key{image: image}, s.Images.MaxWait.Duration, func(ctx context.Context, last finding) (finding, error) {
		return r.registry.inspectOpenly(ctx, image, r.Options().Images.Registries, last)
	})
}

func (r *Resolver) consult(q arch.Query, image string) answer {
	open := r.consultOpenly(image)
	if !open.refused || q.Namespace == "" {
		return open
	}
	k := key{image, q.Namespace, q.ServiceAccount, strings.Join(q.PullSecrets, "/")}
	own := r.cache.get(k, r.Options().Images.MaxWait.Duration, func(ctx context.Context, last finding) (finding, error) {
		return r.registry.inspectFor(ctx, q, image, r.Options().Images.Registries, last)
	})
	if own.Set == 0 && !own.running {
		own.Problem = cmp.Or(own.Problem, open.Problem)
	}
	return own
}

// Await returns when the lookups for these pods have ended, however long that
// takes. progress, which may be nil, is told how many of their images are done.
func (r *Resolver) Await(ctx context.Context, queries []arch.Query, progress func(done, total int)) error {
	type use struct {
		query arch.Query
		image string
	}
	var waiting []use
	all := map[string]bool{}
	for _, q := range queries {
		q.Decide(func(image string) arch.Verdict {
			waiting, all[image] = append(waiting, use{q, image}), true
			return arch.Verdict{}
		})
	}
	for {
		changed, left := r.Changed(), map[string]bool{}
		waiting = slices.DeleteFunc(waiting, func(u use) bool { return !r.consult(u.query, u.image).running })
		for _, u := range waiting {
			left[u.image] = true
		}
		if progress != nil {
			progress(len(all)-len(left), len(all))
		}
		if len(waiting) == 0 {
			return ctx.Err()
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
