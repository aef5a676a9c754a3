package fit

import "github.com/archscaler/archscaler/arch"

// roomIndex is a segment tree over the free CPU and memory of one architecture's
// hosts. It skips runs of full ones, so that a search in a busy cluster does not
// visit them all.
type roomIndex struct {
	arch arch.Set
	// tree[1] is the root, and the second half holds the leaves.
	tree []room
}

type room struct {
	cpu, memory int64
	// both is the scarcer of the two. It rules out a run in which some hosts have
	// only CPU left and the others only memory.
	both int64
}

var noRoom = room{-1, -1, -1}

func roomOf(v []int64) room {
	const memoryPerMilliCPU = 4 << 20
	cpu, memory := max(v[CPU], 0), max(v[Memory], 0)
	return room{cpu, memory, min(cpu, memory/memoryPerMilliCPU)}
}

func (r room) covers(need room) bool {
	return r.both >= need.both && r.cpu >= need.cpu && r.memory >= need.memory
}

func (s *Sim) roomIndexOf(a arch.Set) *roomIndex {
	for _, x := range s.open {
		if x.arch == a {
			return x
		}
	}
	x := &roomIndex{arch: a}
	x.reserve(cap(s.hosts))
	s.open = append(s.open, x)
	return x
}

func (x *roomIndex) leaves() int { return len(x.tree) / 2 }

func (x *roomIndex) reserve(hosts int) {
	old := x.tree[x.leaves():]
	leaves := 16
	for leaves < hosts {
		leaves *= 2
	}
	x.tree = make([]room, 2*leaves)
	for i := range x.tree {
		x.tree[i] = noRoom
	}
	copy(x.tree[leaves:], old)
	for i := leaves - 1; i > 0; i-- {
		x.tree[i] = x.merged(i)
	}
}

func (x *roomIndex) merged(i int) room {
	left, right := x.tree[2*i], x.tree[2*i+1]
	return room{max(left.cpu, right.cpu), max(left.memory, right.memory), max(left.both, right.both)}
}

func (x *roomIndex) set(h Host, r room) {
	if int(h) >= x.leaves() {
		x.reserve(int(h) + 1)
	}
	for i := x.leaves() + int(h); x.tree[i] != r; r = x.merged(i) {
		x.tree[i] = r
		if i /= 2; i == 0 {
			return
		}
	}
}

// first returns the first host, from one and before another, that has the room and fits.
func (x *roomIndex) first(from, before Host, need room, fits func(Host) bool) (Host, bool) {
	leaves := x.leaves()
	if from >= before || int(from) >= leaves {
		return 0, false
	}
	for i := leaves + int(from); ; {
		switch covers := x.tree[i].covers(need); {
		case covers && i < leaves:
			i *= 2
		case i >= leaves+int(before):
			return 0, false
		case covers && fits(Host(i-leaves)):
			return Host(i - leaves), true
		default:
			for i%2 == 1 {
				i /= 2
			}
			if i == 0 {
				return 0, false
			}
			i++
		}
	}
}
