package stages_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// A fixedClassifier predicts the probabilities stored for a text, and triages the texts that start with "easy".
type fixedClassifier struct {
	probsByText map[string][]float64
}

func (fixedClassifier) InitModel(infer.Schema) error        { return nil }
func (fixedClassifier) GetRequiredFeatures() label.Features { return label.SentenceVectorFeature }
func (fixedClassifier) IsTriageEnabled() bool               { return true }

func (c fixedClassifier) PredictClass(example *infer.Example) infer.Prediction {
	return infer.Prediction{Probabilities: c.probsByText[example.Text]}
}

func (fixedClassifier) TriageExample(example *infer.Example) (infer.Prediction, bool) {
	return infer.Prediction{Probabilities: []float64{1, 0}, IsTriaged: true}, strings.HasPrefix(example.Text, "easy")
}

// A lengthEncoder embeds a text as its length. It truncates after 10 bytes, and panics on the text "panic".
type lengthEncoder struct{ embed.Encoder }

func (lengthEncoder) EmbedTexts(_ context.Context, texts ...string) (embeddings []embed.Embedding, err error) {
	for _, text := range texts {
		if text == "panic" {
			panic("injected panic")
		}
		embeddings = append(embeddings, embed.Embedding{Vector: []float32{float32(len(text))}, Truncated: len(text) > 10})
	}
	return embeddings, nil
}

// newChainConfig returns a chain that ends after score, with majority vote for classes and spans.
func newChainConfig(t *testing.T, isSentenceLevel bool) stages.ChainConfig {
	t.Helper()
	config := label.Config{Classes: []string{"billing", "outage"}, Entities: []string{"CITY"}, IsSentenceLevel: isSentenceLevel}
	lfSet, err := label.CompileSet(config, []label.Spec{
		{Name: "refund", Label: "billing", Keywords: []string{"refund"}},
		{Name: "down", Label: "outage", Keywords: []string{"down"}},
		{Name: "cities", Label: "CITY", Keywords: []string{"New York"}},
	})
	testutil.RequireNoError(t, err)
	schema := infer.Schema{Classes: config.Classes, Entities: config.Entities, LFs: lfSet.ListLFs()}
	scorer := &stages.Scorer{Schema: schema, Classifier: &votes.Majority{}, SpanModel: &votes.SpanMajority{}, OffsetUnit: tokenize.Chars}
	testutil.RequireNoError(t, errors.Join(scorer.Classifier.InitModel(schema), scorer.SpanModel.InitModel(schema)))
	return stages.ChainConfig{Analyzer: tokenize.NewAnalyzer(), FieldPaths: stages.FieldPaths{ID: "id", Text: []string{"text"}}, LFSet: lfSet, Scorer: scorer}
}

// processTexts runs plain texts through the chain as one batch.
func processTexts(t *testing.T, config stages.ChainConfig, texts ...string) (records []*stages.Record) {
	t.Helper()
	for _, text := range texts {
		records = append(records, &stages.Record{Value: []byte(text), IsPlainText: true})
	}
	testutil.RequireNoError(t, stages.ApplyChain(t.Context(), stages.BuildChain(config), records...))
	return records
}

func TestBuildChain_OmitsStagesThatAreNotRequired(t *testing.T) {
	for expected, configure := range map[string]func(*stages.ChainConfig){
		"decode tokenize vote":       func(c *stages.ChainConfig) { c.Scorer = nil },
		"decode tokenize vote score": func(c *stages.ChainConfig) { c.Encoder = lengthEncoder{} },
		"tokenize vote score":        func(c *stages.ChainConfig) { c.Start = stages.StartAfterDecode },
		"triage embed score monitor encode": func(c *stages.ChainConfig) {
			c.Start = stages.StartAfterVote
			c.Encoder = lengthEncoder{}
			c.Scorer.Classifier = fixedClassifier{}
			c.ObserveResults = func([]*stages.Record) {}
			c.Serializer = logfmtSerializer{}
		},
	} {
		config := newChainConfig(t, false)
		configure(&config)
		var names []string
		for _, stage := range stages.BuildChain(config) {
			names = append(names, stage.Name)
		}
		testutil.AssertEqual(t, "stage names", strings.Join(names, " "), expected)
	}
}

func TestFilterStage_ConvertsUnselectedRecordsToGaps(t *testing.T) {
	config := newChainConfig(t, false)
	config.Filter = func(record *stages.Record) bool { return record.Input.Doc.Source == "down" }
	records := processTexts(t, config, "refund", "down")
	testutil.AssertEqual(t, "kind", records[0].Kind, stages.Gap)
	testutil.AssertEqual(t, "valid records", stages.ListValidRecords(records), records[1:])
}

func TestEmbedStage_SkipsTriagedExamplesAndIsolatesPanic(t *testing.T) {
	config := newChainConfig(t, false)
	config.Encoder = lengthEncoder{}
	config.Scorer.Classifier = fixedClassifier{map[string][]float64{"a longer text": {0, 1}}}
	records := processTexts(t, config, "easy", "panic", "a longer text")
	if triaged := records[0]; triaged.GetDocumentExample().Vector != nil || !triaged.Result.Triaged || triaged.Result.Label != "billing" {
		t.Errorf("result is %+v, expected a triaged prediction of billing without a vector", triaged.Result)
	}
	testutil.AssertEqual(t, "fault", records[1].Fault.Stage+" "+records[1].Fault.Reason, "embed internal")
	testutil.AssertEqual(t, "vector", records[2].GetDocumentExample().Vector, []float32{13})
	testutil.AssertEqual(t, "Truncated", records[2].Result.Truncated, true)
}

func TestEncodeStage_SetsOutputAndReleasesState(t *testing.T) {
	const expected = `host=0 status=labeled label="outage"`
	config := newChainConfig(t, false)
	config.Serializer = logfmtSerializer{}
	record := &stages.Record{Value: []byte(`{"text":"down"}`)}
	testutil.RequireNoError(t, stages.ApplyChain(t.Context(), stages.BuildChain(config), record))
	testutil.AssertEqual(t, "output", string(record.Output), expected)
	testutil.AssertEqual(t, "state", record.State, nil)
}

func TestNewRecordStage_SkipsNonMessagesAndReturnsOtherErrors(t *testing.T) {
	stage := stages.NewRecordStage("test", func(context.Context, *stages.Record) error { return io.ErrClosedPipe })
	skipped := []*stages.Record{{Kind: stages.Tombstone}, {Kind: stages.Gap}, {Fault: &stages.Fault{}}}
	testutil.RequireNoError(t, stage.ProcessBatch(t.Context(), skipped))
	testutil.AssertEqual(t, "error", stage.ProcessBatch(t.Context(), []*stages.Record{{}}), io.ErrClosedPipe)
}
