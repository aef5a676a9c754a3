package grpcserver

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/expander"
	client "github.com/archscaler/archscaler/internal/expanderclient"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

// The certificate watcher complains of a logger that was never set.
func init() { ctrllog.SetLogger(logr.Discard()) }

type served struct {
	address, certDir string
	terms            atomic.Pointer[Terms]
}

func serve(t testing.TB, maxRequestBytes int) *served {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &served{address: listener.Addr().String(), certDir: t.TempDir()}
	s.terms.Store(defaultTerms())
	client.WriteCertificate(t, s.certDir)
	done := make(chan error)
	go func() {
		done <- Serve(t.Context(), listener, Options{
			CertFile: filepath.Join(s.certDir, "tls.crt"), KeyFile: filepath.Join(s.certDir, "tls.key"),
			MaxRequestBytes: maxRequestBytes, Terms: s.terms.Load, Log: slog.New(slog.DiscardHandler),
		})
	}()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s *served) want(t testing.TB, request []byte, want string) {
	t.Helper()
	if got, err := client.Call(t.Context(), s.address, s.certDir, request); err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}

func defaultTerms() *Terms {
	terms := &Terms{Settings: nodepools.DefaultSettings(), Catalog: pricing.Builtin(), Expander: expander.DefaultOptions(), Arch: arch.DefaultOptions()}
	for name, instanceType := range map[string]string{
		"amd": "m6i.xlarge", "amd-b": "m6i.xlarge", "arm": "m7g.xlarge", "big": "m6a.4xlarge", "odd": "mystery",
	} {
		terms.Pools = append(terms.Pools, &nodepools.Declared{ID: nodepools.ID(name), Name: name, Offer: pricing.Offer{Provider: "aws", InstanceType: instanceType}})
	}
	return terms
}

func list(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}
}

func pods(n int, changes ...func(*corev1.Pod)) []*corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: "web", Resources: corev1.ResourceRequirements{Requests: list("1", "2Gi")}}}}}
	for _, change := range changes {
		change(pod)
	}
	return slices.Repeat([]*corev1.Pod{pod}, n)
}

func archTerm(names ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelArchStable, Operator: "In", Values: names}}}
}

func portable(pod *corev1.Pod) {
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{archTerm("amd64", "arm64")}},
	}}
}

// offer has options of two nodes each, for the same pods.
func offer(pods []*corev1.Pod, groups ...string) (options []client.Option) {
	for _, group := range groups {
		options = append(options, client.Option{Group: group, Nodes: 2, Pods: pods})
	}
	return options
}

func templated(group string, labels map[string]string) client.Option {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Status: corev1.NodeStatus{Capacity: list("4", "16Gi")}}
	return client.Option{Group: group, Nodes: 2, Pods: pods(6), Template: node}
}

func TestBestOptions(t *testing.T) {
	rule := func(name string, o nodepools.Overrides) func(*Terms) {
		return func(terms *Terms) {
			terms.Settings.Rules = []nodepools.Rule{{Name: regexp.MustCompile(name), Overrides: o}}
		}
	}
	annotated := func(pod *corev1.Pod) {
		pod.Annotations = map[string]string{"a": "b", arch.Annotation: "amd64,arm64", "z": "y"}
	}
	prefersARM := func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: archTerm("arm64")}},
		}}
	}
	idle := func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Requests = nil }
	either, unmarked := offer(pods(6, portable), "amd", "arm"), offer(pods(6), "arm", "amd")
	s := serve(t, 1<<20)
	for name, c := range map[string]struct {
		options []client.Option
		change  func(*Terms)
		want    string
	}{
		"pods that allow it get the cheaper architecture": {either, nil, "arm"},
		"unmarked pods keep to the assumed one":           {unmarked, nil, "amd"},
		"both are assumed":                                {unmarked, func(terms *Terms) { terms.Arch.Assume = arch.Any }, "arm"},
		"an annotation allows it":                         {offer(pods(6, annotated), "amd", "arm"), nil, "arm"},
		"a preference allows it":                          {offer(pods(6, prefersARM), "amd", "arm"), nil, "arm"},
		"a rule by image allows it":                       {unmarked, func(terms *Terms) { terms.Arch.Images.Rules = []arch.Rule{{Image: "w.*", Architectures: arch.Any}} }, "arm"},
		"only the pods that run there count":              {offer(append(pods(4, portable), pods(2)...), "amd", "arm"), nil, "amd"},
		"the assumed architecture is not offered":         {offer(pods(6), "arm"), nil, "arm"},
		"pods that request nothing":                       {offer(pods(6, portable, idle), "amd", "arm"), nil, "arm"},

		"more work for more money": {append(offer(pods(3), "amd"), offer(pods(30), "big")...), nil, "big"},
		"the same work for more":   {offer(pods(6), "big", "amd"), nil, "amd"},
		"ties all stay":            {offer(pods(6), "amd-b", "big", "amd"), nil, "amd-b amd"},

		"performance":       {either, func(terms *Terms) { terms.Arch.Performance["arm64"] = 0.7 }, "amd"},
		"utilization alone": {either, func(terms *Terms) { terms.Expander.Weights.Price = 0 }, "amd arm"},
		"a price":           {either, rule("arm", nodepools.Overrides{HourlyPrice: new(0.3)}), "amd"},
		"a weight":          {either, rule("amd", nodepools.Overrides{Weight: new(2.0)}), "amd"},
		"a priority":        {either, rule("amd", nodepools.Overrides{Priority: new(1)}), "amd"},
		"a useless tier":    {unmarked, rule("arm", nodepools.Overrides{Priority: new(1)}), "amd"},
		"a paused pool":     {either, rule("arm", nodepools.Overrides{Paused: new(true)}), "amd"},

		"a group known by its template":   {append(offer(pods(6), "amd"), templated("asg", map[string]string{corev1.LabelInstanceTypeStable: "m6a.xlarge"})), nil, "asg"},
		"a spot group":                    {append(offer(pods(6), "amd"), templated("asg", map[string]string{corev1.LabelInstanceTypeStable: "m6i.xlarge", "eks.amazonaws.com/capacityType": "SPOT"})), nil, "asg"},
		"a pool sized by its template":    {append(offer(pods(6), "amd"), templated("odd", nil)), nil, "amd"},
		"a template claims amd64 for arm": {append(offer(pods(6), "amd"), templated("arm", map[string]string{corev1.LabelArchStable: "amd64"})), nil, "amd"},

		"an unknown group":     {offer(pods(6), "big", "who", "amd"), nil, "big who amd"},
		"an unknown size":      {offer(pods(6), "odd", "amd"), nil, "odd amd"},
		"no pods":              {offer(nil, "amd", "arm"), nil, "amd arm"},
		"no nodes":             {append(offer(pods(6), "amd"), client.Option{Group: "big", Pods: pods(6)}), nil, "amd big"},
		"no options, no reply": {nil, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			terms := defaultTerms()
			if c.change != nil {
				c.change(terms)
			}
			s.terms.Store(terms)
			for _, format := range []client.Format{client.Messages, client.Bytes, client.Both} {
				s.want(t, format.Encode(t, c.options...), c.want)
			}
		})
	}
}

