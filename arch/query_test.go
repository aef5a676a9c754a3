package arch

import (
	"strings"
	"testing"
)

func TestDecide(t *testing.T) {
	known := map[string]Verdict{
		"both": {Set: AMD64 | ARM64}, "all": {Set: Any}, "amd": {Set: AMD64}, "arm": {Set: ARM64},
		"slow": {Pending: true}, "broken": {Problem: "down"},
	}
	for _, c := range []struct {
		images, annotated string
		want              Verdict
	}{
		{"both all", "", Verdict{Set: AMD64 | ARM64}},
		{"both amd", "", Verdict{Set: AMD64}},
		{"both slow", "", Verdict{Pending: true}},
		{"both broken", "", Verdict{Problem: "down"}},
		{"arm slow", "", Verdict{Set: ARM64}},
		{"amd arm slow", "", Verdict{Problem: `the images ["amd" "arm" "slow"] share no architecture`}},
		{"", "", Verdict{}},
		{"amd slow", "amd64, arm64", Verdict{Set: AMD64 | ARM64}},
		{"amd", "aarch64", Verdict{Set: AMD64, Problem: `the annotation archscaler.io/architectures of a pod in apps is ignored: ` +
			`unknown architecture "aarch64": use one of amd64,arm64,ppc64le,s390x`}},
	} {
		q := Query{Namespace: "apps", Images: strings.Fields(c.images), Annotated: c.annotated}
		if got := q.Decide(func(image string) Verdict { return known[image] }); got != c.want {
			t.Errorf("images %q, annotated %q: got %+v, want %+v", c.images, c.annotated, got, c.want)
		}
	}
}

func TestTheLastRuleThatMatchesTheWholeNameDecides(t *testing.T) {
	rules, err := CompileRules([]Rule{{`quay\.io/team/.*`, Any}, {`quay\.io/team/old:.*|legacy`, AMD64}})
	if err != nil {
		t.Fatal(err)
	}
	for image, want := range map[string]Set{"quay.io/team/web:1": Any, "quay.io/team/old:1": AMD64, "evil.io/quay.io/team/web:1": 0, "legacy:2": 0} {
		if got := rules.Match(image); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}
