package plan

// Input says what the files or the cluster held. Whoever read them fills it in.
type Input struct {
	// Read counts the distinct objects of each kind that planning uses, and
	// PassedOver the objects of all other kinds.
	Read       map[string]int `json:"read"`
	PassedOver map[string]int `json:"passedOver"`
	// Duplicates counts the objects that gave way to another of the same name.
	Duplicates int `json:"duplicates"`
	// FilesPassedOver counts the files in folders and archives that are no manifests.
	FilesPassedOver int `json:"filesPassedOver"`
	// PodsAdded counts the pending pods that stand for workloads' replicas, and
	// PodsRemoved the pods that a changed workload would lose.
	PodsAdded   int     `json:"podsAdded"`
	PodsRemoved int     `json:"podsRemoved"`
	Pending     Backlog `json:"pending"`
}

// Backlog sums up the pending pods and their requests.
type Backlog struct {
	Pods     int   `json:"pods"`
	MilliCPU int64 `json:"milliCPU"`
	// Memory is in bytes.
	Memory int64 `json:"memory"`
}
