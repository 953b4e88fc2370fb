// Package registry decodes values in the wire formats of a Confluent-compatible schema registry: a schema id or GUID,
// in a header or as a prefix of the value, and the payload. A Format supplies the decoding of one schema type.
//
// An invalid value or an unknown schema is a fault of that record; a registry outage never is.
package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/singleflight"

	"github.com/weakstream/weakstream/stages"
)

// faultCacheDuration is short, since a registry replica may not yet have a schema that was just registered.
const faultCacheDuration = 2 * time.Second

// A Format is one of the registry's schema types.
type Format struct {
	// Name is the format's name in messages, and SchemaType its name in the registry.
	Name, SchemaType string
	// Query is added to each request for a schema.
	Query         url.Values
	CompileSchema func(*Schema) (PayloadDecoder, error)
}

// A PayloadDecoder decodes the payloads of one schema. It is called concurrently. Any error is a fault of the
// record, and must not contain its data.
type PayloadDecoder func(context.Context, Payload) (stages.Content, error)

// A Decoder fetches each schema once. It is safe for concurrent use.
type Decoder struct {
	format  Format
	client  *client
	lookups singleflight.Group

	mutex   sync.RWMutex // never held during a request
	schemas map[schemaKey]PayloadDecoder
	faults  map[schemaKey]cachedFault
}

type cachedFault struct {
	err        error
	expiryTime time.Time
}

// NewDecoder verifies that the registry responds and accepts the credentials.
func NewDecoder(ctx context.Context, config Config, format Format, log zerolog.Logger) (*Decoder, error) {
	client, err := connectRegistry(ctx, config, log)
	if err != nil {
		return nil, err
	}
	return &Decoder{format: format, client: client, schemas: map[schemaKey]PayloadDecoder{}, faults: map[schemaKey]cachedFault{}}, nil
}

// DecodeValue implements stages.Decoder, for a value without headers or topic.
func (d *Decoder) DecodeValue(ctx context.Context, value []byte) (stages.Content, error) {
	return d.DecodeMessage(ctx, &stages.Record{Value: value})
}

// DecodeMessage implements stages.MessageDecoder. During a registry outage it retries until ctx is done.
func (d *Decoder) DecodeMessage(ctx context.Context, record *stages.Record) (stages.Content, error) {
	key, payload, err := splitFraming(record, d.format.Name)
	if err != nil {
		return stages.Content{}, err
	}
	decodePayload, err := d.getSchema(ctx, key)
	if err != nil {
		return stages.Content{}, err
	}
	content, err := decodePayload(ctx, payload)
	if err == nil {
		return content, nil
	}
	reason := stages.ReasonUndecodable
	if fault, ok := errors.AsType[*stages.Fault](err); ok {
		reason = fault.Reason
	}
	return stages.Content{}, stages.NewFault(reason, "the value does not match schema %s: %v", key.formatID(), err)
}

func (d *Decoder) getSchema(ctx context.Context, key schemaKey) (PayloadDecoder, error) {
	if schema, err := d.getCachedSchema(key); schema != nil || err != nil {
		return schema, err
	}
	schema, err, _ := d.lookups.Do(key.formatID()+"/"+key.topic, func() (any, error) {
		if schema, err := d.getCachedSchema(key); schema != nil || err != nil {
			return schema, err
		}
		return d.loadAndCacheSchema(ctx, key)
	})
	return schema.(PayloadDecoder), err
}

// getCachedSchema returns nil and no error for a cache miss.
func (d *Decoder) getCachedSchema(key schemaKey) (PayloadDecoder, error) {
	d.mutex.RLock()
	defer d.mutex.RUnlock()
	if fault, ok := d.faults[key]; ok && time.Now().Before(fault.expiryTime) {
		return nil, fault.err
	}
	return d.schemas[key], nil
}

func (d *Decoder) loadAndCacheSchema(ctx context.Context, key schemaKey) (PayloadDecoder, error) {
	schema, err := loadSchema(ctx, d.client, d.format, key)
	d.mutex.Lock()
	defer d.mutex.Unlock()
	now := time.Now()
	maps.DeleteFunc(d.faults, func(_ schemaKey, fault cachedFault) bool { return !now.Before(fault.expiryTime) })
	if fault, ok := errors.AsType[*stages.Fault](err); ok {
		message := fault.Message
		if key.formatID() == "0" {
			message += fmt.Sprintf(" (an 8-byte id starts with these bytes; %s)", unsupportedFramings)
		}
		err = stages.NewFault(fault.Reason, "schema %s: %s", key.formatID(), message).SetHint(fault.GetHint())
		d.faults[key] = cachedFault{err, now.Add(faultCacheDuration)}
	} else if err == nil {
		d.schemas[key] = schema
	}
	return schema, err
}
