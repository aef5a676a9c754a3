package image

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"k8s.io/utils/lru"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/internal/testregistry"
)

const both = arch.AMD64 | arch.ARM64

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inspecting(t *testing.T, access Access, change func(*arch.ImageOptions)) *Resolver {
	t.Helper()
	r, err := NewResolver(t.Context(), access)
	must(t, err)
	options := arch.DefaultOptions()
	options.Images.Inspect = true
	if change != nil {
		change(&options.Images)
	}
	must(t, r.Configure(options))
	return r
}

func query(images ...string) arch.Query { return arch.Query{Namespace: "apps", Images: images} }

func settled(t *testing.T, r *Resolver, q arch.Query) arch.Verdict {
	t.Helper()
	must(t, r.Await(t.Context(), []arch.Query{q}, nil))
	return r.Judge(q)
}

func expect(t *testing.T, got arch.Verdict, set arch.Set, problem string) {
	t.Helper()
	if got.Set != set || got.Pending || !strings.Contains(got.Problem, problem) || problem == "" && got.Problem != "" {
		t.Errorf("got %+v, want %q with the problem %q", got, set, problem)
	}
}

func until(t *testing.T, r *Resolver, what string, done func() bool) {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		changed := r.Changed()
		if done() {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestPlatforms(t *testing.T) {
	registry, r := testregistry.Start(t), inspecting(t, Access{}, nil)
	app, digest := registry.Push("app:1", "linux/amd64", "linux/arm64")
	mixed, _ := registry.Push("mixed:1", "unknown/unknown", "windows/amd64", "linux/arm64/v8", "linux/arm/v7")
	windows, _ := registry.Push("windows:1", "windows/amd64")
	setup := registry.PushSingle("setup:1", "linux/amd64")

	expect(t, settled(t, r, query(app)), both, "")
	expect(t, settled(t, r, query(app+"@"+digest)), both, "")
	expect(t, settled(t, r, query(mixed)), arch.ARM64, "")
	expect(t, settled(t, r, query(windows)), 0, "is for Linux on none of")
	expect(t, settled(t, r, query(registry.Host+"/absent:1")), 0, "answered 404 Not Found")
	expect(t, settled(t, r, query("Not a\x1b[0m name")), 0, "Not a [0m name: the name is not valid")
	expect(t, settled(t, r, query(strings.Repeat("a", 1<<20))), 0, "too long")
	expect(t, settled(t, r, arch.QueryOf(&corev1.Pod{Spec: corev1.PodSpec{
		InitContainers: []corev1.Container{{Image: setup}}, Containers: []corev1.Container{{Image: app}},
	}})), arch.AMD64, "")
}

func TestAnAnnotationOrARuleOverrulesADataImage(t *testing.T) {
	registry := testregistry.Start(t)
	bundle := registry.PushSingle("bundle:1", "linux/amd64")
	r := inspecting(t, Access{}, nil)
	expect(t, settled(t, r, query(bundle)), arch.AMD64, "")
	expect(t, settled(t, r, arch.Query{Images: []string{bundle}, Annotated: "amd64,arm64"}), both, "")

	options, changed := r.Options(), r.Changed()
	options.Images.Rules = []arch.Rule{{Image: ".*/bundle:.*", Architectures: arch.Any}}
	must(t, r.Configure(options))
	<-changed
	expect(t, r.Judge(query(bundle)), arch.Any, "")
}

func TestNothingIsAskedUnlessAllowed(t *testing.T) {
	registry, other := testregistry.Start(t), testregistry.Start(t)
	app, _ := registry.Push("app:1", "linux/amd64", "linux/arm64")
	off := inspecting(t, Access{}, func(o *arch.ImageOptions) { o.Inspect = false })
	expect(t, settled(t, off, query(app)), 0, "")

	limited := inspecting(t, Access{}, func(o *arch.ImageOptions) { o.Registries = []string{other.Host} })
	expect(t, settled(t, limited, query(app)), 0, registry.Host+" is not in arch.images.registries")
	other.Intercept(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+registry.Host+r.URL.Path, http.StatusFound)
	})
	expect(t, settled(t, limited, query(other.Host+"/app:1")), 0, registry.Host+" is not in arch.images.registries")
	if n := registry.Count(); n != 0 {
		t.Errorf("the registry got %d requests", n)
	}

	options := limited.Options()
	options.Images.Registries = []string{registry.Host}
	must(t, limited.Configure(options))
	expect(t, settled(t, limited, query(app)), both, "")
}

