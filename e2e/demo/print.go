package main

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// progressTable prints a row when the cluster has changed, at most one every two seconds.
type progressTable struct {
	row   string
	shown time.Duration
}

func (p *progressTable) show(elapsed time.Duration, r reading) {
	row := fmt.Sprintf("%9d %8d %9d %7d %9.3f", r.pending, r.placed, r.booting, len(r.nodes), r.hourly())
	switch {
	case p.row == "":
		fmt.Println("   TIME   PENDING   PLACED   BOOTING   NODES     USD/H")
	case row == p.row || elapsed-p.shown < 2*time.Second:
		return
	}
	p.row, p.shown = row, elapsed
	fmt.Printf("%5.0f s %s\n", elapsed.Seconds(), row)
}

func (d *demo) printBill(r reading) {
	if d.progress {
		printPools(r)
	}
	estimated := ""
	if slices.ContainsFunc(r.nodes, func(n billedNode) bool { return n.price.Estimate }) {
		estimated = ", some prices estimated"
	}
	fmt.Printf("Bill: %.3f USD/h for %d nodes%s.\n", r.hourly(), len(r.nodes), estimated)
}

func printPools(r reading) {
	pools := map[string][]billedNode{}
	for _, node := range r.nodes {
		pools[node.pool] = append(pools[node.pool], node)
	}
	fmt.Printf("\n%-28s %-14s %-6s %5s %9s\n", "POOL", "TYPE", "ARCH", "NODES", "USD/H")
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		nodes := pools[name]
		fmt.Printf("%-28s %-14s %-6s %5d %9.3f\n", name, nodes[0].instanceType, nodes[0].arch, len(nodes), reading{nodes: nodes}.hourly())
	}
	fmt.Println()
}
