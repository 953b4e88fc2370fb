package tokenize_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jdkato/prose/v2"

	"github.com/weakstream/weakstream/internal/testutil"
)

// prose tags repeated words incorrectly, so the reference sentences contain none.
const sentencesWithoutRepeatedWords = `The committee approved a revised budget on Tuesday after three hours of debate.
Shares in Northwind Corp. fell 4.5 percent, their steepest one-day drop since 1987.
She doesn't think we'll reach the harbor before it gets dark.
Why would anyone pay $40 for such an ugly, badly made lamp?
Engineers at www.example.org have been quietly rebuilding older bridges near Lake Tahoe.
My neighbor's dogs barked all night - nobody slept much.
honestly this update broke everything and support never answered
Send your résumé to jobs@example.org or ask @maria about openings.
If prices keep rising, smaller farms may be forced to sell land that they've held for generations.
He ran faster than his brothers but finished second; the winner came from Kenya.
Please restart the router, wait 30 seconds, then try logging in again!
Those who arrived earliest were given the best seats (and free coffee).`

func TestTagger_MatchesProse(t *testing.T) {
	modelDoc, err := prose.NewDocument("", prose.WithExtraction(false), prose.WithSegmentation(false))
	testutil.RequireNoError(t, err)
	for text := range strings.Lines(sentencesWithoutRepeatedWords) {
		reference, err := prose.NewDocument(text, prose.UsingModel(modelDoc.Model), prose.WithExtraction(false), prose.WithSegmentation(false))
		testutil.RequireNoError(t, err)
		var words, expected, actual []string
		for _, token := range reference.Tokens() {
			words = append(words, token.Text)
			expected = append(expected, token.Tag)
		}
		doc := analyzer.NewDoc(text)
		testutil.RequireNoError(t, doc.SetTokens(words, nil))
		for _, token := range doc.Tagged() {
			actual = append(actual, token.Tag)
		}
		if len(expected) < 8 || !slices.Equal(actual, expected) {
			t.Errorf("%stags     %v\nexpected %v", text, actual, expected)
		}
	}
}

// The sentence and its tags are the homonym example in chapter 5 of the NLTK book.
func TestTagger_TagsRepeatedWordsByContext(t *testing.T) {
	doc := analyzer.NewDoc("They refuse to permit us to obtain the refuse permit")
	tokens := doc.Tagged()
	actual := []string{tokens[1].Tag, tokens[3].Tag, tokens[8].Tag, tokens[9].Tag}
	testutil.AssertEqual(t, "tags", actual, []string{"VBP", "VB", "NN", "NN"})
}

// The expected tags follow the Penn Treebank tag set.
func TestTagger_TagsQuotesAndSymbolsByRule(t *testing.T) {
	doc := analyzer.NewDoc(`" 0" 🎉 :) ?!`)
	var actual []string
	for _, token := range doc.Tagged() {
		actual = append(actual, token.Tag)
	}
	testutil.AssertEqual(t, "tags", actual, []string{"``", "CD", "''", "SYM", "SYM", "."})
}
