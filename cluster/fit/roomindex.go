package fit

// roomIndex is a segment tree over the hosts' free CPU and memory. It skips
// runs of full hosts, so that a search in a busy cluster does not visit them all.
type roomIndex struct {
	// tree[1] is the root, and the second half holds the leaves.
	tree []room
}

type room struct{ cpu, memory int64 }

var noRoom = room{-1, -1}

func (r room) covers(need room) bool { return r.cpu >= need.cpu && r.memory >= need.memory }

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
	return room{max(left.cpu, right.cpu), max(left.memory, right.memory)}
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

// first returns the first host, from this one on, that has the room.
func (x *roomIndex) first(from Host, need room) (Host, bool) {
	leaves := x.leaves()
	if int(from) >= leaves {
		return 0, false
	}
	for i := leaves + int(from); ; {
		switch covers := x.tree[i].covers(need); {
		case covers && i >= leaves:
			return Host(i - leaves), true
		case covers:
			i *= 2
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