func TestOneLookupForEachImage(t *testing.T) {
	const pods, images = 5000, 50
	registry, r := testregistry.Start(t), inspecting(t, Access{}, nil)
	var queries []arch.Query
	for i := range pods {
		name := fmt.Sprintf("app-%d:1", i%images)
		if i < images {
			registry.Push(name, "linux/amd64", "linux/arm64")
		}
		// As on OpenShift, every namespace has a pull secret of its own.
		queries = append(queries, arch.Query{
			Namespace: fmt.Sprint("team-", i/images), PullSecrets: []string{fmt.Sprint("dockercfg-", i/images)}, Images: []string{registry.Host + "/" + name},
		})
		r.Judge(queries[i])
	}
	var done, total int
	must(t, r.Await(t.Context(), queries, func(d, n int) { done, total = d, n }))
	for _, q := range queries {
		expect(t, r.Judge(q), both, "")
	}
	if n := registry.Count("/manifests/"); n != images || done != images || total != images {
		t.Errorf("%d manifests were fetched, and progress ended at %d of %d; want %d for all", n, done, total, images)
	}
}

func TestARegistryThatHangs(t *testing.T) {
	hung, healthy := testregistry.Start(t), testregistry.Start(t)
	app, _ := healthy.Push("app:1", "linux/amd64", "linux/arm64")
	hung.Hang()
	var stuck []arch.Query
	for i := range 10 * requestsPerHost {
		stuck = append(stuck, query(fmt.Sprintf("%s/app-%d:1", hung.Host, i)))
	}

	r := inspecting(t, Access{}, func(o *arch.ImageOptions) { o.MaxWait.Duration = 10 * time.Millisecond })
	r.registry.timeout = time.Hour
	for _, q := range stuck {
		if !r.Judge(q).Pending {
			t.Fatalf("%s is not pending at first", q.Images)
		}
	}
	expect(t, settled(t, r, query(app)), both, "")
	until(t, r, "the wait to end", func() bool { return !r.Judge(stuck[len(stuck)-1]).Pending })

	r = inspecting(t, Access{}, nil)
	r.registry.timeout = 200 * time.Millisecond
	must(t, r.Await(t.Context(), stuck, nil))
	for _, q := range stuck {
		expect(t, r.Judge(q), 0, "did not answer")
	}
	if n := hung.Count(); n > 2*requestsPerHost {
		t.Errorf("two resolvers sent the registry %d requests, want %d each at most", n, requestsPerHost)
	}
}

