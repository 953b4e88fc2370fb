package model_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestResources_LoadTaskRejectsInvalidFamilySettings(t *testing.T) {
	for line, expected := range map[string]string{
		"model: {classes: weanf}":                  `did you mean "weanf-s"`,
		"model: {spans: hm}":                       `did you mean "hmm"`,
		"model: {classes: weanf-n, predict: max}":  "noisy-or, union",
		"model: {classes: majority, predict: max}": "no predict rules",
		"model: {classes: weanf-s, encoder: none}": "remove `encoder: none`",
		"output: {likelihoods: true}":              "fused computes no likelihoods",
	} {
		_, err := new(model.Resources).LoadTask(testutil.WriteFile(t, t.TempDir(), "task.yaml", modeltest.ClassTask+line))
		testutil.AssertErrorContains(t, err, "task.yaml:5:", expected)
	}
}

func TestModel_SerializeOmitsUnusedEncoderAndRejectsNaN(t *testing.T) {
	labelModel := modeltest.NewMajorityModel(t, modeltest.SmallTask)
	labelModel.Manifest.Encoder = &modelfile.Encoder{Name: "unused"}
	file, err := labelModel.SerializeModel()
	testutil.RequireNoError(t, err)
	if file.Manifest.Encoder != nil || file.Manifest.Tagger != "" {
		t.Errorf("manifest = %+v, expected no encoder and no tagger", file.Manifest)
	}
	labelModel.Baseline.LFCoverages[0] = math.NaN()
	_, err = labelModel.SerializeModel()
	testutil.AssertErrorContains(t, err, "baseline.json", "NaN")
}

// These files have valid checksums, so only OpenModel can detect their errors.
func TestResources_OpenModelRejectsInconsistentContents(t *testing.T) {
	original, err := modeltest.NewMajorityModel(t, modeltest.SmallTask).SerializeModel()
	testutil.RequireNoError(t, err)
	_, err = new(model.Resources).OpenModel(t.Context(), original)
	testutil.RequireNoError(t, err)
	type blobMap = map[string]string
	for expected, modifyFile := range map[string]func(*modelfile.Manifest, blobMap){
		`tokenizer version "0"`:   func(manifest *modelfile.Manifest, _ blobMap) { manifest.Tokenizer = "0" },
		`tagger version "0"`:      func(manifest *modelfile.Manifest, _ blobMap) { manifest.Tagger = "0" },
		`no model "future"`:       func(manifest *modelfile.Manifest, _ blobMap) { manifest.Spans = "future" },
		"classes.json is missing": func(_ *modelfile.Manifest, blobs blobMap) { delete(blobs, "classes.json") },
		"spans.json: unexpected":  func(_ *modelfile.Manifest, blobs blobMap) { blobs["spans.json"] = "{" },
		"expected [3 2 1]":        func(_ *modelfile.Manifest, blobs blobMap) { blobs["baseline.json"] = "{}" },
		"the task is empty":       func(_ *modelfile.Manifest, blobs blobMap) { blobs["task.yaml"] = "" },
	} {
		manifest := original.Manifest
		blobs := blobMap{}
		for name := range manifest.Checksums {
			blobs[name], _ = original.GetBlob(name)
		}
		modifyFile(&manifest, blobs)
		file, err := modelfile.NewFile(manifest, blobs)
		testutil.RequireNoError(t, err)
		_, err = new(model.Resources).OpenModel(t.Context(), file)
		testutil.AssertErrorContains(t, err, expected)
		if _, isTaskError := errors.AsType[*task.Error](err); isTaskError {
			t.Errorf("%v is a *task.Error, which denotes a usage error", err)
		}
	}
}

func TestResources_LoadModelTaskLoadsNoEncoder(t *testing.T) {
	resources := model.Resources{OnEncoderLoaded: func(model.Installation) { t.Error("the encoder was loaded") }}
	compiled, err := resources.LoadModelTask(fixtureDirectory + "/pairs-fused-encoder.model")
	testutil.RequireNoError(t, err)
	testutil.AssertContains(t, strings.Join(compiled.Classes, " ")+" "+compiled.Model.Encoder, "ownership rivalry Xenova/all-MiniLM-L6-v2")
}
