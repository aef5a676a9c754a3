package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/archscaler/archscaler/arch"
)

// streamNames are the architectures as the CoreOS stream spells them.
var streamNames = map[arch.Set]string{arch.AMD64: "x86_64", arch.ARM64: "aarch64"}

func (s *search) needs(added []*candidate) []string {
	needs := []string{}
	add := func(need string) {
		if !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	for _, c := range added {
		if a := c.shape.Arch; slices.ContainsFunc(c.drafts, func(d *draft) bool { return d.lacksImage }) {
			add(fmt.Sprintf("Put an %s boot image in place of %s. This prints it, for your REGION: "+
				`oc -n openshift-machine-config-operator get configmap coreos-bootimages -o jsonpath='{.data.stream}' | `+
				`jq -r '.architectures.%s.images.aws.regions["REGION"].image'`, a, imageStandIn(a), streamNames[a]))
			add(fmt.Sprintf("The cluster must run the multi-architecture release, and its DaemonSets need images for %s.", a))
		}
	}
	if unknown := s.podsOfUnknownArch(); unknown > 0 && slices.ContainsFunc(added, func(c *candidate) bool { return !s.Config.Arch.Assume.Overlaps(c.shape.Arch) }) {
		add(fmt.Sprintf("The scheduler may put pods that state no architecture (%d) on the new nodes, where their images may not run: "+
			"select kubernetes.io/arch in them, or turn on the webhook.", unknown))
	}
	if len(added) > 0 {
		add("Check that your zones offer these instance types, and that archscaler.io/max-size suits your quotas.")
	}
	return needs
}

// warnings has those of the last plan, and what the search could not look at.
func (s *search) warnings(last *trial) []string {
	warnings := slices.Clone(last.plan.Warnings)
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if len(last.plan.Pools) > 0 && len(s.roles()) == 0 {
		warn("pools can be derived only from a managed, unpaused MachineSet on AWS, and there is none")
	}
	for _, g := range s.start.plan.ScaleUp {
		if g.To >= s.start.pools[g.Pool].Max {
			warn("pool %s reaches its maximum of %d: raising that may do as much as an addition", g.Pool, g.To)
		}
	}
	var estimated []string
	approximate := false
	for _, pool := range last.plan.Pools {
		if approximate = approximate || pool.Price.Approximate; pool.Price.Estimate {
			estimated = append(estimated, pool.Name)
		}
	}
	if len(estimated) > 0 {
		warn("no saving is counted against the estimated prices of %s: pass --aws or --prices", strings.Join(estimated, ", "))
	}
	if approximate {
		warn("some prices are those of another region or operating system: pass --aws or --prices")
	}
	if unknown := s.podsOfUnknownArch(); unknown > 0 && !s.Config.Arch.Images.Inspect {
		warn("pods that state no architecture (%d) are not moved to another: --inspect asks their registries", unknown)
	}
	return warnings
}

func (s *search) podsOfUnknownArch() (pods int) {
	for group := range s.Snapshot.Groups() {
		if group.Class.Arch == 0 && !group.Class.Daemon {
			pods += len(group.Pods)
		}
	}
	return pods
}
