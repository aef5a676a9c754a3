// Package expanderclient calls a gRPC expander in tests, as the stock autoscaler
// does. It shares no code with the server.
package expanderclient

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

// Format is a version of the protocol.
type Format struct{ pods, nodes []protowire.Number }

// The formats in use.
var (
	Messages = Format{[]protowire.Number{4}, []protowire.Number{2}}
	Bytes    = Format{[]protowire.Number{5}, []protowire.Number{3}}
	Both     = Format{[]protowire.Number{4, 5}, []protowire.Number{2, 3}}
)

// Option is an offer to add nodes to a group. Template may be nil.
type Option struct {
	Group    string
	Nodes    int
	Pods     []*corev1.Pod
	Template *corev1.Node
}

// Field appends a length-delimited field.
func Field(out []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, number, protowire.BytesType), content)
}

// Encode returns a BestOptionsRequest.
func (f Format) Encode(t testing.TB, options ...Option) (request []byte) {
	marshal := func(object interface{ Marshal() ([]byte, error) }) []byte {
		data, err := object.Marshal()
		must(t, err)
		return data
	}
	for _, o := range options {
		option := Field(nil, 1, []byte(o.Group))
		option = protowire.AppendVarint(protowire.AppendTag(option, 2, protowire.VarintType), uint64(o.Nodes))
		option = Field(option, 3, []byte("debug text"))
		for _, number := range f.pods {
			for _, pod := range o.Pods {
				option = Field(option, number, marshal(pod))
			}
		}
		request = Field(request, 1, option)
	}
	for _, number := range f.nodes {
		for _, o := range options {
			if o.Template != nil {
				request = Field(request, number, Field(Field(nil, 1, []byte(o.Group)), 2, marshal(o.Template)))
			}
		}
	}
	return request
}

// WriteCertificate puts a new tls.crt and tls.key for loopback in a folder.
func WriteCertificate(t testing.TB, dir string) {
	crt, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "tls.crt"), crt, 0o600))
}

// Call sends a request on a new connection that trusts only the folder's
// certificate, and returns the groups of the reply.
func Call(ctx context.Context, address, certDir string, request []byte) (groups []string, _ error) {
	trust, err := credentials.NewClientTLSFromFile(filepath.Join(certDir, "tls.crt"), "")
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(trust), grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	var reply []byte
	if err := conn.Invoke(ctx, "/grpcplugin.Expander/BestOptions", request, &reply, grpc.ForceCodecV2(raw{})); err != nil {
		return nil, err
	}
	const firstField = 1<<3 | byte(protowire.BytesType)
	for len(reply) > 0 {
		option, n := protowire.ConsumeBytes(reply[1:])
		if reply[0] != firstField || len(option) == 0 || option[0] != firstField {
			return nil, errors.New("the reply is no list of options")
		}
		group, _ := protowire.ConsumeString(option[1:])
		groups, reply = append(groups, group), reply[1+n:]
	}
	return groups, nil
}

// raw passes on messages that are already encoded.
type raw struct{}

func (raw) Name() string { return "proto" }

func (raw) Marshal(message any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(message.([]byte))}, nil
}

func (raw) Unmarshal(data mem.BufferSlice, message any) error {
	*message.(*[]byte) = data.Materialize()
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
