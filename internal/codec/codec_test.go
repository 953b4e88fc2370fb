package codec_test

import (
	"testing"

	"github.com/weakstream/weakstream/internal/codec"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

func TestFindCodec_SelectsDecoderByName(t *testing.T) {
	for name, expected := range map[string]stages.Content{"": {JSON: "{}"}, "json": {JSON: "{}"}, "text": {Text: "{}"}} {
		valueCodec, err := codec.FindCodec(name)
		testutil.RequireNoError(t, err)
		decoder, err := valueCodec.NewDecoder(t.Context(), codec.Config{})
		testutil.RequireNoError(t, err)
		actual, err := decoder.DecodeValue(t.Context(), []byte("{}"))
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, name, actual, expected)
	}
	_, err := codec.FindCodec("arvo")
	testutil.AssertErrorContains(t, err, `did you mean "avro"?`)
}
