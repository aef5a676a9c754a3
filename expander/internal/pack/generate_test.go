package pack

import "math/rand/v2"

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// tiny draws a problem small enough for brute force, with every kind of rule.
// Max and the limits bind only if scarce is set.
func tiny(seed uint64, scarce bool) Problem {
	r := rand.New(rand.NewPCG(seed, 1))
	var p Problem
	dims := 1 + r.IntN(5)
	vector := func(least, most int64) []int64 {
		v := make([]int64, dims)
		for d := range v {
			v[d] = least + r.Int64N(most-least+1)
		}
		return v
	}
	for b := range 1 + r.IntN(4) {
		bin := Bin{Room: vector(4, 16), Cost: float64(r.IntN(12)) / 4, Max: 100}
		if b > 0 && r.IntN(5) == 0 {
			bin = p.Bins[b-1]
		}
		if scarce {
			bin.Max = pick(r, 0, 1, 1, 2, 3, 100)
		}
		p.Bins = append(p.Bins, bin)
	}
	for left := 1 + r.IntN(8); left > 0; {
		it := Item{Need: vector(0, 7), Count: r.IntN(min(left, 3) + 1), PerBin: pick(r, 0, 0, 0, 1, 2)}
		for b := range p.Bins {
			if r.IntN(5) > 0 {
				it.Bins = append(it.Bins, b)
			}
		}
		for other := range p.Items {
			switch r.IntN(10) {
			case 0:
				it.Conflicts = append(it.Conflicts, other)
				p.Items[other].Conflicts = append(p.Items[other].Conflicts, len(p.Items))
			case 1:
				it.Need, it.Bins = p.Items[other].Need, p.Items[other].Bins
			}
		}
		p.Items = append(p.Items, it)
		left -= it.Count
	}
	for scarce && r.IntN(5) < 2 {
		l := Limit{Total: float64(r.IntN(9))}
		for range p.Bins {
			l.PerBin = append(l.PerBin, float64(r.IntN(4)))
		}
		p.Limits = append(p.Limits, l)
	}
	return p
}

// cluster describes a generated problem that looks like pods and machines.
type cluster struct {
	classes, replicas int // replicas multiplies each class's count; 0 makes it 1
	types, zones      int
	large             bool // batch jobs, a few to a machine, some with GPUs
	unique            bool // no two classes have the same requests
}

type machine struct {
	arm, gpu bool
	zone     int
}

func (c cluster) generate(seed uint64) Problem {
	r := rand.New(rand.NewPCG(seed, 2))
	var p Problem
	var machines []machine
	markup := 0.0
	for t := range c.types {
		if t%9 == 0 {
			markup = 1 + 0.15*r.Float64()
		}
		cpu, perCPU := int64(4)<<(t%3+t/18%3), int64(2)<<(t/3%3)
		m, gpus := machine{arm: t/9%2 == 1}, int64(0)
		if c.large {
			cpu = 16 << (t % 3)
			if m.gpu = t >= 18; m.gpu {
				gpus = 1 << (t%3 + r.IntN(2))
			}
		}
		cost := markup*float64(cpu)*(0.034+0.0035*float64(perCPU)) + 0.4*float64(gpus)
		if m.arm {
			cost *= 0.82
		}
		for m.zone = range c.zones {
			machines = append(machines, m)
			p.Bins = append(p.Bins, Bin{Room: []int64{cpu*1000 - 710, (cpu*perCPU*1024*95/100 - 2374) << 20, 248, 0, gpus}, Cost: cost, Max: 1 << 20})
		}
	}
	lists := map[[3]int][]int{}
	for range c.classes {
		it, arches := c.workload(r), pick(r, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 1, 1, 1, 1, 1, 1, 1, 2)
		zones := []int{-1}
		if c.zones > 1 && it.PerBin == 0 && r.IntN(2) == 0 {
			zones = r.Perm(c.zones)
		}
		for at, zone := range zones {
			share, key := it, [3]int{arches, zone, int(min(it.Need[4], 1))}
			share.Count = (it.Count + len(zones) - 1 - at) / len(zones)
			if lists[key] == nil {
				lists[key] = suiting(machines, arches, zone, it.Need[4] > 0)
			}
			share.Bins = lists[key]
			p.Items = append(p.Items, share)
		}
	}
	return p
}

func (c cluster) workload(r *rand.Rand) Item {
	cpu, gpus := pick[int64](r, 100, 100, 250, 250, 500, 500, 750, 1000, 1000, 1500, 2000, 4000), int64(0)
	memory := cpu * pick[int64](r, 512, 1024, 2048, 4096, 4096, 8192, 12288) / 1000
	if c.large {
		cpu = 3000 + 100*r.Int64N(pick[int64](r, 100, 150, 290))
		memory = cpu * (1000 + r.Int64N(4000)) / 1000
		if c.types > 18 {
			gpus = pick[int64](r, 0, 1, 1, 1, 1, 2)
		}
	}
	if c.unique {
		cpu, memory = cpu+r.Int64N(cpu/2), memory+r.Int64N(memory/4)
	}
	it := Item{Need: []int64{cpu, memory << 20, 1, 0, gpus}, Count: max(1, c.replicas*pick(r, 1, 2, 3, 3, 4, 6, 8, 12, 20, 30))}
	if c.zones > 1 && it.Count <= 5 && r.IntN(2) == 0 {
		it.PerBin = 1
	}
	return it
}

// suiting lists the machines for a pod. Bit 0 of arches is amd64, bit 1 arm64.
func suiting(machines []machine, arches, zone int, gpu bool) []int {
	var bins []int
	for b, m := range machines {
		if (m.arm && arches&2 != 0 || !m.arm && arches&1 != 0) && (zone < 0 || zone == m.zone) && m.gpu == gpu {
			bins = append(bins, b)
		}
	}
	return bins
}
