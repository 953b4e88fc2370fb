package model_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/embed/onnx"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

const fixtureDirectory = "testdata/format1"

func listFixtures(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/format*/*.model")
	if len(paths) == 0 {
		t.Fatalf("no fixtures in %s: %v", fixtureDirectory, err)
	}
	return paths
}

func readRecords(t *testing.T, path string) []*stages.Record {
	t.Helper()
	data, err := os.ReadFile(path)
	testutil.RequireNoError(t, err)
	return modeltest.ParseRecords(string(data))
}

// labelFixture returns the outputs of the model at path, and those that the release that fitted it recorded; see the fixtures' README.
func labelFixture(t *testing.T, resources *model.Resources, path string) (actual, expected []map[string]any) {
	loaded, err := resources.LoadModel(t.Context(), path)
	testutil.RequireNoError(t, err)
	dataset, _, _ := strings.Cut(filepath.Base(path), "-")
	records := readRecords(t, filepath.Join(filepath.Dir(path), dataset+".records.jsonl"))
	recordedOutputs := readRecords(t, strings.TrimSuffix(path, ".model")+".labels.jsonl")
	if len(records) != len(recordedOutputs) || len(records) == 0 {
		t.Fatalf("%d records and %d recorded outputs, expected equal positive counts", len(records), len(recordedOutputs))
	}
	testutil.RequireNoError(t, stages.ApplyChain(t.Context(), stages.BuildChain(loaded.GetOutputChainConfig()), records...))
	actual, expected = make([]map[string]any, len(records)), make([]map[string]any, len(records))
	for i, record := range records {
		testutil.RequireNoError(t, json.Unmarshal(record.Output, &actual[i]))
		testutil.RequireNoError(t, json.Unmarshal(recordedOutputs[i].Value, &expected[i]))
	}
	return actual, expected
}

func hasQuantizedEncoder(t *testing.T, path string) bool {
	file, err := modelfile.ReadFile(path)
	testutil.RequireNoError(t, err)
	return file.Manifest.Encoder != nil && file.Manifest.Encoder.GraphSHA256 == download.DefaultQuantizedGraphSHA256
}

func TestFixtures_ReproduceRecordedOutput(t *testing.T) {
	var resources model.Resources
	defer resources.Close()
	for _, path := range listFixtures(t) {
		if onnx.CheckSupport() != nil && hasQuantizedEncoder(t, path) {
			continue // the next test covers these
		}
		actual, expected := labelFixture(t, &resources, path)
		for i := range expected {
			if !isCompatibleJSON(actual[i], expected[i]) {
				t.Errorf("%s, record %d:\nactual   %v\nexpected %v", path, i+1, actual[i], expected[i])
			}
		}
	}
}

// The quantized and the float graph have a cosine of about 0.99, so only a label near a class boundary may change.
func TestFixtures_KeepConfidentLabelsOnTheFloatGraph(t *testing.T) {
	const minConfidence = 0.6
	resources := model.Resources{EncoderBackend: model.GoBackend}
	defer resources.Close()
	comparedCount := 0
	for _, path := range listFixtures(t) {
		if !hasQuantizedEncoder(t, path) {
			continue
		}
		actual, expected := labelFixture(t, &resources, path)
		for i := range expected {
			if confidence, _ := expected[i]["confidence"].(float64); confidence >= minConfidence {
				comparedCount++
				testutil.AssertEqual(t, fmt.Sprintf("%s, record %d", path, i+1), actual[i]["label"], expected[i]["label"])
			}
		}
	}
	if comparedCount < 50 {
		t.Errorf("%d labels were compared, expected at least 50", comparedCount)
	}
}

// isCompatibleJSON tolerates the rounding differences between CPUs, and keys that only actual has.
func isCompatibleJSON(actual, expected any) bool {
	switch expected := expected.(type) {
	case float64:
		number, isNumber := actual.(float64)
		return isNumber && math.Abs(number-expected) < 0.001
	case []any:
		elements, isArray := actual.([]any)
		return isArray && slices.EqualFunc(elements, expected, isCompatibleJSON)
	case map[string]any:
		members, isCompatible := actual.(map[string]any)
		for key := range expected {
			member, isPresent := members[key]
			isCompatible = isCompatible && isPresent && isCompatibleJSON(member, expected[key])
		}
		return isCompatible
	}
	return actual == expected
}

func TestFixtures_CoverEveryFamily(t *testing.T) {
	classFamilies, spanFamilies := model.ClassFamilies.ListNames(), model.SpanFamilies.ListNames()
	for _, path := range listFixtures(t) {
		file, err := modelfile.ReadFile(path)
		testutil.RequireNoError(t, err)
		classFamilies = slices.DeleteFunc(classFamilies, func(name string) bool { return name == file.Manifest.Classes })
		spanFamilies = slices.DeleteFunc(spanFamilies, func(name string) bool { return name == file.Manifest.Spans })
	}
	if len(classFamilies)+len(spanFamilies) > 0 {
		t.Errorf("class families %v and span families %v have no fixture; add one to %s", classFamilies, spanFamilies, fixtureDirectory)
	}
}
