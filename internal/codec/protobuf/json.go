package protobuf

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weakstream/weakstream/internal/codec/jsonform"
	"github.com/weakstream/weakstream/stages"
)

// maxMessageDepth is the default of Protobuf's Java and C++ parsers.
const maxMessageDepth = 100

// A jsonWriter converts one value. protojson is unsuitable: it quotes 64-bit integers, which expressions could then
// not compare with numbers, and writes bytes as Base64 strings, which would be labeled as text.
type jsonWriter struct {
	buffer []byte
	// maxBytes bounds buffer, since an empty message has two bytes and its JSON has the defaults of all fields.
	maxBytes, depth int
}

// decodeValue returns a JSON object, or a text for a StringValue.
func (t *messageType) decodeValue(ctx context.Context, data []byte) (stages.Content, error) {
	message, err := t.unmarshalMessage(data)
	if err != nil {
		return stages.Content{}, err
	}
	if t.form == wrapperForm && t.fields[0].kind == protoreflect.StringKind {
		return stages.Content{Text: message.Get(t.fields[0].descriptor).String()}, nil
	}
	return jsonform.BuildContent(ctx, func(dst []byte) ([]byte, error) {
		writer := jsonWriter{buffer: dst, maxBytes: 1<<20 + 16*len(data)}
		err := writer.writeMessage(t, message)
		return writer.buffer, err
	})
}

func (t *messageType) unmarshalMessage(data []byte) (protoreflect.Message, error) {
	message := dynamicpb.NewMessage(t.descriptor)
	// Merge skips the reset of the new message, and writeFields checks the required fields.
	options := proto.UnmarshalOptions{Merge: true, AllowPartial: true, RecursionLimit: maxMessageDepth}
	if options.Unmarshal(data, message) != nil { // the library's message is deliberately unstable
		return nil, fmt.Errorf("the data is truncated or corrupt, has a string that is not UTF-8, or exceeds %d levels of nesting", maxMessageDepth)
	}
	return message, nil
}

func (w *jsonWriter) writeMessage(t *messageType, message protoreflect.Message) error {
	if w.depth >= maxMessageDepth || len(w.buffer) > w.maxBytes {
		return fmt.Errorf("its JSON form exceeds the limit of %d bytes or %d levels of messages", w.maxBytes, maxMessageDepth)
	}
	if err := t.checkWireTypes(message); err != nil {
		return err
	}
	w.depth++
	err := w.writeForm(t, message)
	w.depth--
	return err
}

// checkWireTypes rejects a declared field with another wire type. The library treats it as an unknown field, so a value
// of another message type would be labeled with the field's default.
func (t *messageType) checkWireTypes(message protoreflect.Message) error {
	for unknown := message.GetUnknown(); len(unknown) > 0; {
		number, _, length := protowire.ConsumeField(unknown)
		if declared := t.descriptor.Fields().ByNumber(number); declared != nil {
			return fmt.Errorf("the field %s does not have the wire type of %s", declared.FullName(), declared.Kind())
		}
		unknown = unknown[length:]
	}
	return nil
}

// writeFields writes the members of an open object, in the order of their declaration.
func (w *jsonWriter) writeFields(t *messageType, message protoreflect.Message) error {
	for i := range t.fields {
		field := &t.fields[i]
		if (field.isRequired || field.isOmittedIfUnset) && !message.Has(field.descriptor) {
			if field.isRequired {
				return fmt.Errorf("the required field %s is missing", field.descriptor.FullName())
			}
			continue
		}
		w.buffer = append(jsonform.AppendSeparator(w.buffer), field.key...)
		if err := w.writeField(field, message.Get(field.descriptor)); err != nil {
			return err
		}
	}
	return nil
}

func (w *jsonWriter) writeField(field *field, value protoreflect.Value) error {
	switch {
	case field.isList:
		return w.writeList(field, value.List())
	case field.isMap:
		return w.writeMap(field, value.Map())
	}
	return w.writeValue(field, value)
}

func (w *jsonWriter) writeList(field *field, list protoreflect.List) error {
	w.buffer = append(w.buffer, '[')
	for i := range list.Len() {
		w.buffer = jsonform.AppendSeparator(w.buffer)
		if err := w.writeValue(field, list.Get(i)); err != nil {
			return err
		}
	}
	w.buffer = append(w.buffer, ']')
	return nil
}

// writeMap sorts the keys, so that the output is deterministic.
func (w *jsonWriter) writeMap(field *field, entries protoreflect.Map) (err error) {
	valuesByKey := make(map[string]protoreflect.Value, entries.Len())
	for key, value := range entries.Range {
		valuesByKey[key.String()] = value
	}
	w.buffer = append(w.buffer, '{')
	for _, key := range slices.Sorted(maps.Keys(valuesByKey)) {
		if w.buffer, err = jsonform.AppendKey(w.buffer, key); err != nil {
			return err
		}
		if err := w.writeValue(field, valuesByKey[key]); err != nil {
			return err
		}
	}
	w.buffer = append(w.buffer, '}')
	return nil
}

func (w *jsonWriter) writeValue(field *field, value protoreflect.Value) (err error) {
	switch field.kind {
	case protoreflect.StringKind:
		w.buffer, err = jsonform.AppendString(w.buffer, value.String())
	case protoreflect.BytesKind:
		w.buffer, err = jsonform.AppendBytes(w.buffer, value.Bytes())
	case protoreflect.BoolKind:
		w.buffer = strconv.AppendBool(w.buffer, value.Bool())
	case protoreflect.FloatKind:
		w.buffer = jsonform.AppendFloat(w.buffer, value.Float(), 32)
	case protoreflect.DoubleKind:
		w.buffer = jsonform.AppendFloat(w.buffer, value.Float(), 64)
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		w.buffer = strconv.AppendUint(w.buffer, value.Uint(), 10)
	case protoreflect.EnumKind:
		w.writeEnum(field.enum, value.Enum())
	case protoreflect.MessageKind, protoreflect.GroupKind:
		err = w.writeMessage(field.message, value.Message())
	default:
		w.buffer = strconv.AppendInt(w.buffer, value.Int(), 10)
	}
	return err
}

func (w *jsonWriter) writeEnum(enum protoreflect.EnumDescriptor, number protoreflect.EnumNumber) {
	switch value := enum.Values().ByNumber(number); {
	case enum.FullName() == "google.protobuf.NullValue":
		w.buffer = append(w.buffer, "null"...)
	case value == nil:
		w.buffer = strconv.AppendInt(w.buffer, int64(number), 10)
	default:
		w.buffer = append(append(append(w.buffer, '"'), value.Name()...), '"')
	}
}
