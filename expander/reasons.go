package expander

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
)

// Ruling is why a new node of one pool would not serve a pod.
type Ruling struct {
	Offer *Offer
	// Verdict is the scheduling rule that stands in the way, or Fits.
	Verdict fit.Verdict
	// Bar says why a pool that fits may not grow, or is empty.
	Bar string
}

// Rulings gives each pool's ruling on one more pod of a demand.
func (e *Expander) Rulings(d fit.Demand) []Ruling {
	defer e.sim.Rollback(e.sim.Mark())
	if d.Zonal() {
		e.anticipate(d, e.onSale(d, Terms{Buy: AnyOffer}))
	}
	rulings := make([]Ruling, len(e.offers))
	for i, o := range e.offers {
		r := Ruling{Offer: o, Verdict: d.Admits(o.mold)}
		if r.Verdict == fit.Fits && !d.Plain() {
			mark := e.sim.Mark()
			r.Verdict = e.sim.Check(d, e.sim.Add(o.mold))
			e.sim.Rollback(mark)
		}
		if r.Verdict == fit.Fits {
			r.Bar = e.bar(o, d)
		}
		rulings[i] = r
	}
	return rulings
}

// bar says why an offer may not get another node for the demand, or is empty.
func (e *Expander) bar(o *Offer, d fit.Demand) string {
	if o.misfits(d) {
		return "was grown for it, but it did not fit the node that came"
	}
	if o.Room <= 0 {
		return o.Bar
	}
	if q := e.overQuota(o); q != nil {
		return fmt.Sprintf("would exceed resourceLimits.%s of %v", q.key, q.max)
	}
	return ""
}

// Reason says in a line why a pod has no place, from the pools that came nearest.
func (e *Expander) Reason(d fit.Demand) string {
	if len(e.offers) == 0 {
		return "fits no node, and no pool is managed"
	}
	d = d.Relaxed()
	rulings := e.Rulings(d)
	nearness := func(r Ruling) fit.Verdict { return r.Verdict - 1 } // Fits wraps round to the top
	nearest := slices.MaxFunc(rulings, func(a, b Ruling) int { return cmp.Compare(nearness(a), nearness(b)) })
	return e.Explain(d, slices.DeleteFunc(rulings, func(r Ruling) bool { return r.Verdict != nearest.Verdict })...)
}

// Explain puts into words some rulings that have the same verdict.
func (e *Expander) Explain(d fit.Demand, rulings ...Ruling) string {
	first := rulings[0].Offer
	switch verdict := rulings[0].Verdict; verdict {
	case fit.Fits:
		return explainBars(rulings)
	case fit.NodeSelector, fit.Architecture:
		return explainSelection(d, rulings)
	case fit.Taint:
		taint, _ := d.Class().Tolerations.Barrier(first.Node.Node)
		return fmt.Sprintf("does not tolerate the taint %s of %s", taint.ToString(), first.Pool.Name)
	case fit.VolumeTopology:
		return "its volumes cannot be reached from " + poolsOf(rulings)
	case fit.Resources:
		return e.explainResources(d, rulings)
	default:
		return fmt.Sprintf("%s rules out %s", verdict, poolsOf(rulings))
	}
}

func poolsOf(rulings []Ruling) string {
	if name := rulings[0].Offer.Pool.Name; len(rulings) == 1 {
		return name
	} else if len(rulings) == 2 {
		return name + " and " + rulings[1].Offer.Pool.Name
	}
	return fmt.Sprintf("%s and %d other pools", rulings[0].Offer.Pool.Name, len(rulings)-1)
}

func explainBars(rulings []Ruling) string {
	const shown = 2
	var parts []string
	for _, r := range rulings[:min(len(rulings), shown)] {
		parts = append(parts, r.Offer.Pool.Name+" "+cmp.Or(r.Bar, "has a place only for part of its group"))
	}
	if more := len(rulings) - shown; more > 0 {
		parts = append(parts, fmt.Sprintf("%d more that fit cannot grow either", more))
	}
	return strings.Join(parts, "; ")
}

func architecturesOf(rulings []Ruling) arch.Set {
	var all arch.Set
	for _, r := range rulings {
		all |= r.Offer.Node.Arch
	}
	return all
}

func explainSelection(d fit.Demand, rulings []Ruling) string {
	offered := architecturesOf(rulings)
	if d.Arch == 0 || d.Arch.Overlaps(offered) {
		return "its node selector or affinity rules out " + poolsOf(rulings)
	}
	needs := "needs"
	if d.Class().Arch == 0 {
		needs = "is assumed to need"
	}
	return fmt.Sprintf("%s the architecture %s, which rules out %s (%s)", needs, strings.Join(d.Arch.Names(), " or "), poolsOf(rulings), offered)
}

func (e *Expander) explainResources(d fit.Demand, rulings []Ruling) string {
	need := d.Need()
	most := make([]int64, len(need))
	for _, r := range rulings {
		for i, room := range r.Offer.mold.Room() {
			most[i] = max(most[i], room)
		}
	}
	pool := "the largest pool"
	if names := architecturesOf(rulings).Names(); len(rulings) == 1 {
		pool = rulings[0].Offer.Pool.Name
	} else if len(names) == 1 {
		pool = fmt.Sprintf("the largest %s pool", names[0])
	}
	if i := fit.Lacking(most, need); i >= 0 {
		return fmt.Sprintf("needs %s %s; %s offers %s", amount(i, need[i]), e.unit(i), pool, amount(i, most[i]))
	}
	var parts []string
	for i, n := range need {
		if n > 0 && i != fit.Pods {
			parts = append(parts, amount(i, n)+" "+e.unit(i))
		}
	}
	return fmt.Sprintf("needs %s; no pool offers all that on one node", strings.Join(parts, " and "))
}

func amount(resource int, n int64) string {
	value := float64(n)
	switch resource {
	case fit.CPU:
		value /= 1000
	case fit.Memory, fit.Ephemeral:
		value = float64(n/(gib/100)) / 100
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func (e *Expander) unit(resource int) string {
	switch resource {
	case fit.CPU:
		return "CPU"
	case fit.Memory:
		return "GiB of memory"
	case fit.Ephemeral:
		return "GiB of ephemeral storage"
	}
	name := e.sim.ResourceName(resource)
	if driver, ok := cluster.AttachDriver(name); ok {
		return "volumes of " + driver
	}
	return string(name)
}