func TestAnswersAndFailuresExpire(t *testing.T) {
	registry, r := testregistry.Start(t), inspecting(t, Access{}, nil)
	clock := clocktesting.NewFakeClock(time.Now())
	r.cache.clock = clock
	q := query(registry.Host + "/app:1")
	// after lets time pass, and returns the verdict once the renewal has ended.
	after := func(d time.Duration) arch.Verdict {
		t.Helper()
		clock.Step(d)
		r.Judge(q)
		until(t, r, "the renewal", func() bool {
			r.cache.mu.Lock()
			defer r.cache.mu.Unlock()
			e, _ := r.cache.entries.Get(key{image: q.Images[0]})
			return !e.(*entry).busy
		})
		return settled(t, r, q)
	}
	down := func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "private words", http.StatusServiceUnavailable)
	}

	registry.Push("app:1", "linux/amd64")
	registry.Intercept(down)
	if got, want := after(0).Problem, fmt.Sprintf("cannot inspect %s: %s answered 503 Service Unavailable", q.Images[0], registry.Host); got != want {
		t.Errorf("the problem is %q, want %q", got, want)
	}
	registry.Intercept(nil)
	expect(t, after(firstRetry/2), 0, "503")
	expect(t, after(firstRetry/2), arch.AMD64, "")

	expect(t, after(tagLifetime), arch.AMD64, "")
	if n := registry.Count("GET", "/manifests/"); n != 1 {
		t.Errorf("an unchanged manifest was fetched %d times", n)
	}
	registry.Push("app:1", "linux/amd64", "linux/arm64")
	expect(t, after(tagLifetime/2), arch.AMD64, "")
	expect(t, after(tagLifetime/2), both, "")

	registry.Intercept(down)
	expect(t, after(tagLifetime), both, "")
	expect(t, after(grace), 0, "503")
}

func TestTheCacheIsBounded(t *testing.T) {
	registry, r := testregistry.Start(t), inspecting(t, Access{}, nil)
	r.cache.entries = lru.New(2)
	for _, name := range []string{"a:1", "b:1", "c:1"} {
		registry.Push("team/"+name, "linux/arm64")
	}
	for _, name := range []string{"a:1", "b:1", "a:1", "c:1", "a:1", "b:1"} {
		expect(t, settled(t, r, query(registry.Host+"/team/"+name)), arch.ARM64, "")
	}
	if a, b := registry.Count("/a/manifests/"), registry.Count("/b/manifests/"); a != 1 || b != 2 {
		t.Errorf("a was fetched %d times and b %d, want 1 and 2", a, b)
	}
}

func TestAnOversizedReplyIsRefused(t *testing.T) {
	registry := testregistry.Start(t)
	registry.Intercept(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" {
			_, _ = w.Write(make([]byte, maxReplySize+1))
		}
	})
	expect(t, settled(t, inspecting(t, Access{}, nil), query(registry.Host+"/app:1")), 0, "too large")
}

func TestAPullSecretFromAFile(t *testing.T) {
	registry := testregistry.Start(t)
	app, _ := registry.Push("app:1", "linux/amd64", "linux/arm64")
	secret := registry.Protect("hunter2")
	expect(t, settled(t, inspecting(t, Access{}, nil), query(app)), 0, "answered 401")
	expect(t, settled(t, inspecting(t, Access{PullSecret: secret}, nil), query(app)), both, "")
	if _, err := NewResolver(t.Context(), Access{PullSecret: secret[:len(secret)-2]}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a broken file gave the error %v", err)
	}
}

func TestATokenService(t *testing.T) {
	registry, tokens := testregistry.Start(t), testregistry.Start(t)
	app, _ := registry.Push("app:1", "linux/amd64", "linux/arm64")
	secret := registry.Protect("hunter2")
	registry.UseTokens()
	expect(t, settled(t, inspecting(t, Access{}, nil), query(app)), 0, "answered 401")
	expect(t, settled(t, inspecting(t, Access{PullSecret: secret}, nil), query(app)), both, "")
	if registry.Count("GET /token") == 0 {
		t.Error("no token was asked for")
	}

	elsewhere := strings.Replace(tokens.Host, "127.0.0.1", "localhost", 1)
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token"`, elsewhere))
		w.WriteHeader(http.StatusUnauthorized)
	})
	limited := inspecting(t, Access{PullSecret: secret}, func(o *arch.ImageOptions) { o.Registries = []string{registry.Host} })
	expect(t, settled(t, limited, query(app)), 0, elsewhere)
	if n := tokens.Count(); n != 0 {
		t.Errorf("a token service that is not allowed got %d requests", n)
	}
}
