// Package codec has the table of the formats in which Kafka message values can be encoded.
package codec

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/codec/avro"
	"github.com/weakstream/weakstream/internal/codec/protobuf"
	"github.com/weakstream/weakstream/internal/codec/registry"
	"github.com/weakstream/weakstream/stages"
)

// DefaultName is the codec of a topic for which none is selected.
const DefaultName = "json"

// ProtobufName is the codec that reads Config.Protobuf.
const ProtobufName = "protobuf"

// Config contains the settings of all codecs.
type Config struct {
	// Registry.URL is set if and only if the values are registry-framed.
	Registry registry.Config
	Protobuf protobuf.Config
	Log      zerolog.Logger
}

// A Codec is one encoding of message values. RegistryFormat is nil if they are never registry-framed, and
// NewPlainDecoder if they always are.
type Codec struct {
	Name            string
	RegistryFormat  *registry.Format
	NewPlainDecoder func(Config) (stages.Decoder, error)
}

// jsonSchemaFormat does not validate values against their schema, which is the default of Confluent's Java deserializer.
var jsonSchemaFormat = registry.Format{Name: "JSON", SchemaType: "JSON", CompileSchema: func(*registry.Schema) (registry.PayloadDecoder, error) {
	return func(ctx context.Context, payload registry.Payload) (stages.Content, error) {
		return stages.JSONDecoder{}.DecodeValue(ctx, payload.Data)
	}, nil
}}

var codecs = []Codec{
	{DefaultName, &jsonSchemaFormat, func(Config) (stages.Decoder, error) { return stages.JSONDecoder{}, nil }},
	{"text", nil, func(Config) (stages.Decoder, error) { return stages.TextDecoder{}, nil }},
	{"avro", &avro.RegistryFormat, nil},
	{ProtobufName, &protobuf.RegistryFormat, func(config Config) (stages.Decoder, error) { return protobuf.NewPlainDecoder(config.Protobuf) }},
}

// SupportsRegistry reports whether the values may be registry-framed.
func (c Codec) SupportsRegistry() bool { return c.RegistryFormat != nil }

// RequiresRegistry reports whether the values are always registry-framed.
func (c Codec) RequiresRegistry() bool { return c.NewPlainDecoder == nil }

// NewDecoder validates the configuration, and contacts the registry if the values are registry-framed.
func (c Codec) NewDecoder(ctx context.Context, config Config) (stages.Decoder, error) {
	if c.RequiresRegistry() || c.SupportsRegistry() && config.Registry.URL != "" {
		return registry.NewDecoder(ctx, config.Registry, *c.RegistryFormat, config.Log)
	}
	return c.NewPlainDecoder(config)
}

// ListNames returns the names of the codecs, the default first.
func ListNames() (names []string) {
	for _, codec := range codecs {
		names = append(names, codec.Name)
	}
	return names
}

// FindCodec returns the codec with this name, or the default for an empty name.
func FindCodec(name string) (Codec, error) {
	index := slices.Index(ListNames(), cmp.Or(name, DefaultName))
	if index < 0 {
		return Codec{}, fmt.Errorf("unknown topic format %q; %s", name, spelling.SuggestName(name, ListNames()))
	}
	return codecs[index], nil
}
