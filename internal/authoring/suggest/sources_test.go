package suggest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/authoring/suggest"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestBuildSuggestions_DerivesKeywordsFromFitOnlyVotes(t *testing.T) {
	var lines strings.Builder
	for _, noun := range strings.Fields("apple boat chair door egg fence glove hat ink jar kite lamp") {
		fmt.Fprintf(&lines, `{"text":"red %s","crowd":"warm"}`+"\n"+`{"text":"blue %[1]s","crowd":"cold"}`+"\n", noun)
	}
	c := authoringtest.LoadCorpus(t, "classes: [warm, cold]\nlfs: [{name: crowd, field: crowd, fit_only: true}]\n"+authoringtest.NoEncoder, lines.String())
	authoringtest.FitModel(t, c)
	testutil.AssertContains(t, authoringtest.EncodeJSON(t, suggest.BuildSuggestions(c, 1)), `"red"`, `"blue"`)
}
