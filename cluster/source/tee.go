package source

import "k8s.io/apimachinery/pkg/runtime"

// Tee is a Sink that passes everything on to several.
type Tee []Sink

// Put implements Sink.
func (t Tee) Put(object runtime.Object) {
	for _, sink := range t {
		sink.Put(object)
	}
}

// Delete implements Sink.
func (t Tee) Delete(object runtime.Object) {
	for _, sink := range t {
		sink.Delete(object)
	}
}
