package registry

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"strconv"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/stages"
)

// maxReferenceDepth ends the recursion if schema references form a cycle.
const maxReferenceDepth = 32

// contextPrefix matches the context of a qualified subject, such as ":.sales:" in ":.sales:orders-value".
var contextPrefix = regexp.MustCompile(`^:\.[^:]*:`)

// A Schema is a registered schema with its references, which form an acyclic graph.
type Schema struct {
	Text       string
	References []Reference
}

// A Reference is an imported schema. Name is a type name in Avro, and an import path in Protobuf.
type Reference struct {
	Name   string
	Schema *Schema
}

// A schemaLoader loads one schema with its references.
type schemaLoader struct {
	client  *client
	format  Format
	schemas map[subjectVersion]*Schema
}

type subjectVersion struct {
	subject string
	version int
}

// loadSchema returns a *stages.Fault if the schema is unknown or invalid.
func loadSchema(ctx context.Context, client *client, format Format, key schemaKey) (PayloadDecoder, error) {
	loader := schemaLoader{client: client, format: format, schemas: map[subjectVersion]*Schema{}}
	entry, err := loader.fetchRootEntry(ctx, key)
	if err != nil {
		return nil, err
	}
	schema, err := loader.resolveReferences(ctx, entry, 0)
	if err != nil {
		return nil, err
	}
	decoder, err := format.CompileSchema(schema)
	if err != nil {
		return nil, stages.NewFault(stages.ReasonUndecodable, "invalid %s schema: %v", format.Name, err)
	}
	return decoder, nil
}

func (l *schemaLoader) fetchEntry(ctx context.Context, query url.Values, path ...string) (schemaEntry, error) {
	maps.Copy(query, l.format.Query)
	return l.client.fetchSchema(ctx, query, path...)
}

func (l *schemaLoader) fetchRootEntry(ctx context.Context, key schemaKey) (schemaEntry, error) {
	if key.isGUID {
		return l.fetchEntry(ctx, url.Values{}, "schemas", "guids", key.formatID())
	}
	if key.topic != "" {
		// Ids are per context, and the registry searches other contexts only for a subject.
		entry, err := l.fetchEntry(ctx, url.Values{"subject": {key.topic + "-value"}}, "schemas", "ids", key.formatID())
		// A producer with another subject name strategy does not register its schema under that subject.
		if _, isNotFound := errors.AsType[*stages.Fault](err); !isNotFound && !errors.Is(err, errForbidden) {
			return entry, err
		}
	}
	return l.fetchEntry(ctx, url.Values{}, "schemas", "ids", key.formatID())
}

func (l *schemaLoader) resolveReferences(ctx context.Context, entry schemaEntry, depth int) (*Schema, error) {
	if depth > maxReferenceDepth {
		return nil, stages.NewFault(stages.ReasonUndecodable, "references exceed the nesting limit of %d levels", maxReferenceDepth)
	}
	if schemaType := cmp.Or(entry.SchemaType, "AVRO"); schemaType != l.format.SchemaType {
		return nil, stages.NewFault(stages.ReasonUndecodable, "schemaType is %q, expected %q", schemaType, l.format.SchemaType).SetHint(hint.InputFormat)
	}
	schema := &Schema{Text: entry.Schema}
	for _, reference := range entry.References {
		subject := reference.Subject
		if !contextPrefix.MatchString(subject) {
			subject = contextPrefix.FindString(entry.Subject) + subject
		}
		imported, err := l.loadReference(ctx, subjectVersion{subject, reference.Version}, depth+1)
		if err != nil {
			return nil, err
		}
		schema.References = append(schema.References, Reference{reference.Name, imported})
	}
	return schema, nil
}

func (l *schemaLoader) loadReference(ctx context.Context, key subjectVersion, depth int) (*Schema, error) {
	if schema := l.schemas[key]; schema != nil {
		return schema, nil
	}
	// Records outlive the soft deletion of a version that their schema references.
	entry, err := l.fetchEntry(ctx, url.Values{"deleted": {"true"}}, "subjects", url.PathEscape(key.subject), "versions", strconv.Itoa(key.version))
	if fault, ok := errors.AsType[*stages.Fault](err); ok {
		return nil, stages.NewFault(fault.Reason, "version %d of the referenced subject %q: %s", key.version, key.subject, fault.Message).SetHint(fault.GetHint())
	}
	if err != nil {
		return nil, err
	}
	entry.Subject = key.subject
	l.schemas[key], err = l.resolveReferences(ctx, entry, depth)
	return l.schemas[key], err
}
