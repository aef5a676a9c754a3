package grpcserver

import (
	"testing"

	"google.golang.org/grpc/mem"

	client "github.com/archscaler/archscaler/internal/expanderclient"
)

// Any bytes are refused, or answered with at least one option: an empty reply would forbid the scale-up.
func FuzzRequest(f *testing.F) {
	options := append(offer(pods(2, portable), "amd", "arm"), templated("odd", map[string]string{"kubernetes.io/arch": "arm64"}))
	for _, format := range []client.Format{client.Messages, client.Bytes, client.Both} {
		f.Add(format.Encode(f, options...), uint16(7))
	}
	terms := defaultTerms()
	f.Fuzz(func(t *testing.T, data []byte, split uint16) {
		at := int(split) % (len(data) + 1)
		var r request
		if err := (codec{}).Unmarshal(mem.BufferSlice{mem.SliceBuffer(data[:at]), mem.SliceBuffer(data[at:])}, &r); err != nil {
			return
		}
		best, err := choose(&r, terms)
		if err != nil {
			return
		}
		if len(best) == 0 && len(r.options) > 0 {
			t.Fatalf("none of %d options was chosen", len(r.options))
		}
		// A reply has the form of a request.
		encoded, err := codec{}.Marshal(reply(best))
		var echoed request
		if err != nil || (codec{}).Unmarshal(encoded, &echoed) != nil || len(echoed.options) != len(best) {
			t.Errorf("the reply does not hold its %d options: %v", len(best), err)
		}
	})
}
