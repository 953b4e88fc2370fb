package protobuf

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/weakstream/weakstream/internal/codec/jsonform"
)

// A form is the JSON representation of a message type.
type form uint8

const (
	objectForm    form = iota
	wrapperForm        // the value of the only field
	variantForm        // the value of the field that is set
	canonicalForm      // the string that protojson writes
	timestampForm
	decimalForm
	anyForm
)

// selectForm compares paths, not names, since only a built-in file is known to have the expected fields.
func selectForm(message protoreflect.MessageDescriptor) form {
	switch message.ParentFile().Path() {
	case "google/protobuf/wrappers.proto":
		return wrapperForm
	case "google/protobuf/struct.proto":
		if message.Name() == "Value" {
			return variantForm
		}
		return wrapperForm
	case "google/protobuf/duration.proto", "google/protobuf/field_mask.proto":
		return canonicalForm
	case "google/protobuf/timestamp.proto":
		return timestampForm
	case "google/protobuf/any.proto":
		return anyForm
	case "confluent/type/decimal.proto":
		return decimalForm
	}
	return objectForm
}

func (w *jsonWriter) writeForm(t *messageType, message protoreflect.Message) error {
	getField := func(index int) protoreflect.Value { return message.Get(t.fields[index].descriptor) }
	switch t.form {
	case wrapperForm:
		return w.writeField(&t.fields[0], getField(0))
	case variantForm:
		index := 0 // null_value
		if selected := message.WhichOneof(t.descriptor.Oneofs().Get(0)); selected != nil {
			index = selected.Index()
		}
		return w.writeField(&t.fields[index], getField(index))
	case canonicalForm:
		text, err := protojson.Marshal(message.Interface())
		if err != nil { // the library's message contains the value
			return fmt.Errorf("a %s is invalid", t.descriptor.FullName())
		}
		w.buffer = append(w.buffer, text...)
		return nil
	case timestampForm:
		return w.writeTimestamp(&timestamppb.Timestamp{Seconds: getField(0).Int(), Nanos: int32(getField(1).Int())})
	case decimalForm:
		number, err := jsonform.FormatDecimal(getField(0).Bytes(), int(getField(2).Int()))
		w.buffer = append(w.buffer, number...)
		return err
	case anyForm:
		return w.writeAny(t.types, getField(0).String(), getField(1).Bytes())
	}
	w.buffer = append(w.buffer, '{')
	err := w.writeFields(t, message)
	w.buffer = append(w.buffer, '}')
	return err
}

func (w *jsonWriter) writeTimestamp(timestamp *timestamppb.Timestamp) error {
	if !timestamp.IsValid() {
		return errors.New("a google.protobuf.Timestamp is outside the years 1 to 9999, or has invalid nanos")
	}
	w.buffer = append(timestamp.AsTime().AppendFormat(append(w.buffer, '"'), time.RFC3339Nano), '"')
	return nil
}

// writeAny writes "@type", and the message's fields. A well-known type, or the bytes of a type outside the schema, are under "value".
func (w *jsonWriter) writeAny(types typeSet, typeURL string, data []byte) (err error) {
	if w.buffer, err = jsonform.AppendString(append(w.buffer, `{"@type":`...), typeURL); err != nil {
		return err
	}
	t := types[protoreflect.FullName(typeURL[strings.LastIndexByte(typeURL, '/')+1:])]
	if t == nil {
		w.buffer, err = jsonform.AppendBytes(append(w.buffer, `,"value":`...), data)
		w.buffer = append(w.buffer, '}')
		return err
	}
	message, err := t.unmarshalMessage(data)
	if err != nil {
		return err
	}
	if t.form == objectForm {
		err = cmp.Or(t.checkWireTypes(message), w.writeFields(t, message))
	} else {
		w.buffer = append(w.buffer, `,"value":`...)
		err = w.writeMessage(t, message)
	}
	w.buffer = append(w.buffer, '}')
	return err
}
