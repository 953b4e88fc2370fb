// Package protobuf converts Protobuf values to JSON objects that have the field names of the .proto file.
//
// RegistryFormat decodes registry-framed values, and NewPlainDecoder the values of one message type without framing.
package protobuf

import (
	"context"
	"encoding/binary"
	"errors"
	"net/url"
	"os"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/codec/registry"
	"github.com/weakstream/weakstream/stages"
)

// RegistryFormat decodes payloads that start with message indexes.
var RegistryFormat = registry.Format{Name: "Protobuf", SchemaType: "PROTOBUF", Query: url.Values{"format": {"serialized"}}, CompileSchema: compileSchema}

// Config selects the message type of plain values.
type Config struct {
	// DescriptorPath is a FileDescriptorSet with its imports.
	DescriptorPath string
	// MessageName includes the package.
	MessageName string
}

var errInvalidIndexes = errors.New("the message indexes after the schema id are truncated, or select no message of the schema")

func compileSchema(schema *registry.Schema) (registry.PayloadDecoder, error) {
	files := newFileSet()
	file, err := files.linkSchema(schema)
	if err != nil {
		return nil, err
	}
	types := compileTypes(files)
	return func(ctx context.Context, payload registry.Payload) (stages.Content, error) {
		indexes := &payload.Data
		if payload.HeaderSuffix != nil {
			indexes = &payload.HeaderSuffix
		}
		descriptor, err := consumeMessageIndexes(indexes, file)
		if err != nil {
			return stages.Content{}, err
		}
		return types[descriptor.FullName()].decodeValue(ctx, payload.Data)
	}, nil
}

// consumeMessageIndexes removes the path of a message in file from data: a count and the indexes, as zigzag varints.
// The count 0 abbreviates the path of the first message.
func consumeMessageIndexes(data *[]byte, file protoreflect.FileDescriptor) (message protoreflect.MessageDescriptor, err error) {
	consumeVarint := func() int64 {
		value, length := binary.Varint(*data)
		if length <= 0 {
			return -1
		}
		*data = (*data)[length:]
		return value
	}
	indexCount, messages := consumeVarint(), file.Messages()
	if indexCount < 0 || messages.Len() == 0 {
		return nil, errInvalidIndexes
	}
	message = messages.Get(0)
	for range indexCount {
		index := consumeVarint()
		if index < 0 || index >= int64(messages.Len()) {
			return nil, errInvalidIndexes
		}
		message = messages.Get(int(index))
		messages = message.Messages()
	}
	return message, nil
}

type plainDecoder struct{ message *messageType }

// NewPlainDecoder reads the descriptor set, and returns the decoder of the message type.
func NewPlainDecoder(config Config) (stages.Decoder, error) {
	data, err := os.ReadFile(config.DescriptorPath)
	if err != nil {
		return nil, hint.Errorf(hint.ProtoDescriptor, "%w", err)
	}
	var descriptorSet descriptorpb.FileDescriptorSet
	if proto.Unmarshal(data, &descriptorSet) != nil || len(descriptorSet.File) == 0 {
		return nil, hint.Errorf(hint.ProtoDescriptor, "%s is not a binary FileDescriptorSet", config.DescriptorPath)
	}
	files := newFileSet()
	if err := files.linkDescriptorSet(&descriptorSet); err != nil {
		return nil, hint.Errorf(hint.ProtoDescriptor, "%s: %w", config.DescriptorPath, err)
	}
	types := compileTypes(files)
	message := types[protoreflect.FullName(config.MessageName)]
	if message == nil {
		return nil, hint.Errorf(hint.ProtoMessage, "%s has no message %q; %s", config.DescriptorPath, config.MessageName,
			spelling.SuggestName(config.MessageName, types.listUserMessageNames()))
	}
	return plainDecoder{message}, nil
}

// DecodeValue implements stages.Decoder.
func (d plainDecoder) DecodeValue(ctx context.Context, value []byte) (stages.Content, error) {
	content, err := d.message.decodeValue(ctx, value)
	if err == nil {
		return content, nil
	}
	fault := stages.NewFault(stages.ReasonUndecodable, "the value is not a valid %s: %v", d.message.descriptor.FullName(), err)
	if len(value) > 0 && value[0] == 0 { // no field has the number 0
		return content, fault.SetHint(hint.RegistryFormat)
	}
	return content, fault.SetHint(hint.ProtoMessage)
}
