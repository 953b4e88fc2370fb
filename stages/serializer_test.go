package stages_test

import (
	"testing"
	"time"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// The expected objects follow docs/output.md.
func TestResultSerializer_WritesDocumentedKeys(t *testing.T) {
	probs := []stages.Prob{{Label: "a", P: 0.000001}, {Label: `"b"`, P: 0.999999}}
	record := &stages.Record{State: &stages.State{
		Input: label.Input{JSON: "{\"user\": {\"id\":\n9223372036854775809}}"},
		Result: stages.Result{
			ID: "1", Text: "x\u2028", Truncated: true,
			Classification: stages.Classification{
				Label: "a", Confidence: 0.5, Status: stages.Labeled, Probs: probs, Triaged: true,
				Votes:       []stages.NamedVote{{LF: "lf", Label: "a"}},
				Likelihoods: []stages.Likelihood{{LF: "lf", LogDensity: -12.05, Posterior: new(1.0)}},
			},
			Sentences: []stages.Sentence{{End: 1, Text: "x", Classification: stages.Classification{Status: stages.Tie}}},
			Spans:     []stages.Span{{End: 1, Text: "x", Label: "E", Confidence: 1, Votes: []string{"p", "q"}}},
			Tokens:    []stages.Token{{End: 1, Text: "x"}},
		},
	}}
	assertOutput := func(schema stages.OutputSchema, expected string) {
		t.Helper()
		actual, err := stages.NewResultSerializer(schema).AppendOutput(nil, record)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "output", string(actual), expected)
	}
	assertOutput(stages.OutputSchema{Schema: infer.Schema{Classes: []string{"a", `"b"`}}, ModelID: "m", IncludeText: true, Fields: []string{"user", "absent"}},
		`{"id":"1","text":"x\u2028","label":"a","confidence":0.5,"status":"labeled","probs":{"a":0.000001,"\"b\"":0.999999},"votes":{"lf":"a"},`+
			`"triaged":true,"likelihoods":{"lf":{"log_density":-12.05,"posterior":1}},"truncated":true,`+
			`"fields":{"user":{"id":9223372036854775809},"absent":null},"model":"m"}`)

	record.Origin = stages.Origin{Name: "in", IsTopic: true, Partition: 2, Offset: 7, Time: time.UnixMilli(1500).In(time.FixedZone("", 3600))}
	assertOutput(stages.OutputSchema{Schema: infer.Schema{Entities: []string{"E"}}, ModelID: "m", IsSentenceLevel: true, IncludeMarginals: true},
		`{"id":"1","sentences":[{"start":0,"end":1,"label":null,"confidence":0,"status":"tie","probs":{},"votes":{}}],`+
			`"spans":[{"start":0,"end":1,"label":"E","confidence":1,"votes":["p","q"]}],"tokens":[{"start":0,"end":1,"probs":{}}],`+
			`"truncated":true,"model":"m","source":{"topic":"in","partition":2,"offset":7,"timestamp":"1970-01-01T00:00:01.5Z"}}`)
}

func TestEscapeControlCharacters_EscapesDeleteAndC1Controls(t *testing.T) {
	testutil.AssertEqual(t, "JSON", string(stages.EscapeControlCharacters([]byte("\"\x7f\u009bé\""))), `"\u007f\u009bé"`)
}
