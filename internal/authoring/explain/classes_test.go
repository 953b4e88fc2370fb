package explain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
)

func fitClassModel(t *testing.T, taskText, family string) *model.Model {
	t.Helper()
	lines := strings.Repeat(authoringtest.EncodeTexts(t, "refund my card", "invoice by mail", "the site is down", "hello there"), 20)
	return authoringtest.FitModel(t, authoringtest.LoadCorpus(t, taskText+"model: {encoder: none, classes: "+family+"}", lines))
}

// listVoteNames also checks that the parts sum to the score.
func listVoteNames(t *testing.T, attribution *Attribution) (names []string) {
	t.Helper()
	sum := 0.0
	for _, part := range attribution.Parts {
		sum += part.Weight
		if part.Kind == "vote" {
			names = append(names, part.Name)
		}
	}
	authoringtest.AssertNear(t, "sum of the parts", sum, attribution.Score, 1e-4)
	return names
}

func TestBuildExplanation_IncludesParentVotes(t *testing.T) {
	for _, family := range []string{"majority", "naive-bayes", "fused"} {
		attribution := explainText(t, fitClassModel(t, modeltest.HierarchyTask, family), "charged, refund, down").Attribution
		actual := fmt.Sprint(attribution.Parent, listVoteNames(t, attribution))
		testutil.AssertEqual(t, family, actual, "billing[down lost money]")
	}
}

func TestBuildExplanation_ExplainsEachLabel(t *testing.T) {
	for _, family := range []string{"majority", "fused"} {
		votesByLabel := map[string][]string{}
		for _, attribution := range explainText(t, fitClassModel(t, modeltest.MultiLabelTask, family), "charged twice, down").Labels {
			votesByLabel[attribution.SecondLabel] = listVoteNames(t, attribution)
		}
		testutil.AssertEqual(t, family, fmt.Sprint(votesByLabel), "map[not invoice:[twice money] not outage:[down] not refund:[twice money]]")
	}
}
