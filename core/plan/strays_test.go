package plan_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/core/plan/internal/plantest"
)

// The planner takes the annotation as it takes inspection: it knows what the
// scheduler does not.
func TestPodsWhoseArchitecturesOnlyThePlannerKnows(t *testing.T) {
	for _, test := range []struct {
		runsOn, config, growth, fate string
		warns                        bool
	}{
		{"amd64", "", "amd+1", "UnknownArchitecture", true},
		{"amd64", "arch: {assume: [amd64, arm64]}", "amd+1", "UnknownArchitecture", true},
		{"amd64,arm64", "", "arm+1", "Underused", false},
	} {
		t.Run(test.runsOn+" "+test.config, func(t *testing.T) {
			known := plantest.Annotate(arch.Annotation, test.runsOn)

			c := plantest.New(t)
			c.Configure(test.config)
			c.Pool("amd", "m6i.xlarge")
			c.Pool("arm", "m7g.xlarge")
			c.Pods("web", 1, "3", "1Gi", known)
			if warnings := c.WantGrowth(test.growth).Warnings; strings.Contains(fmt.Sprint(warnings), "nodes of arm") != test.warns {
				t.Errorf("got the warnings %q, want one of strays: %t", warnings, test.warns)
			}

			s := newPair(t)
			s.Configure(noConsolidation + test.config)
			s.web(known)
			keepNode(s.Pool("arm", "m7g.xlarge").Node("arm"))
			wantFate(t, s.Make(), "a", test.fate)
		})
	}
}

func TestShunningAnotherArchitectureIsNoClaimToRunOnARM64(t *testing.T) {
	c := plantest.New(t)
	c.Pool("amd", "m6i.xlarge")
	c.Pool("arm", "m7g.xlarge")
	c.Pods("web", 1, "3", "1Gi", plantest.Arch("s390x"), func(p *corev1.Pod) {
		p.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0].Operator = corev1.NodeSelectorOpNotIn
	})
	c.WantGrowth("amd+1")
}
