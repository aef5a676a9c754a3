package grpcserver

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// Fields of the autoscaler's expander.proto. Up to 1.33 it embeds pods and nodes
// as messages, and later as bytes, under other numbers. The content is the same.
const (
	fieldOptions   = 1
	fieldNodes     = 2
	fieldNodeBytes = 3

	optionID       = 1
	optionCount    = 2
	optionDebug    = 3
	optionPods     = 4
	optionPodBytes = 5

	entryKey   = 1
	entryValue = 2
)

var errMalformed = errors.New("malformed protobuf")

// request is a BestOptionsRequest.
type request struct {
	options []option
	// nodes has each group's template, still encoded.
	nodes map[string][]byte
	pods  podKinds
}

// option is an offer to add some nodes to one group, for some pods.
type option struct {
	id, debug string
	nodes     int32
	// pods counts the pods of each kind, by its index.
	pods []int
}

// reply is a BestOptionsResponse. It leaves out the pods, which the autoscaler
// does not read back, and which could exceed its limit on replies.
type reply []option

type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(message any) (mem.BufferSlice, error) {
	var out []byte
	for _, o := range message.(reply) {
		encoded := appendField(nil, optionID, []byte(o.id))
		encoded = protowire.AppendVarint(protowire.AppendTag(encoded, optionCount, protowire.VarintType), uint64(o.nodes))
		out = appendField(out, fieldOptions, appendField(encoded, optionDebug, []byte(o.debug)))
	}
	return mem.BufferSlice{mem.SliceBuffer(out)}, nil
}

// Unmarshal takes one field at a time, so a request of a gigabyte is not held twice.
func (codec) Unmarshal(data mem.BufferSlice, message any) error {
	r, chunks := message.(*request), data.Reader()
	defer func() { _ = chunks.Close() }()
	r.nodes = map[string][]byte{}
	stream := bufio.NewReader(chunks)
	var content []byte
	for {
		head, _ := stream.Peek(2 * binary.MaxVarintLen64) // it is shorter near the end
		if len(head) == 0 {
			return nil
		}
		number, skip, size := fieldHeader(head)
		if skip < 0 || size > uint64(data.Len()) {
			return errMalformed
		}
		content = slices.Grow(content[:0], skip+int(size))[:skip+int(size)]
		if _, err := io.ReadFull(stream, content); err != nil {
			return errMalformed
		}
		if err := r.add(number, content[skip:]); err != nil {
			return err
		}
	}
}

// fieldHeader says where a field's content starts, which is negative for bad
// input, and how long it is. A scalar is all header, and has the number 0.
func fieldHeader(head []byte) (number protowire.Number, skip int, size uint64) {
	number, kind, n := protowire.ConsumeTag(head)
	if n < 0 || kind != protowire.BytesType {
		_, _, skip = protowire.ConsumeField(head)
		return 0, skip, 0
	}
	size, m := protowire.ConsumeVarint(head[n:])
	if m < 0 {
		return 0, m, 0
	}
	return number, n + m, size
}

func (r *request) add(number protowire.Number, content []byte) error {
	switch number {
	case fieldOptions:
		return r.addOption(content)
	case fieldNodes, fieldNodeBytes:
		r.nodes[string(fieldOf(content, entryKey))] = bytes.Clone(fieldOf(content, entryValue))
	}
	return nil
}

func (r *request) addOption(message []byte) error {
	var o option
	var embedded, encoded [][]byte
	f := fields{rest: message}
	for f.next() {
		switch f.number {
		case optionID:
			o.id = string(f.content)
		case optionCount:
			o.nodes = int32(f.varint)
		case optionDebug:
			o.debug = string(f.content)
		case optionPods:
			embedded = append(embedded, f.content)
		case optionPodBytes:
			encoded = append(encoded, f.content)
		}
	}
	if f.malformed {
		return errMalformed
	}
	// Version 1.34 sends both.
	if embedded != nil {
		encoded = embedded
	}
	o.pods = r.pods.count(encoded)
	r.options = append(r.options, o)
	return nil
}

// fields walks over a message without copying it.
type fields struct {
	rest      []byte
	malformed bool

	number  protowire.Number
	content []byte
	varint  uint64
}

func (f *fields) next() bool {
	if len(f.rest) == 0 {
		return false
	}
	number, kind, n := protowire.ConsumeTag(f.rest)
	if n > 0 {
		f.rest, f.number, f.content, f.varint = f.rest[n:], number, nil, 0
		switch kind {
		case protowire.BytesType:
			f.content, n = protowire.ConsumeBytes(f.rest)
		case protowire.VarintType:
			f.varint, n = protowire.ConsumeVarint(f.rest)
		default:
			n = protowire.ConsumeFieldValue(number, kind, f.rest)
		}
	}
	if f.malformed = n < 0; f.malformed {
		return false
	}
	f.rest = f.rest[n:]
	return true
}

// fieldOf returns the content of a message's first field of this number, or nil.
func fieldOf(message []byte, number protowire.Number) []byte {
	for f := (fields{rest: message}); f.next(); {
		if f.number == number {
			return f.content
		}
	}
	return nil
}

func appendField(out []byte, number protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, number, protowire.BytesType), content)
}
