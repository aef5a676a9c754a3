package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/archscaler/archscaler/internal/testdump"
)

var picture = flag.String("picture", "", "save a picture of the page in this `file`")

func TestPageKeepsMarkupAsText(t *testing.T) {
	const (
		pool  = `'><img src=/pool onerror=alert(1)>`
		node  = `n' onmouseover='alert(2)'><script>alert(3)</script>`
		app   = `</td><marquee>app&amp;`
		taint = `<u>taint</u>`
		kind  = `<iframe src=/kind>`
	)
	dump := strings.NewReplacer(
		`"ip-10-0-0-5.ec2.internal"`, `"`+node+`\""`, "memory-amd64", pool, "c6i.2xlarge", `c6i.\"&`,
	).Replace(dumpOf(t, 12))
	extra := setYAML("tainted", "m6i.xlarge", managed+`, capacity.cluster-autoscaler.kubernetes.io/taints: "`+taint+`=x:NoSchedule",
      capacity.cluster-autoscaler.kubernetes.io/labels: "team=<s>a</s>", archscaler.io/weight: "<em>2</em>"`, "") +
		deploymentYAML(app, "2", "1", `nodeSelector: {team: "<s>a</s>"}`) + "---\n{apiVersion: v1, kind: '" + kind + "', metadata: {name: x}}"
	args := []string{"-f", saved(t, "extra.yaml", extra)}

	seen := render(t, outputOf(t, dump, append([]string{"plan", "-o", "html"}, args...)...))
	after := fmt.Sprintf("$%.3f an hour", planOf(t, dump, args...).HourlyCost.After)
	for _, want := range []string{pool, node + `"`, app, taint, kind, "<em>2</em>", after, "A pod may not be evicted"} {
		if !strings.Contains(seen.Text, want) {
			t.Errorf("no %s in:\n%s", want, seen.Text)
		}
	}
	if !strings.Contains(seen.Tips, node+`"`) || seen.Handlers > 0 || seen.Overflow > 0 {
		t.Errorf("%d handlers, %d pixels too wide, and the tips:\n%s", seen.Handlers, seen.Overflow, seen.Tips)
	}
	for _, tag := range []string{"img", "script", "marquee", "u", "s", "em", "iframe"} {
		if slices.Contains(seen.Tags, tag) {
			t.Errorf("the input made an element <%s>", tag)
		}
	}
}

func TestPageHolds5000Nodes(t *testing.T) {
	const nodes = 5000
	input := setYAML("amd", "m6i.xlarge", `archscaler.io/max-size: "3000"`, "") + setYAML("arm", "m7g.xlarge", `archscaler.io/max-size: "3000"`, "") +
		deploymentYAML("web", fmt.Sprint(nodes), "2", anyArch)
	page := outputOf(t, input, "plan", "-o", "html")
	seen := render(t, page)
	if seen.Tiles != nodes || seen.Rows != nodes || seen.Overflow > 0 || seen.Height > 2500 || len(page) > 2<<20 {
		t.Errorf("%d tiles and %d rows in %d bytes; %d pixels high, and %d too wide", seen.Tiles, seen.Rows, len(page), seen.Height, seen.Overflow)
	}
	wantMatches(t, seen.Text, `Room for the pending pods costs \$637,728 a month`, `arm64 \$357,408`, `Pool arm is at its maximum of 3000`)
}

func TestPageOfARunningCluster(t *testing.T) {
	const nodes = 48
	dump := dumpOf(t, nodes)
	page, p := outputOf(t, dump, "plan", "-o", "html"), planOf(t, dump)
	wantMatches(t, page, fmt.Sprintf(`<h1>This plan saves \$[\d,]+ a month, %.0f%% of the bill`, 100*(1-p.HourlyCost.After/p.HourlyCost.Before)),
		fmt.Sprintf(`removes %d and`, len(p.ScaleDown)), fmt.Sprintf(`Read %d Pod`, nodes*testdump.PodsPerNode))
	if going := strings.Count(page, `<i class="goes" style`); going != len(p.ScaleDown) {
		t.Errorf("%d tiles for %d removals", going, len(p.ScaleDown))
	}
	if *picture != "" {
		chromium(t, servePages(t, map[string]string{"/": page}), "--window-size=1090,940", "--screenshot="+*picture)
	}
}
