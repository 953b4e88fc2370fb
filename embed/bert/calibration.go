package bert

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/bert/internal/kernel"
)

// calibrationTexts give the statistics of each projection's input. Short texts calibrate better than long
// ones. A change to them changes every vector slightly, and requires a new arithmeticVersion.
var calibrationTexts = []string{
	"Thanks!", "Where is my order?", "lol that was so bad", "Call 0800 412 now to win", "Who wrote this song?",
	"The committee approved the budget on Tuesday.", "not working again :(", "A dull film with fine acting",
	"Patients received 20 mg daily", "Italian food near the station", "Berlin beat Madrid 3-1", "ok see you soon",
	"How far is the moon", "Shares fell 4.5 percent in March", "I love my new phone #happy", "www.example.org/help",
	"She didn't know what they meant", "Error: connection refused", "Please reset the password", "rain",
	"Die Lieferung kam zu spät", "¿Cuánto cuesta el billete?", "Спасибо за помощь", "今天天气很好", //nolint:misspell // Spanish
	"He was born in a small village in 1952", "Why was my card declined?", "Best game ever!!!", "oil, steel and wheat exports",
	"The court rejected their appeal", "we should talk about it tomorrow", "Dogs, cats and other animals", "Check out this video",
	"FREE GIFT CARDS CLICK HERE", "http://t.co/x9KzQ2pLm", "hahaha omg u r sooo funny xD", "<a href=\"#\">it&#39;s here</a>",
}

// Zero points of the quantized inputs. GELU's outputs have a long positive tail.
const (
	symmetricZeroPoint = 64
	geluZeroPoint      = 32
)

// minCalibrationCosine is the mean cosine between quantized and float32 hidden states below which an encoder
// is left to another back end.
const minCalibrationCosine = 0.97

// The queries, keys and values of the last preciseLayerCount layers cause a quarter of the error, so their products are shorter.
const preciseLayerCount = 2

// selectDepth returns the channel count of one quantized product. Rounding errors grow with an encoder's size.
func selectDepth(spec *architecture) int {
	const maxSmallLayerCount = 6
	if spec.hiddenSize <= kernel.MaxDepth && len(spec.layers) <= maxSmallLayerCount {
		return kernel.MaxDepth
	}
	return kernel.PreciseDepth
}

// loadLayers reads one layer at a time, runs it in float32 on the calibration texts, and quantizes it. It
// then compares the quantized encoder with that float32 result.
func (b *backend) loadLayers(spec *architecture, tokenizer embed.Tokenizer, depth int) error {
	const comparedTextCount = 8
	var texts []embed.Encoding
	for _, text := range calibrationTexts {
		texts = append(texts, tokenizer.EncodeText(text, spec.maxLength))
	}
	work := newWorkspace(b.kernels, b.hiddenSize)
	if err := b.embedGroup(work, texts); err != nil {
		return err
	}
	var projections floatProjections
	inputNorm := b.norm
	for i, current := range spec.layers {
		loaded, err := projections.loadLayer(current, inputNorm)
		if err != nil {
			return err
		}
		loaded.runLayer(work)
		attentionDepth := depth
		if i >= len(spec.layers)-preciseLayerCount {
			attentionDepth = min(depth, kernel.MaxDepth/2)
		}
		loaded.queryKeyValue = projections.queryKeyValue.quantizeWeights(b.kernels, attentionDepth, symmetricZeroPoint)
		loaded.output = projections.output.quantizeWeights(b.kernels, depth, symmetricZeroPoint)
		loaded.up = projections.up.quantizeWeights(b.kernels, depth, symmetricZeroPoint)
		loaded.down = projections.down.quantizeWeights(b.kernels, depth, geluZeroPoint)
		b.layers = append(b.layers, loaded)
		inputNorm = loaded.outputNorm
	}
	expected := appendHiddenStates(nil, work)[:comparedTextCount]
	actual, err := b.appendGroupStates(nil, work, texts[:comparedTextCount])
	if err != nil {
		return err
	}
	return checkAgreement(slices.Concat(actual...), slices.Concat(expected...))
}

func computeCosine(actual, expected []float32) float64 {
	var product, actualNorm, expectedNorm float64
	for i, value := range expected {
		product += float64(value) * float64(actual[i])
		actualNorm += float64(actual[i]) * float64(actual[i])
		expectedNorm += float64(value) * float64(value)
	}
	return product / math.Sqrt(actualNorm*expectedNorm)
}

func checkAgreement(actual, expected []float32) error {
	cosine := computeCosine(actual, expected)
	switch {
	case math.IsNaN(cosine):
		return errors.New("hidden states are zero or not finite, so the weights are damaged")
	case cosine < minCalibrationCosine:
		return fmt.Errorf("%w: quantized hidden states have a cosine of %.3f to float32, expected at least %v", ErrUnsupportedGraph, cosine, minCalibrationCosine)
	}
	return nil
}
