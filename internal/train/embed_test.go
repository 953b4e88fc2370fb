package train

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestFitModel_RecordsAndAppliesEncoderLayers(t *testing.T) {
	const taskFormat = "model: {classes: majority-mlp, steps: 1, encoder_layers: %d}\n"
	records := readExampleRecords(t, "tickets.jsonl", 120)
	var vectors [][]float32
	for _, layerCount := range []int{0, 1} {
		file := requireFit(t, newJob(t, readExampleTask(t, fmt.Sprintf(taskFormat, layerCount)), records)).File
		if actual := file.Manifest.Encoder.Layers.GetLayerCount(); actual != layerCount {
			t.Errorf("the manifest has %d layers, expected %d", actual, layerCount)
		}
		loaded, err := sharedResources.OpenModel(t.Context(), file)
		testutil.RequireNoError(t, err)
		embeddings, err := loaded.GetChainConfig().Encoder.EmbedTexts(t.Context(), "refund")
		testutil.RequireNoError(t, err)
		vectors = append(vectors, embeddings[0].Vector)
	}
	if slices.Equal(vectors[0], vectors[1]) {
		t.Error("the vectors of 0 layers and of 1 layer are equal")
	}
	_, err := FitModel(t.Context(), &sharedResources, newJob(t, readExampleTask(t, fmt.Sprintf(taskFormat, 7)), records))
	testutil.AssertErrorContains(t, err, "model.encoder_layers", "7", "6")
}
