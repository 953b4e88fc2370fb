package export_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// exportText labels one text by majority vote, and returns the output in formatName.
func exportText(t *testing.T, taskText, formatName, text string) (string, error) {
	t.Helper()
	labelModel := modeltest.NewMajorityModel(t, taskText)
	format, err := export.FindFormat(formatName, "")
	testutil.RequireNoError(t, err)
	config := labelModel.GetChainConfig()
	if format.IsSerialized {
		config = labelModel.GetOutputChainConfig()
	}
	records := modeltest.ParseRecords(`{"id":"a","text":"` + text + `"}`)
	testutil.RequireNoError(t, stages.ApplyChain(t.Context(), stages.BuildChain(config), records...))
	var output strings.Builder
	sink, err := format.NewSink(&output, labelModel.GetOutputSchema())
	if err != nil {
		return "", err
	}
	_, err = sink.Write(t.Context(), records)
	err = errors.Join(err, sink.Close(t.Context()))
	return output.String(), err
}

func TestSink_WritesParentsAndLabelLists(t *testing.T) {
	const hierarchy, multiLabel = modeltest.HierarchyTask, modeltest.MultiLabelTask
	// A parent vote has a likelihood ratio of 9, so it turns the uniform distribution into 9 : 9 : 1.
	for _, test := range []struct{ taskText, format, text, expected string }{
		{hierarchy, "jsonl", "charged", `"label":null,"confidence":0.473684,"status":"tie","probs":{"refund":0.473684,"invoice":0.473684,"outage":0.052632},` +
			`"parent":"billing","parent_probs":{"billing":0.947368,"outage":0.052632},"votes":{"money":"billing"}`},
		{hierarchy, "jsonl", "charged, refund, down", `"label":"refund","confidence":0.9,`},
		{hierarchy, "jsonl", "hello", `"parent":null,`},
		{hierarchy + "model: {min_confidence: 0.95}", "jsonl", "charged", `"parent":null,`},
		{hierarchy + "model: {min_confidence: 0.95, thresholds: {billing: 0.9}}", "jsonl", "charged", `"parent":"billing",`},
		{hierarchy + "model: {thresholds: {billing: 1}}", "jsonl", "refund, charged, down", `"parent":"billing",`},
		{hierarchy + "output: {top_k: 1}", "csv", "down", "id,text,label,confidence,status,prob_refund,prob_invoice,prob_outage,parent,parent_probs,votes,model\n" +
			`a,down,outage,1,labeled,,,1,outage,"{""billing"":0,""outage"":1}","{""down"":""outage""}",test`},
		{multiLabel, "jsonl", "twice, down", `"text":"twice, down","labels":["refund","invoice","outage"],"status":"labeled","probs":{"refund":1,"invoice":1,"outage":1},` +
			`"parents":["billing","outage"],"parent_probs":{"billing":1,"outage":1},"votes":{"down":"outage","twice":["refund","invoice"]},"model"`},
		{multiLabel, "jsonl", " ", `"labels":[],"status":"no_votes","probs":{"refund":0,"invoice":0,"outage":0},"parents":[],`},
		{multiLabel, "jsonl", "charged", `"labels":[],"status":"low_confidence","probs":{"refund":0,"invoice":0,"outage":0},"parents":["billing"],`},
		{multiLabel + "input: {unit: sentence}", "jsonl", "It is down. Refund it.", `"text":"Refund it.","labels":["refund"]`},
		{multiLabel, "csv", "twice", "id,text,labels,status,prob_refund,prob_invoice,prob_outage,parents,parent_probs,votes,model\n" +
			`a,twice,"[""refund"",""invoice""]",labeled,1,1,0,"[""billing""]",`},
		{multiLabel, "label-studio", "twice", `"choices":["refund","invoice"]`},
	} {
		actual, err := exportText(t, test.taskText, test.format, test.text)
		testutil.RequireNoError(t, err)
		testutil.AssertContains(t, actual, test.expected)
	}
}

func TestSink_VoteMatrixRejectsParentVotes(t *testing.T) {
	_, err := exportText(t, modeltest.HierarchyTask, "votes", "down")
	testutil.AssertErrorContains(t, err, `LF "money"`, "CSV")
}
