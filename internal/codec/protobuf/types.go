package protobuf

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// A typeSet has all messages of one schema. It is immutable once compiled.
type typeSet map[protoreflect.FullName]*messageType

// A messageType caches the properties of a descriptor that each conversion reads.
type messageType struct {
	descriptor protoreflect.MessageDescriptor
	fields     []field
	form       form
	types      typeSet
}

type field struct {
	descriptor protoreflect.FieldDescriptor
	key        string // the quoted name and a colon
	// kind and message describe a single value: the field's own, an element of a list, or a value of a map.
	kind    protoreflect.Kind
	message *messageType
	enum    protoreflect.EnumDescriptor

	isList, isMap, isRequired bool
	// isOmittedIfUnset is set if the field has presence and no declared default.
	isOmittedIfUnset bool
}

func compileTypes(files *fileSet) typeSet {
	types := typeSet{}
	for file := range files.linked.RangeFiles {
		types.addMessages(file.Messages())
	}
	for _, message := range types {
		for i := range message.descriptor.Fields().Len() {
			message.fields = append(message.fields, types.compileField(message.descriptor.Fields().Get(i)))
		}
	}
	return types
}

func (s typeSet) addMessages(messages protoreflect.MessageDescriptors) {
	for i := range messages.Len() {
		descriptor := messages.Get(i)
		s[descriptor.FullName()] = &messageType{descriptor: descriptor, form: selectForm(descriptor), types: s}
		s.addMessages(descriptor.Messages())
	}
}

func (s typeSet) compileField(descriptor protoreflect.FieldDescriptor) field {
	value := descriptor
	if descriptor.IsMap() {
		value = descriptor.MapValue()
	}
	compiled := field{
		descriptor: descriptor, key: `"` + string(descriptor.Name()) + `":`, kind: value.Kind(), enum: value.Enum(),
		isList: descriptor.IsList(), isMap: descriptor.IsMap(), isRequired: descriptor.Cardinality() == protoreflect.Required,
		isOmittedIfUnset: descriptor.HasPresence() && (!descriptor.HasDefault() || descriptor.ContainingOneof() != nil),
	}
	if value.Message() != nil {
		compiled.message = s[value.Message().FullName()]
	}
	return compiled
}

// listUserMessageNames returns the sorted names of the messages, without map entries and Google's types.
func (s typeSet) listUserMessageNames() (names []string) {
	for name, message := range s {
		if !message.descriptor.IsMapEntry() && !strings.HasPrefix(string(name), "google.") {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return names
}
