// Command peers plans the same scenarios with archscaler and with Karpenter's
// scheduler, and compares their speed and their cost.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/archscaler/archscaler/benchmarks/internal/cputime"
	"github.com/archscaler/archscaler/benchmarks/internal/scenario"
	"github.com/archscaler/archscaler/benchmarks/peers/internal/results"
)

// A side runs until it has taken this long, or this often. The median counts.
const (
	enoughTime = 2 * time.Second
	enoughRuns = 201
)

var onCPU = flag.Bool("cpu", false, "measure CPU time, for a machine that has other work")

func main() {
	dir := flag.String("scenarios", "../../examples", "a `folder` of scenario folders")
	tenfold := flag.String("tenfold", "services", "also run this `scenario` with ten times the replicas")
	jsonFile := flag.String("json", "", "write the results to this `file`")
	chartFile := flag.String("chart", "", "draw the results in this SVG `file`")
	flag.Parse()
	if err := run(context.Background(), *dir, *tenfold, *jsonFile, *chartFile); err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dir, tenfold, jsonFile, chartFile string) error {
	all, err := scenario.ReadAll(ctx, dir)
	if err != nil {
		return err
	}
	var table results.Table
	for _, s := range scenario.WithTenfold(all, tenfold) {
		fmt.Fprintf(os.Stderr, "planning %s\n", s.Name)
		row, err := compare(ctx, s)
		if err != nil {
			return fmt.Errorf("scenario %s: %w", s.Name, err)
		}
		table = append(table, row)
	}
	return errors.Join(table.Print(os.Stdout), save(jsonFile, table.JSON), save(chartFile, table.Chart))
}

func save(path string, render func() ([]byte, error)) error {
	if path == "" {
		return nil
	}
	data, err := render()
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

func compare(ctx context.Context, s scenario.Scenario) (row results.Row, err error) {
	peer, err := newKarpenter(s)
	if err != nil {
		return row, err
	}
	row = results.Row{Scenario: s.Name, Pods: len(s.Pods)}
	if row.Archscaler, err = median(func() (results.Run, error) { return runArchscaler(s), nil }); err != nil {
		return row, err
	}
	row.Karpenter, err = median(func() (results.Run, error) { return peer.run(ctx) })
	return row, err
}

func runArchscaler(s scenario.Scenario) results.Run {
	store := s.Prepare()
	seconds := startClock()
	p := s.Plan(store)
	return results.Run{Seconds: seconds(), HourlyCost: p.HourlyCost.After, Unplaced: len(p.Unschedulable) + len(p.Deferred)}
}

// startClock first collects the garbage of the set-up, and of the other side.
func startClock() (seconds func() float64) {
	runtime.GC()
	start, used := time.Now(), cputime.Used()
	if *onCPU {
		return func() float64 { return (cputime.Used() - used).Seconds() }
	}
	return func() float64 { return time.Since(start).Seconds() }
}

// median returns the median time and the median cost of repeated runs.
func median(once func() (results.Run, error)) (run results.Run, err error) {
	var seconds, costs []float64
	for start := cputime.Used(); cputime.Used()-start < enoughTime && len(seconds) < enoughRuns; {
		if run, err = once(); err != nil {
			return run, err
		}
		seconds, costs = append(seconds, run.Seconds), append(costs, run.HourlyCost)
	}
	slices.Sort(seconds)
	slices.Sort(costs)
	run.Seconds, run.HourlyCost = seconds[(len(seconds)-1)/2], costs[(len(costs)-1)/2]
	return run, nil
}
