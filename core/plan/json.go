package plan

import "encoding/json"

// MarshalJSON writes a list even when there are no pods.
func (pods Pods) MarshalJSON() ([]byte, error) {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = pod.String()
	}
	return json.Marshal(names)
}

// MarshalJSON writes the pod by its name.
func (u Unplaced) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Pod    string `json:"pod"`
		Reason string `json:"reason"`
	}{u.Pod.String(), u.Reason})
}
