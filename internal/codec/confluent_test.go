package codec_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/codec"
	"github.com/weakstream/weakstream/internal/codec/protobuf"
	"github.com/weakstream/weakstream/internal/codec/registry"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// A confluentFixture is the output of testdata/make_confluent_fixture.py.
type confluentFixture struct {
	Registry    map[string]json.RawMessage
	Values      []fixtureValue
	PlainValues []fixtureValue `json:"plain_values"`
}

// A fixtureValue is a serialized value and its plain JSON copy.
type fixtureValue struct {
	Format, JSON string
	Value        []byte
	Headers      []stages.Header
}

// loadFixture also starts the fixture's registry, whose first response to a schema request is an outage.
func loadFixture(t *testing.T) (fixture confluentFixture, config codec.Config) {
	testutil.RequireNoError(t, json.Unmarshal([]byte(testutil.ReadFile(t, "testdata/confluent.json")), &fixture))
	var hasFailed atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		switch response := fixture.Registry[request.URL.Path]; {
		case response == nil:
			http.Error(writer, `{"error_code":40403}`, http.StatusNotFound)
		case !hasFailed.Swap(true):
			writer.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = writer.Write(response)
		}
	}))
	t.Cleanup(server.Close)
	return fixture, codec.Config{Registry: registry.Config{URL: server.URL}}
}

func newDecoder(t *testing.T, format string, config codec.Config) (stages.Decoder, error) {
	valueCodec, err := codec.FindCodec(format)
	testutil.RequireNoError(t, err)
	return valueCodec.NewDecoder(t.Context(), config)
}

// labelValue returns the merged output of a task that reads nested, enum and integer fields.
func labelValue(t *testing.T, decoder stages.Decoder, value fixtureValue) (string, error) {
	config := modeltest.NewMajorityModel(t, modeltest.ClassTask+`  - {name: first, label: billing, expr: 'fields.ticket_id < 1 && fields.channel == "EMAIL"'}
input: {id: ticket_id, where: 'text != ""'}
output: {merge_into: weak, fields: [customer.display_name, tags.1]}`).GetOutputChainConfig()
	config.Decoding.Decoder = decoder
	record := &stages.Record{Value: value.Value, Headers: value.Headers}
	err := stages.ProcessRecord(t.Context(), stages.BuildChain(config), record)
	return string(record.Output), err
}

func assertLabeledAsJSONCopy(t *testing.T, decoder stages.Decoder, value fixtureValue) {
	t.Helper()
	expected, expectedErr := labelValue(t, stages.JSONDecoder{}, fixtureValue{Value: []byte(value.JSON)})
	actual, actualErr := labelValue(t, decoder, value)
	testutil.RequireNoError(t, errors.Join(expectedErr, actualErr))
	testutil.AssertEqual(t, value.Format+" output", actual, expected)
}

func assertUndecodable(t *testing.T, decoder stages.Decoder, value fixtureValue) {
	t.Helper()
	_, err := labelValue(t, decoder, value)
	if fault, ok := errors.AsType[*stages.Fault](err); !ok || fault.Reason != stages.ReasonUndecodable || strings.Contains(fault.Message, "refund") {
		t.Errorf("%s value %q: error is %v, expected an undecodable fault without the text", value.Format, value.Value, err)
	}
}

func TestDecoders_ReadValuesOfConfluentSerializers(t *testing.T) {
	fixture, config := loadFixture(t)
	testutil.AssertEqual(t, "value count", len(fixture.Values), 14)
	for _, format := range []string{"protobuf", "avro", "json"} {
		decoder, err := newDecoder(t, format, config)
		testutil.RequireNoError(t, err)
		for _, value := range fixture.Values {
			if value.Format != format {
				assertUndecodable(t, decoder, value)
				continue
			}
			assertLabeledAsJSONCopy(t, decoder, value)
			assertUndecodable(t, decoder, fixtureValue{Value: value.Value[:len(value.Value)-1], Headers: value.Headers})
			assertUndecodable(t, decoder, fixtureValue{Value: slices.Concat(value.Value, []byte{0xff}), Headers: value.Headers})
			assertUndecodable(t, decoder, fixtureValue{Value: slices.Concat([]byte{0, 0, 0, 0, 99}, value.Value[5:])})
			assertUndecodable(t, decoder, fixtureValue{Value: []byte(value.JSON)})
		}
	}
}

func TestProtobuf_ReadsPlainValuesWithDescriptorSet(t *testing.T) {
	fixture, _ := loadFixture(t)
	newPlainDecoder := func(path, name string) (stages.Decoder, error) {
		return newDecoder(t, "protobuf", codec.Config{Protobuf: protobuf.Config{DescriptorPath: path, MessageName: name}})
	}
	decoder, err := newPlainDecoder("testdata/ticket.binpb", "support.Events.Ticket")
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "value count", len(fixture.PlainValues), 2)
	for _, value := range fixture.PlainValues {
		assertLabeledAsJSONCopy(t, decoder, value)
		assertUndecodable(t, decoder, fixtureValue{Value: value.Value[:len(value.Value)-1]})
		assertUndecodable(t, decoder, fixtureValue{Value: []byte(value.JSON)})
	}
	_, err = decoder.DecodeValue(t.Context(), fixture.Values[0].Value)
	testutil.AssertEqual(t, "hint for a framed value", hint.FindCode(err), hint.RegistryFormat)

	_, err = newPlainDecoder("testdata/ticket.binpb", "Ticket")
	testutil.AssertErrorContains(t, err, `no message "Ticket"`, "support.Events.Ticket")
	_, err = newPlainDecoder("testdata/ticket.proto", "support.Note")
	testutil.AssertErrorContains(t, err, "not a binary FileDescriptorSet")
}
