package embed_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestEncodeWords_MapsEachWordToSubwords(t *testing.T) {
	encoder, _ := newRecordingEncoder(t)
	actual := encoder.EncodeWords([]string{"Refund", "\u200b", "outage-refund", "outage"}, 2)
	expected := embed.WordEncoding{IDs: []int64{3, 0, 4, 0, 4}, Offsets: []int{0, 1, 2, 4, 5}}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("encoding is %v, expected %v", actual, expected)
	}
}

func TestEmbedTokens_ReturnsOneRowPerID(t *testing.T) {
	encoder, backend := newRecordingEncoder(t)
	actual, err := encoder.EmbedTokens(t.Context(), []int64{4, 3}, nil, []int64{3})
	testutil.RequireNoError(t, err)
	if expected := [][]float32{{0, 4, 3, 0}, {}, {3, 0}}; !reflect.DeepEqual(actual, expected) {
		t.Errorf("hidden states are %v, expected %v", actual, expected)
	}
	_, err = encoder.EmbedTokens(t.Context(), make([]int64, 255))
	testutil.AssertErrorContains(t, err, "255 tokens, expected at most 254")
	backend.result = [][]float32{{1, 2}}
	_, err = encoder.EmbedTokens(t.Context(), []int64{3})
	testutil.AssertErrorContains(t, err, "not pooled")
}

func TestSettings_StoresZeroLayersAndOmitsAllLayers(t *testing.T) {
	for layerCount, expected := range map[int]string{embed.AllLayers: `{}`, 0: `{"layers":0}`, 4: `{"layers":4}`} {
		data, err := json.Marshal(embed.Settings{Layers: embed.NewLayerLimit(layerCount)})
		testutil.RequireNoError(t, err)
		var decoded embed.Settings
		testutil.RequireNoError(t, json.Unmarshal(data, &decoded))
		if string(data) != expected || decoded.Layers.GetLayerCount() != layerCount {
			t.Errorf("%d layers are stored as %s and read as %d, expected %s", layerCount, data, decoded.Layers.GetLayerCount(), expected)
		}
	}
}
