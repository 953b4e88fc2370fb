package suggest

import (
	"fmt"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestBuildSuggestions_SupportsMultiLabelTasks(t *testing.T) {
	var texts []string
	for i := range 40 {
		for _, text := range []string{"refund reimbursement", "invoice", "down", "down refund reimbursement", "hello"} {
			texts = append(texts, fmt.Sprint(text, " ", i))
		}
	}
	texts = append(texts, "reimbursement", "a reimbursement", "my reimbursement")
	c := loadFittedCorpus(t, modeltest.MultiLabelTask+authoringtest.NoEncoder, authoringtest.EncodeTexts(t, texts...))
	var actual []string
	for _, suggestion := range BuildSuggestions(c, 2) {
		actual = append(actual, suggestion.Label+": "+suggestion.Keyword)
	}
	testutil.AssertEqual(t, "suggestions", actual, []string{"refund: reimbursement"})

	line, err := ReviewItem{Record: c.Records[3]}.EncodeLine(c)
	testutil.RequireNoError(t, err)
	testutil.AssertContains(t, string(line), `"review":{"label":["refund","outage"]`)
}
