package cluster

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/arch"
)

// maxImageWarnings keeps a registry that is down from drowning the others.
const maxImageWarnings = 5

// Judge tells what pods run on whose selectors do not say. It is called with
// the store locked, so it must not block.
type Judge func(arch.Query) arch.Verdict

// JudgeBy makes judge decide architectures, in place of the annotation alone.
// Call it again whenever its verdicts may have changed. It reports whether
// that changes the next snapshot.
func (s *Store) JudgeBy(judge Judge) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed = s.pods.images.judgeBy(judge)
	s.stale = s.stale || changed
	return changed
}

// Queries lists what the judge has been asked about the present pods.
func (s *Store) Queries() []arch.Query {
	s.mu.Lock()
	defer s.mu.Unlock()
	var queries []arch.Query
	for _, set := range s.pods.images.sets {
		if set.judged {
			queries = append(queries, set.query)
		}
	}
	return queries
}

// Query returns what bears on the pod's architectures, apart from its selectors.
func (p *Pod) Query() arch.Query {
	if p.images == nil {
		return arch.Query{Namespace: p.Namespace}
	}
	return p.images.query
}

// imageSet is shared by the pods with equal images and credentials. Snapshots
// read only its query, which never changes.
type imageSet struct {
	query arch.Query
	key   string
	pods  int

	verdict arch.Verdict
	// judged is set once some pod has needed the verdict, and changed while
	// pods are classed by an earlier one.
	judged, changed bool
}

type imageStore struct {
	sets    map[string]*imageSet
	judge   Judge
	changed []*imageSet
	// problems counts the sets that have each.
	problems map[string]int
	scratch  fingerprint
}

func newImageStore() imageStore {
	byAnnotation := func(q arch.Query) arch.Verdict {
		return q.Decide(func(string) arch.Verdict { return arch.Verdict{} })
	}
	return imageStore{sets: map[string]*imageSet{}, problems: map[string]int{}, judge: byAnnotation}
}

// query writes everything that arch.QueryOf reads.
func (f *fingerprint) query(pod *corev1.Pod) {
	spec := &pod.Spec
	f.text(pod.Namespace, spec.ServiceAccountName, pod.Annotations[arch.Annotation])
	f.flag(arch.OnWindows(spec))
	f.number(int64(len(spec.ImagePullSecrets)))
	for _, secret := range spec.ImagePullSecrets {
		f.text(secret.Name)
	}
	for i := range spec.InitContainers {
		f.text(spec.InitContainers[i].Image)
	}
	for i := range spec.Containers {
		f.text(spec.Containers[i].Image)
	}
}

func (s *imageStore) intern(pod *corev1.Pod) *imageSet {
	s.scratch = s.scratch[:0]
	s.scratch.query(pod)
	images := s.sets[string(s.scratch)]
	if images == nil {
		images = &imageSet{query: arch.QueryOf(pod), key: string(s.scratch)}
		s.sets[images.key] = images
	}
	return images
}

func (s *imageStore) release(images *imageSet) {
	if images.pods--; images.pods == 0 {
		delete(s.sets, images.key)
		s.countProblem(images.verdict.Problem, -1)
	}
}

func (s *imageStore) verdictOf(images *imageSet) arch.Verdict {
	if !images.judged {
		images.judged = true
		s.record(images, s.judge(images.query))
	}
	return images.verdict
}

func (s *imageStore) judgeBy(judge Judge) (changed bool) {
	s.judge = judge
	for _, images := range s.sets {
		if !images.judged {
			continue
		}
		if verdict := judge(images.query); verdict != images.verdict {
			s.record(images, verdict)
			if !images.changed {
				images.changed, s.changed = true, append(s.changed, images)
			}
			changed = true
		}
	}
	return changed
}

// settle notes that every pod has the class of its latest verdict.
func (s *imageStore) settle() {
	for _, images := range s.changed {
		images.changed = false
	}
	s.changed = nil
}

func (s *imageStore) record(images *imageSet, verdict arch.Verdict) {
	s.countProblem(images.verdict.Problem, -1)
	s.countProblem(verdict.Problem, 1)
	images.verdict = verdict
}

func (s *imageStore) countProblem(problem string, delta int) {
	if problem != "" {
		count := s.problems[problem] + delta
		set(s.problems, problem, count, count > 0)
	}
}

func (s *imageStore) warnings() []string {
	list := slices.Sorted(maps.Keys(s.problems))
	if more := len(list) - maxImageWarnings; more > 1 {
		list = append(list[:maxImageWarnings], fmt.Sprintf("%d more problems with images: archscaler arch lists them", more))
	}
	return list
}