func TestOddRequests(t *testing.T) {
	s := serve(t, 16<<20)
	either := client.Bytes.Encode(t, offer(pods(6, portable), "amd", "arm")...)
	bulky := func(pod *corev1.Pod) { pod.Annotations = map[string]string{"notes": strings.Repeat("x", 1<<20)} }
	large := client.Bytes.Encode(t, offer(pods(6, portable, bulky), "amd", "arm")...)
	s.want(t, large, "arm")
	s.want(t, slices.Concat([]byte{9 << 3, 1}, either, client.Field(nil, 10, []byte("from a later version"))), "arm")

	badPod := client.Field(nil, 1, client.Field(append(client.Field(nil, 1, []byte("big")), 2<<3, 1), 5, []byte{0xff}))
	s.want(t, slices.Concat(either, badPod), "amd arm big")

	for code, request := range map[codes.Code][]byte{codes.ResourceExhausted: slices.Concat(large, large), codes.Internal: either[:len(either)-1]} {
		if _, err := client.Call(t.Context(), s.address, s.certDir, request); status.Code(err) != code {
			t.Errorf("got error %v, want %s", err, code)
		}
	}

	// Too large a reply would be dropped by the client, at gRPC's default limit.
	s.terms.Store(nil)
	s.want(t, large, "amd arm")
}

func TestDamagedRequestsNeverGetAnEmptyChoice(t *testing.T) {
	sound := client.Both.Encode(t, append(offer(pods(2, portable), "amd", "arm"), templated("asg", nil))...)
	random, terms, ranked := rand.New(rand.NewPCG(1, 2)), defaultTerms(), 0
	for range 3000 {
		damaged := slices.Clone(sound)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		var r request
		cut := random.IntN(len(damaged))
		if (codec{}).Unmarshal(mem.BufferSlice{mem.SliceBuffer(damaged[:cut]), mem.SliceBuffer(damaged[cut:])}, &r) != nil {
			continue
		}
		if best, err := choose(&r, terms); err == nil && len(r.options) > 0 {
			if ranked++; len(best) == 0 {
				t.Fatalf("no option is left of %x", damaged)
			}
		}
	}
	if ranked == 0 {
		t.Error("no request got as far as being ranked")
	}
}

func TestTheMaskKeepsAllThatMakesAPodsSize(t *testing.T) {
	container := func(cpu string) corev1.Container {
		return corev1.Container{Name: "c", Resources: corev1.ResourceRequirements{Limits: list(cpu, "1Gi")}}
	}
	sidecar := container("2")
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	for name, change := range map[string]func(*corev1.Pod){
		"init":      func(pod *corev1.Pod) { pod.Spec.InitContainers = []corev1.Container{container("8")} },
		"sidecar":   func(pod *corev1.Pod) { pod.Spec.InitContainers = []corev1.Container{sidecar} },
		"overhead":  func(pod *corev1.Pod) { pod.Spec.Overhead = list("250m", "1Gi") },
		"pod level": func(pod *corev1.Pod) { pod.Spec.Resources = &corev1.ResourceRequirements{Requests: list("6", "9Gi")} },
		"many":      func(pod *corev1.Pod) { pod.Spec.Containers = slices.Repeat([]corev1.Container{container("1")}, 600) },
	} {
		pod := pods(1, change)[0]
		pod.Spec.NodeSelector = map[string]string{corev1.LabelArchStable: "s390x"}
		encoded, _ := pod.Marshal()
		var kinds podKinds
		kinds.count([][]byte{encoded, encoded})
		want := []work{{expander.Size(cluster.ClassOf(pod).Requests), arch.S390X}}
		if got, err := kinds.decode(arch.DefaultOptions()); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v and error %v, want %v", name, got, err, want)
		}
	}
}

func TestANewCertificateIsServed(t *testing.T) {
	s := serve(t, 1<<20)
	request := client.Bytes.Encode(t, offer(pods(1), "amd")...)
	s.want(t, request, "amd")
	client.WriteCertificate(t, s.certDir)
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, last = client.Call(ctx, s.address, s.certDir, request)
		return last == nil, nil
	}) != nil {
		t.Error(last)
	}
}
