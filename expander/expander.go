// Package expander finds a place for pods: on the free room of a cluster's
// nodes first, and then on the cheapest mix of new ones. It filters pools by
// what the pods can run on, ranks them by price and size, and mixes them.
package expander

import (
	"slices"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/nodepools"
)

// Expander places pods in a simulation, and adds to it the nodes that it buys.
type Expander struct {
	sim     *fit.Sim
	options Options
	assume  arch.Set
	offers  []*Offer
	quotas  []quota
	bought  []Purchase
	// lists holds one copy of each list of offers, since classes share few.
	lists map[string][]int
}

// Market is what may be bought.
type Market struct {
	Stock  []Stock
	Limits Limits
	// Totals is what the cluster has now, booting nodes included.
	Totals Totals
}

// Stock is a pool as it stands.
type Stock struct {
	Pool *nodepools.Pool
	// Node is the node that the pool would add.
	Node *cluster.Node
	Size int
	// Room is how many more nodes it may get, and Bar says why no more than that.
	Room int
	Bar  string
	// Misfits holds the slots of the classes that a real node of the pool turned
	// out not to suit.
	Misfits []string
}

// Offer is a pool, ranked.
type Offer struct {
	Stock
	// Score is the rank of one node. Lower is better.
	Score float64

	index int
	mold  *fit.Mold
	// equals lists the offers among which new nodes are balanced, this one included.
	equals []int
}

// Purchase is one new node.
type Purchase struct {
	Offer *Offer
	Host  fit.Host
}

// Request is some pods that need a place.
type Request struct {
	Demand fit.Demand
	Pods   []*cluster.Pod
}

// Placement is a place for some pods of one class.
type Placement struct {
	Request
	Host fit.Host
}

// Terms say how far Place may go.
type Terms struct {
	// Buy reports whether new nodes may come from an offer. If it is nil, only
	// free room is used.
	Buy func(*Offer) bool
	// From is the first host whose free room may be used.
	From fit.Host
	// Firm keeps each demand's preferences as they are given. Otherwise they are
	// insisted on as far as they can be met.
	Firm bool
	// Rough is for a caller that screens many choices: it saves time, at a few
	// percent of cost.
	Rough bool
}

// AnyOffer lets Place buy from every pool that has room.
func AnyOffer(*Offer) bool { return true }

// Outcome is what one call of Place did.
type Outcome struct {
	Placed []Placement
	Bought []Purchase
	Left   []Request
}

// New ranks the market's pools.
func New(sim *fit.Sim, market Market, options Options, architectures arch.Options) *Expander {
	e := &Expander{sim: sim, options: options, assume: architectures.Assume, lists: map[string][]int{}}
	for i, stock := range market.Stock {
		score := options.Score(stock.Pool, architectures)
		e.offers = append(e.offers, &Offer{Stock: stock, Score: score, index: i, mold: sim.Mold(stock.Node)})
	}
	groupEquals(e.offers)
	e.quotas = quotasOf(market, e.offers)
	return e
}

// Offers returns the pools in the market's order.
func (e *Expander) Offers() []*Offer { return e.offers }

// Mark is a point to which an expander and its simulation can return.
type Mark struct {
	sim    fit.Mark
	bought int
}

// Mark returns the present point.
func (e *Expander) Mark() Mark { return Mark{e.sim.Mark(), len(e.bought)} }

// Rollback takes back every placement and purchase since the mark.
func (e *Expander) Rollback(to Mark) {
	e.sim.Rollback(to.sim)
	for _, purchase := range e.bought[to.bought:] {
		e.account(purchase.Offer, -1)
	}
	e.bought = e.bought[:to.bought]
}

// Buy adds one node of an offer.
func (e *Expander) Buy(offer *Offer) Purchase {
	e.account(offer, 1)
	purchase := Purchase{offer, e.sim.Add(offer.mold)}
	e.bought = append(e.bought, purchase)
	return purchase
}

func (e *Expander) account(offer *Offer, nodes int) {
	offer.Size += nodes
	offer.Room -= nodes
	for i := range e.quotas {
		e.quotas[i].used += float64(nodes) * e.quotas[i].perNode[offer.index]
	}
}

// Place finds a place for as many of the pods as it can, at the least total
// score. Where a limit leaves no room for all, higher priorities come first.
func (e *Expander) Place(requests []Request, terms Terms) Outcome {
	start := e.Mark()
	wants := wantsOf(requests)
	e.satisfy(wants, terms)
	if e.limitedAcrossPriorities(wants, terms) {
		e.Rollback(start)
		wants = wantsOf(requests)
		for _, band := range priorityBands(wants) {
			e.satisfy(band, terms)
		}
	}
	outcome := outcomeOf(wants)
	outcome.Bought = slices.Clone(e.bought[start.bought:])
	return outcome
}

func outcomeOf(wants []*want) Outcome {
	seats := 0
	for _, w := range wants {
		seats += len(w.seats)
	}
	outcome := Outcome{Placed: slices.Grow([]Placement(nil), seats)}
	for _, w := range wants {
		outcome.Placed = w.appendPlacements(outcome.Placed)
		if w.left > 0 {
			outcome.Left = append(outcome.Left, Request{w.Demand, w.Pods[len(w.Pods)-w.left:]})
		}
	}
	outcome.Placed = byHost(outcome.Placed)
	return outcome
}

// satisfy goes round until nothing changes: each round can use up a tier, make
// a preference impossible, or place the pods that others wait for.
func (e *Expander) satisfy(wants []*want, terms Terms) {
	for progress := true; progress; {
		wants = slices.DeleteFunc(slices.Clone(wants), func(w *want) bool { return w.left == 0 })
		var clinging, loose []*want
		for _, w := range wants {
			if !terms.Firm && e.options.Preferences == Respect && w.Demand.Prefers() {
				w.Demand = w.Demand.Relaxed().Insist(func(d fit.Demand) bool { return e.possible(d, terms) })
			}
			if w.Demand.Clings() {
				clinging = append(clinging, w)
			} else {
				loose = append(loose, w)
			}
		}
		before := podsLeft(wants)
		e.placeTogether(clinging, terms)
		e.mix(loose, terms)
		after := podsLeft(wants)
		progress = 0 < after && after < before
	}
}

// possible reports whether one more such pod has a place.
func (e *Expander) possible(d fit.Demand, terms Terms) bool {
	defer e.sim.Rollback(e.sim.Mark())
	offers := e.onSale(d, terms)
	e.anticipate(d, offers)
	if slices.ContainsFunc(offers, func(i int) bool { return d.CheckDomains(e.offers[i].mold) == fit.Fits }) {
		return true
	}
	_, found := e.sim.Next(d, terms.From)
	return found
}

// anticipate lets the zones of pools that could grow count as spread domains
// while they have no node, as the author of a spread constraint means them to.
func (e *Expander) anticipate(d fit.Demand, offers []int) {
	for _, i := range offers {
		e.sim.Anticipate(d, e.offers[i].mold)
	}
}

// limitedAcrossPriorities reports whether a pod was left out that some pool
// could hold, while one of lower priority got a place.
func (e *Expander) limitedAcrossPriorities(wants []*want, terms Terms) bool {
	if terms.Buy == nil || terms.Firm {
		return false
	}
	for i, w := range wants {
		if w.left > 0 && e.couldHold(w.Demand.Relaxed()) {
			return slices.ContainsFunc(wants[i:], func(lower *want) bool {
				return lower.priority() < w.priority() && lower.left < len(lower.Pods)
			})
		}
	}
	return false
}
