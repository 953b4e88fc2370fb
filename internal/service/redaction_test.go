package service

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
)

const redactingTask = `
classes: [billing, other]
entities: [NAME, CARD, CITY]
default_class: other
lfs:
  - {name: pay, label: billing, keywords: [pay]}
  - {name: name, label: NAME, regex: 'Dr\. (\w+ \w+)', group: 1}
  - {name: card, label: CARD, regex: '\d{4}( \d{4}){3}', checksum: luhn, authoritative: true}
  - {name: city, label: CITY, keywords: [Oslo]}
`

const personalRecord = `{"id":"zoë quark 1","text":"🎉 Dr. Zoë Quark is here. Pay 4111 1111 1111 1111 in Oslo, zoë quark!",` +
	`"meta":{"card":4111111111111111,"note":"{\"by\":\"Zo\\u00eb Quark\"}","words":["Zo\u00eb","Quark"]}}`

func assertRedacted(t *testing.T, name, output string) {
	t.Helper()
	for _, value := range []string{"quark", "zoë", "u00eb", "1111"} {
		if strings.Contains(strings.ToLower(output), value) {
			t.Errorf("%s contains %q:\n%s", name, value, output)
		}
	}
}

func TestLabelInput_RedactsEveryFormat(t *testing.T) {
	for settings, expectedPartsByFormat := range map[string]map[string][]string{
		"output: {redact: [NAME, CARD], fields: [meta], marginals: true, offsets: utf16}": {
			"jsonl": {
				`{"id":"[NAME] 1","text":"🎉 Dr. [NAME] is here. Pay [CARD] in Oslo, [NAME]!"`, `{"start":7,"end":13,"text":"[NAME]","label":"NAME"`,
				`{"start":37,"end":41,"text":"Oslo","label":"CITY"`, `{"start":27,"end":33,"text":"[CARD]","probs":{"O":0,"NAME":0,"CARD":1,"CITY":0}}`,
				`"meta":{"card":"[CARD]","note":"{\"by\":\"[NAME]\"}","words":["[NAME]","[NAME]"]}`,
			},
			"conll": {"Pay O\n[CARD] B-CARD\nin O\nOslo B-CITY\n"},
		},
		"input: {unit: sentence}\noutput: {redact: [NAME, CARD]}": {"jsonl": {`{"start":22,"end":49,"text":"Pay [CARD] in Oslo, [NAME]!"`}},
		"output: {redact: [NAME, CARD], merge_into: weak}":        {"jsonl": {`"meta":{"card":"[CARD]"`, `"weak":{`}},
	} {
		labelModel := modeltest.NewMajorityModel(t, redactingTask+settings)
		for _, name := range export.ListFormats() {
			format, err := export.FindFormat(name, "")
			testutil.RequireNoError(t, err)
			if format.CheckSchema(labelModel.GetOutputSchema()) != nil {
				continue
			}
			var output strings.Builder
			_, err = LabelInput(t.Context(), labelModel, modeltest.NewInput(personalRecord), FileOutput{Format: format, Results: &output})
			testutil.RequireNoError(t, err)
			assertRedacted(t, name, output.String())
			testutil.AssertContains(t, output.String(), expectedPartsByFormat[name]...)
		}
	}
}

func TestReplayTopic_RedactsKeyAndHeaders(t *testing.T) {
	cluster, input := startCluster(t)
	headers := []kgo.RecordHeader{{Key: "user", Value: []byte("name=Zo%C3%AB+Quark")}, {Key: "trace", Value: []byte{0xff, 1}}}
	cluster.ProduceRecords(&kgo.Record{Topic: "in", Key: []byte("4111111111111111"), Value: []byte(personalRecord), Headers: headers})
	labelModel := modeltest.NewMajorityModel(t, redactingTask+"output: {redact: [NAME, CARD]}")
	_, err := ReplayTopic(t.Context(), labelModel, ReplayConfig{Input: input, Topics: kafka.Topics{Labels: "out"}})
	testutil.RequireNoError(t, err)
	actual := cluster.StartTopicReader("out").ReadAllRecords()[0]
	testutil.AssertEqual(t, "key", string(actual.Key), "in:0:0")
	testutil.AssertEqual(t, "headers", actual.Headers, []kgo.RecordHeader{{Key: "user", Value: []byte("name=[NAME]")}, headers[1]})
}
