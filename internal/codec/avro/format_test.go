package avro_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/codec/avro"
	"github.com/weakstream/weakstream/internal/codec/registry"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// The mock responses follow Confluent's Schema Registry API reference.

const schemaHeader = "\x00\x00\x00\x00\x01"

func formatRecordSchema(name, fieldType string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"v","type":%s}]}`, name, fieldType)
}

// formatEntry returns a schema response that references version 1 of each subject.
func formatEntry(schema string, subjects ...string) string {
	var references []string
	for _, subject := range subjects {
		references = append(references, fmt.Sprintf(`{"name":%q,"subject":%[1]q,"version":1}`, subject))
	}
	return fmt.Sprintf(`{"schema":%q,"references":[%s]}`, schema, strings.Join(references, ","))
}

func serveEntries(entriesByPath map[string]string) http.HandlerFunc {
	return func(writer http.ResponseWriter, request *http.Request) {
		if entry, ok := entriesByPath[request.URL.Path]; ok {
			fmt.Fprint(writer, entry)
		} else {
			http.Error(writer, `{"error_code":40403}`, http.StatusNotFound)
		}
	}
}

func newDecoder(t *testing.T, handler http.HandlerFunc) *registry.Decoder {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	decoder, err := registry.NewDecoder(t.Context(), registry.Config{URL: server.URL}, avro.RegistryFormat, zerolog.Nop())
	testutil.RequireNoError(t, err)
	return decoder
}

func assertFault(t *testing.T, err error, hintCode hint.Code, messageParts ...string) {
	t.Helper()
	if fault, ok := errors.AsType[*stages.Fault](err); !ok || fault.Reason != stages.ReasonUndecodable || fault.GetHint() != hintCode {
		t.Errorf("error is %#v, expected an undecodable fault with hint %d and %q", err, hintCode, messageParts)
		return
	}
	testutil.AssertErrorContains(t, err, messageParts...)
}

func TestDecoder_ResolvesDiamondReferences(t *testing.T) {
	decoder := newDecoder(t, serveEntries(map[string]string{
		"/schemas/ids/1":         formatEntry(formatRecordSchema("R", `["A","B"]`), "A", "B"),
		"/subjects/A/versions/1": formatEntry(formatRecordSchema("A", `"F"`), "F"),
		"/subjects/B/versions/1": formatEntry(formatRecordSchema("B", `{"type":"array","items":"F"}`), "F"),
		"/subjects/F/versions/1": formatEntry(`{"type":"fixed","name":"F","size":1}`),
	}))
	content, err := decoder.DecodeValue(t.Context(), []byte(schemaHeader+"\x02\x02\x07\x00"))
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "JSON", content.JSON, `{"v":{"v":[[7]]}}`)
}

func TestDecoder_RejectsInvalidHeaderOrSchema(t *testing.T) {
	decoder := newDecoder(t, serveEntries(map[string]string{
		"/schemas/ids/1":         `{"schema":"syntax = proto3;","schemaType":"PROTOBUF"}`,
		"/schemas/ids/2":         formatEntry(`"undefined"`),
		"/schemas/ids/3":         formatEntry(`"A"`, "A"),
		"/subjects/A/versions/1": formatEntry(`"A"`, "A"),
	}))
	for value, expected := range map[string]struct {
		hintCode hint.Code
		message  string
	}{
		`{"text":"a"}`:                         {hint.InputFormat, "zero byte"},
		"\x00\x00\x01":                         {hint.InputFormat, "zero byte"},
		"\x00\x00\x00\x00\x01":                 {hint.InputFormat, `"PROTOBUF"`},
		"\x00\x00\x00\x00\x02":                 {hint.None, "schema 2: invalid Avro schema"},
		"\x00\x00\x00\x00\x03":                 {hint.None, "32 levels"},
		"\x00\x00\x00\x00\x00\x00\x00\x00\x01": {hint.SchemaRegistry, "Apicurio"},
		"\x00\x00\x00\x01\x00":                 {hint.SchemaRegistry, "schema 256: not found"},
	} {
		_, err := decoder.DecodeValue(t.Context(), []byte(value))
		assertFault(t, err, expected.hintCode, expected.message)
	}
}

func TestDecoder_RetriesOutageAndCachesSchema(t *testing.T) {
	var requestCount atomic.Int32
	decoder := newDecoder(t, func(writer http.ResponseWriter, _ *http.Request) {
		if requestCount.Add(1) == 2 { // the first request is that of NewDecoder
			writer.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(writer, formatEntry(formatRecordSchema("R", `"null"`)))
	})
	for range 2 {
		_, err := decoder.DecodeValue(t.Context(), []byte(schemaHeader))
		testutil.RequireNoError(t, err)
	}
	testutil.AssertEqual(t, "request count", requestCount.Load(), 3)
}

func TestDecoder_TreatsProxyNotFoundAsFatal(t *testing.T) {
	_, err := newDecoder(t, http.NotFound).DecodeValue(t.Context(), []byte(schemaHeader))
	testutil.AssertErrorContains(t, err, "404")
	if _, isFault := errors.AsType[*stages.Fault](err); isFault {
		t.Error("the error is a fault, expected one that ends the run")
	}
}

func TestNewDecoder_ValidatesURLAndCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != "reader" || password != "s3cret" {
			writer.WriteHeader(http.StatusUnauthorized)
		} else {
			writer.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	addUserInfo := func(userInfo string) string { return strings.Replace(server.URL, "://", "://"+userInfo+"@", 1) }
	for config, expected := range map[registry.Config]hint.Code{
		{URL: addUserInfo("reader:s3cret")}:                   hint.None,
		{URL: server.URL, User: "reader", Password: "s3cret"}: hint.None,
		{URL: addUserInfo("other:s3cret")}:                    hint.SchemaRegistryCredentials,
		{URL: server.URL, User: "reader"}:                     hint.SchemaRegistryPasswordFile,
		{URL: "reader:s3cret"}:                                hint.SchemaRegistry,
	} {
		_, err := registry.NewDecoder(t.Context(), config, avro.RegistryFormat, zerolog.Nop())
		if (err == nil) != (expected == hint.None) || hint.FindCode(err) != expected || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%+v: error is %v, expected hint %d and no password", config, err, expected)
		}
	}
}

func TestDecoder_AcceptsReferencesThatDefineOneName(t *testing.T) {
	decoder := newDecoder(t, serveEntries(map[string]string{
		"/schemas/ids/1":         formatEntry(`{"type":"record","name":"R","fields":[{"name":"a","type":"A"},{"name":"b","type":"B"}]}`, "A", "B"),
		"/subjects/A/versions/1": formatEntry(formatRecordSchema("A", `{"type":"fixed","name":"F","size":1}`)),
		"/subjects/B/versions/1": formatEntry(formatRecordSchema("B", `{"type":"fixed","name":"F","size":2}`)),
	}))
	content, err := decoder.DecodeValue(t.Context(), []byte(schemaHeader+"\x01\x02\x03"))
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "JSON", content.JSON, `{"a":{"v":[1]},"b":{"v":[2,3]}}`)
}

// The framings follow SchemaId and dual_schema_id_deserializer in confluent-kafka-python 2.16.
func TestDecoder_ResolvesFramingsAndContexts(t *testing.T) {
	const guid = "\x01\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff"
	entriesByURI := map[string]string{
		"/schemas/guids/00112233-4455-6677-8899-aabbccddeeff": formatEntry(formatRecordSchema("R", `"long"`)),
		"/schemas/ids/1":                              formatEntry(formatRecordSchema("R", `"int"`)),
		"/schemas/ids/1?subject=orders-value":         `{"subject":":.sales:orders-value",` + formatEntry(formatRecordSchema("R", `"E"`), "E")[1:],
		"/subjects/:.sales:E/versions/1?deleted=true": formatEntry(`{"type":"enum","name":"E","symbols":["A","B"]}`),
	}
	decoder := newDecoder(t, func(writer http.ResponseWriter, request *http.Request) {
		if request.URL.Query().Get("subject") == "restricted-value" {
			writer.WriteHeader(http.StatusForbidden)
			return
		}
		request.URL.Path = request.RequestURI
		serveEntries(entriesByURI)(writer, request)
	})
	for _, testCase := range [][4]string{ // topic, header, value, expected JSON
		{"orders", "", schemaHeader + "\x02", `{"v":"B"}`},
		{"other", "", schemaHeader + "\x02", `{"v":1}`},
		{"restricted", "", schemaHeader + "\x02", `{"v":1}`},
		{"orders", schemaHeader, "\x00", `{"v":"A"}`},
		{"orders", guid, "\x02", `{"v":1}`},
		{"orders", "", guid + "\x04", `{"v":2}`},
		{"orders", guid, "\xef\xbb\xbf\x00", `{"v":-519928}`}, // not a byte-order mark
	} {
		record := &stages.Record{Origin: stages.Origin{Name: testCase[0]}, Value: []byte(testCase[2])}
		if testCase[1] != "" {
			record.Headers = []stages.Header{{Key: "__value_schema_id", Value: []byte(testCase[1])}}
		}
		content, err := stages.Decoding{Decoder: decoder}.DecodeContent(t.Context(), record)
		if err != nil || content.JSON != testCase[3] {
			t.Errorf("%q: decoded as %s with error %v", testCase, content.JSON, err)
		}
	}
	_, err := decoder.DecodeMessage(t.Context(), &stages.Record{Headers: []stages.Header{{Key: "__value_schema_id", Value: []byte{1}}}})
	assertFault(t, err, hint.None, "header __value_schema_id is invalid")
}

func TestDecoder_UsesCacheDuringSlowLookup(t *testing.T) {
	var lookupCount atomic.Int32
	lookupStarted, releaseLookup := make(chan struct{}, 100), make(chan struct{})
	decoder := newDecoder(t, func(writer http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/schemas/ids/2" {
			lookupCount.Add(1)
			lookupStarted <- struct{}{}
			<-releaseLookup
		}
		serveEntries(map[string]string{"/schemas/ids/1": formatEntry(formatRecordSchema("R", `"null"`))})(writer, request)
	})
	const unknownRecordCount = 50
	lookupErrors := make(chan error)
	for range unknownRecordCount {
		go func() {
			_, err := decoder.DecodeValue(t.Context(), []byte("\x00\x00\x00\x00\x02"))
			lookupErrors <- err
		}()
	}
	<-lookupStarted
	_, err := decoder.DecodeValue(t.Context(), []byte(schemaHeader))
	close(releaseLookup)
	testutil.RequireNoError(t, err)
	for range unknownRecordCount {
		assertFault(t, <-lookupErrors, hint.SchemaRegistry, "schema 2: not found")
	}
	_, err = decoder.DecodeValue(t.Context(), []byte("\x00\x00\x00\x00\x02"))
	assertFault(t, err, hint.SchemaRegistry, "schema 2: not found")
	testutil.AssertEqual(t, "lookup count", lookupCount.Load(), 1)
}

func TestDecoder_RereadsBearerToken(t *testing.T) {
	credentials := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		credentials <- request.Header.Get("Authorization") + " " + request.Header.Get("Target-Sr-Cluster") + " " + request.Header.Get("Confluent-Identity-Pool-Id")
		fmt.Fprint(writer, formatEntry(formatRecordSchema("R", `"null"`)))
	}))
	defer server.Close()
	config := registry.Config{URL: server.URL, TokenFile: filepath.Join(t.TempDir(), "token"), Cluster: "lsrc-1", IdentityPool: "pool-1"}
	testutil.RequireNoError(t, os.WriteFile(config.TokenFile, []byte("first\n"), 0o600))
	decoder, err := registry.NewDecoder(t.Context(), config, avro.RegistryFormat, zerolog.Nop())
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, os.WriteFile(config.TokenFile, []byte("second"), 0o600))
	_, err = decoder.DecodeValue(t.Context(), []byte(schemaHeader))
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "credentials", []string{<-credentials, <-credentials}, []string{"Bearer first lsrc-1 pool-1", "Bearer second lsrc-1 pool-1"})
}
