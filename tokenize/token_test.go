package tokenize_test

import (
	"fmt"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/tokenize"
)

func TestSplitTokensAt_AcceptsUnsortedAndDuplicateOffsets(t *testing.T) {
	const text = "a Reno-based ab12cd firm"
	doc := analyzer.NewDoc(text)
	tokens := tokenize.SplitTokensAt(text, doc.Tokens(), []int{17, 2, 6, 15, 6, 19})
	testutil.AssertEqual(t, "tokens", joinTokenTexts(tokens), "a Reno -based ab 12 cd firm")
}

// The expected shapes follow the definition of Token.shape_ in spaCy.
func TestComputeShape_TruncatesRuns(t *testing.T) {
	for word, expected := range map[string]string{"Apple-12": "Xxxxx-dd", "1234567": "dddd", "ÉCOLE": "XXXX", "naïveté": "xxxx", "C3Po": "XdXx", "": ""} {
		testutil.AssertEqual(t, "shape of "+word, tokenize.ComputeShape(word, 4), expected)
	}
}

func TestFindCoveringTokens_ReturnsOverlappingTokens(t *testing.T) {
	doc := analyzer.NewDoc("ab cd ef")
	for r, expected := range map[tokenize.Range]string{
		{Start: 0, End: 2}: "ab", {Start: 1, End: 4}: "ab cd", {Start: 2, End: 3}: "", {Start: 2, End: 6}: "cd", {Start: 8, End: 8}: "",
	} {
		first, end := tokenize.FindCoveringTokens(doc.Tokens(), r)
		testutil.AssertEqual(t, fmt.Sprint("tokens in ", r), joinTokenTexts(doc.Tokens()[first:end]), expected)
	}
}
