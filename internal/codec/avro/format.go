// Package avro converts registry-framed Avro values to JSON objects, or to a text if the value is a string.
package avro

import (
	"context"
	"errors"
	"maps"

	"github.com/weakstream/weakstream/internal/codec/jsonform"
	"github.com/weakstream/weakstream/internal/codec/registry"
	"github.com/weakstream/weakstream/stages"
)

// RegistryFormat decodes payloads in Avro's binary encoding.
var RegistryFormat = registry.Format{Name: "Avro", SchemaType: "AVRO", CompileSchema: compileSchema}

func compileSchema(source *registry.Schema) (registry.PayloadDecoder, error) {
	parser := schemaParser{documents: map[*registry.Schema]*schemaDocument{}}
	document, err := parser.parseSchema(source)
	if err != nil {
		return nil, err
	}
	schema, err := newWriterSchema(document)
	if err != nil {
		return nil, err
	}
	return schema.decodePayload, nil
}

// A schemaParser parses each schema of one reference graph once.
type schemaParser struct {
	documents map[*registry.Schema]*schemaDocument
	rewriter  schemaRewriter
}

// parseSchema parses source after the schemas that it references.
func (p *schemaParser) parseSchema(source *registry.Schema) (document *schemaDocument, err error) {
	if p.documents[source] != nil {
		return p.documents[source], nil
	}
	importedTypes := map[string]*namedType{}
	for _, reference := range source.References {
		imported, err := p.parseSchema(reference.Schema)
		if err != nil {
			return nil, err
		}
		maps.Copy(importedTypes, imported.types)
	}
	p.documents[source], err = p.rewriter.parseDocument(source.Text, importedTypes)
	return p.documents[source], err
}

func (s *writerSchema) decodePayload(ctx context.Context, payload registry.Payload) (stages.Content, error) {
	value, err := s.decodeValue(payload.Data)
	if err != nil {
		return stages.Content{}, err
	}
	switch typed := value.(type) {
	case string:
		return stages.Content{Text: typed}, nil
	case []byte:
		return stages.Content{Text: string(typed)}, nil // the decode stage rejects invalid UTF-8
	case record, map[string]any:
		return jsonform.BuildContent(ctx, func(dst []byte) ([]byte, error) { return appendValue(dst, value) })
	}
	return stages.Content{}, errors.New("expected a record, a map or a UTF-8 text")
}
