package fit

import (
	"slices"

	"github.com/archscaler/archscaler/cluster"
)

// attachment is a disk that takes one of a resource on each host where any pod uses it.
type attachment struct {
	users     *counter
	dimension int
}

// disks compiles the rules on volumes that several pods name. A conflict works
// like anti-affinity among the disk's users.
func (c compiler) disks(all []rules) {
	contested := map[string]bool{}
	for i := range all {
		for _, disk := range all[i].class.Volumes.Disks {
			contested[disk.ID] = contested[disk.ID] || disk.Access == cluster.AloneOnNode
		}
	}
	for i := range all {
		for _, disk := range all[i].class.Volumes.Disks {
			c.disk(&all[i], disk, contested[disk.ID])
		}
	}
}

func (c compiler) disk(r *rules, disk cluster.Disk, contested bool) {
	count := func(role counterRole, key topologyKey) *counter {
		found, _ := c.counter(counterKey{role: role, selector: disk.ID, key: key})
		found.ofDisk = true
		return found
	}
	users := count(mounting, hostKey)
	r.feeds = append(r.feeds, users)
	if disk.Attachment != "" {
		r.attachments = append(r.attachments, attachment{users, slices.Index(c.dims, disk.Attachment)})
	}
	switch {
	case disk.Access == cluster.AloneInCluster:
		everywhere := count(mounting, c.topology.key(wholeCluster))
		r.feeds = append(r.feeds, everywhere)
		r.addCheck(check{verdict: VolumeConflict, counter: everywhere})
	case disk.Access == cluster.AloneOnNode:
		r.feeds = append(r.feeds, count(mountingAlone, hostKey))
		r.addCheck(check{verdict: VolumeConflict, counter: users})
	case contested:
		r.addCheck(check{verdict: VolumeConflict, counter: count(mountingAlone, hostKey)})
	}
}

// lacks reports whether one more pod needs more than is free on a node, with
// the disks that have no users there yet.
func (r *rules) lacks(free []int64, inUse func(users *counter) bool) bool {
	for i, a := range r.attachments {
		if inUse(a.users) {
			continue
		}
		need := r.need[a.dimension]
		for _, b := range r.attachments[:i+1] {
			if b.dimension == a.dimension && !inUse(b.users) {
				need++
			}
		}
		if need > free[a.dimension] {
			return true
		}
	}
	return Lacking(free, r.need) >= 0
}

// attach takes the room of a disk for its first users on a host, and gives it
// back after its last. It must come before the n pods are counted.
func (s *Sim) attach(r *rules, h Host, n int32) {
	for _, a := range r.attachments {
		users := a.users.counts.at(domain(h))
		s.Free(h)[a.dimension] += int64(min(users, 1) - min(users+n, 1))
	}
}
