package label_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

// The expected matches follow from the matching rules in docs/task-file.md.
func TestSet_AppliesTextKindsAtSpanAndClassLevel(t *testing.T) {
	properNouns := []tokenTest{{Tag: values{"NNP", "NNPS"}, Op: "+"}}
	capitalized := tokenTest{Regex: `^\p{Lu}`}
	capitalizedRun := []tokenTest{{Regex: capitalized.Regex, Op: "+"}}
	notCapitalized := []tokenTest{{Not: &capitalized}}
	for _, testCase := range []struct {
		spec           label.Spec
		text, expected string
	}{
		{spec: label.Spec{Keywords: values{"refund", "charged twice"}}, text: "Refund: nonrefundable, CHARGED\n twice", expected: "Refund|CHARGED\n twice"},
		{spec: label.Spec{Keywords: values{"refund"}}, text: "refunds refundé", expected: ""},
		{spec: label.Spec{Keywords: values{"US"}, CaseSensitive: true}, text: "us US", expected: "US"},
		{spec: label.Spec{Keywords: values{"bay ridge"}}, text: "İzmir İİ to Bay Ridge", expected: "Bay Ridge"},
		{
			spec:     label.Spec{Keywords: values{"Coca-Cola", "Yahoo!", "C++", "St. John's"}},
			text:     "Coca-Cola and Yahoo! hire C++ staff in St. John's.",
			expected: "Coca-Cola|Yahoo!|C++|St. John's",
		},
		{spec: label.Spec{Keywords: values{"東京"}}, text: "明日東京2泊", expected: "東京"},
		{spec: label.Spec{Keywords: values{"McDonald's", "café"}}, text: "MCDONALD’S cafe\u0301", expected: "MCDONALD’S|cafe\u0301"},
		{spec: label.Spec{Keywords: values{"कम"}}, text: "कमी कम", expected: "कम"},
		{spec: label.Spec{Keywords: values{".net"}}, text: "end. Net income", expected: ""},
		{spec: label.Spec{Gazetteer: values{"cities"}}, text: "to New\u00a0York City or Reno-based York", expected: "New\u00a0York City|Reno|York"},
		{spec: label.Spec{Gazetteer: values{"cities"}, MinTokens: 2}, text: "Reno, New York", expected: "New York"},
		{spec: label.Spec{Gazetteer: values{"cities"}, Starts: &capitalized, CaseSensitive: true}, text: "the Hague", expected: "Hague"},
		{spec: label.Spec{Gazetteer: values{"cities"}, Before: []tokenTest{{Lower: values{"to"}}}}, text: "from Reno to York", expected: "York"},
		{spec: label.Spec{Regex: `\d+`}, text: "ab12cd 7", expected: "12|7"},
		{spec: label.Spec{Regex: `\d+`, After: []tokenTest{{Lower: values{"euros"}}}}, text: "12 days, 7 euros", expected: "7"},
		{spec: label.Spec{Regex: `^\w+`, Scope: "sentence"}, text: "One went. Two stayed.", expected: "One|Two"},
		{spec: label.Spec{Regex: `went.*stayed`, Scope: "sentence"}, text: "One went. Two stayed.", expected: ""},
		{
			spec:     label.Spec{Tokens: properNouns, Before: []tokenTest{{Lower: values{"mr.", "dr."}}}},
			text:     "Dr. Rao met Anna and Mr. John Smith.",
			expected: "Rao|John Smith",
		},
		{
			spec:     label.Spec{Tokens: properNouns, Near: &tokenTest{Lower: values{"said"}, Within: 2}},
			text:     "Anna Berg then said hello to all of us and Oslo",
			expected: "Anna Berg",
		},
		{
			spec:     label.Spec{Tokens: capitalizedRun, Contains: &tokenTest{Lower: values{"ltd"}}, CaseSensitive: true},
			text:     "Acme Tools Ltd hired Anna",
			expected: "Acme Tools Ltd",
		},
		{
			spec:     label.Spec{Tokens: append(capitalizedRun, tokenTest{Text: values{"City"}}), Before: notCapitalized, After: notCapitalized, CaseSensitive: true},
			text:     "Salt Lake City and York City Council or Sun City",
			expected: "Salt Lake City|Sun City",
		},
		{
			spec:     label.Spec{Tokens: []tokenTest{{Shape: values{"XX"}}, {Text: values{"no"}, Op: "?"}, {Shape: values{"dddd"}}}},
			text:     "AB 12345, CD no 6789, ef 1234",
			expected: "AB 12345|CD no 6789",
		},
		{spec: label.Spec{Tokens: []tokenTest{{In: values{"cities"}, Op: "+"}}}, text: "New cars in New York", expected: "New York"},
		{spec: label.Spec{Expr: `token.shape == "dd" || token.tag == "NNS"`}, text: "We saw 12 cars go by", expected: "12 cars"},
		{spec: label.Spec{Expr: `len(tokens) < 3`, Scope: "sentence"}, text: "Thanks! That was quick.", expected: "Thanks!"},
		{spec: label.Spec{Expr: `text matches "\\bÉcole\\b" && len(sentences) == 1 && "DT" in pos`}, text: "the école", expected: "the école"},
		{spec: label.Spec{Expr: `text matches "\\bcaf\\b"`}, text: "un café", expected: ""},
		{spec: label.Spec{Regex: `\bécole\b`}, text: "une école ici", expected: "école"},
		{spec: label.Spec{Regex: `\bcaf\b`}, text: "un café", expected: ""},
	} {
		spanSpec, classSpec := testCase.spec, testCase.spec
		spanSpec.Name, spanSpec.Label = "span", "E"
		classSpec.Name, classSpec.Label = "class", "no"
		set := mustCompileSet(t, newConfig(), spanSpec, classSpec)
		input := newInput(testCase.text, "")
		testutil.AssertEqual(t, "span votes on "+testCase.text, formatSpanVotes(t, set, input), testCase.expected)
		var expectedVotes []label.Vote
		if testCase.expected != "" {
			expectedVotes = []label.Vote{{LF: 0, Class: 1}}
		}
		testutil.AssertEqual(t, "class votes on "+testCase.text, mustApplyLFs(t, set, input).Classes, expectedVotes)
	}
}

// The reference is package regexp, which has no prefilter.
func TestSet_PrefilterDoesNotChangeVotes(t *testing.T) {
	voteCount := 0
	testutil.CheckProperty(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(testutil.GenerateRegex(), 1, 8).Draw(t, "patterns")
		keywords := rapid.SliceOfN(rapid.StringMatching(`[abks]{1,2}( [abks])?`), 1, 3).Draw(t, "keywords")
		specs := []label.Spec{{Name: "z", Label: "yes", Keywords: keywords}}
		for i, pattern := range patterns {
			specs = append(specs, label.Spec{Name: fmt.Sprint(i), Label: "yes", Regex: pattern})
		}
		config := newConfig()
		config.AllowsUnmatchableLFs = true
		set := mustCompileSet(t, config, specs...)
		text := rapid.StringMatching(`[abksſAK1 .\n]{0,16}`).Draw(t, "text")
		// Package regexp folds ſ to s, but does not include it in \w.
		normalizedText := strings.ReplaceAll(text, "ſ", "s")
		whitespaceReplacer := strings.NewReplacer(" ", `\s+`, "[^", "[^", "^", `^\s*`, "$", `\s*$`)
		var expected []label.Vote
		for i, pattern := range append(patterns, `\b(`+strings.Join(keywords, "|")+`)\b`) {
			if regexp.MustCompile("(?i)" + whitespaceReplacer.Replace(pattern)).MatchString(normalizedText) {
				expected = append(expected, label.Vote{LF: i})
			}
		}
		voteCount += len(expected)
		if actual := mustApplyLFs(t, set, newInput(text, "")).Classes; !slices.Equal(actual, expected) {
			t.Fatalf("votes are %v, expected %v", actual, expected)
		}
	})
	if voteCount < 1000 {
		t.Errorf("compared %d votes, expected at least 1000", voteCount)
	}
}

// drawSequence returns token tests and the equivalent regular expression, for texts with one letter per token.
func drawSequence(t *rapid.T, minStepCount int) (tests []tokenTest, expression string) {
	for range rapid.IntRange(minStepCount, 3).Draw(t, "stepCount") {
		letters := rapid.StringMatching(`[abc]{1,2}`).Draw(t, "letters")
		quantifier := rapid.SampledFrom([]string{"", "", "?", "*", "+"}).Draw(t, "quantifier")
		tests = append(tests, tokenTest{Lower: strings.Split(letters, ""), Op: quantifier})
		expression += "[" + letters + "]" + quantifier
	}
	return tests, expression
}

func TestSet_TokenPatternsMatchBruteForceSearch(t *testing.T) {
	testutil.CheckProperty(t, func(t *rapid.T) {
		spec := label.Spec{Name: "lf", Label: "E"}
		var body, beforeExpression, afterExpression string
		spec.Tokens, body = drawSequence(t, 1)
		spec.Before, beforeExpression = drawSequence(t, 0)
		spec.After, afterExpression = drawSequence(t, 0)
		within := rapid.IntRange(0, 2).Draw(t, "within")
		if within > 0 {
			spec.Near = &tokenTest{Lower: values{"c"}, Within: within}
		}
		contains := rapid.SampledFrom([]string{"", "b"}).Draw(t, "contains")
		if contains != "" {
			spec.Contains = &tokenTest{Lower: values{contains}}
		}
		letters := rapid.StringMatching(`[abc]{0,12}`).Draw(t, "letters")

		bodyPattern, beforePattern, afterPattern := regexp.MustCompile("^"+body+"$"), regexp.MustCompile(beforeExpression+"$"), regexp.MustCompile("^"+afterExpression)
		var expected []label.SpanVote
		for start := 0; start < len(letters); start++ {
			for end := len(letters); end > start; end-- {
				window := letters[max(0, start-within):start] + letters[end:min(len(letters), end+within)]
				if bodyPattern.MatchString(letters[start:end]) && beforePattern.MatchString(letters[:start]) && afterPattern.MatchString(letters[end:]) &&
					strings.Contains(letters[start:end], contains) && (within == 0 || strings.Contains(window, "c")) {
					expected = append(expected, label.SpanVote{Label: 1, Start: start, End: end})
					start = end - 1
					break
				}
			}
		}
		input := newInput(strings.Join(strings.Split(letters, ""), " "), "")
		config := newConfig()
		config.AllowsUnmatchableLFs = expected == nil // a pattern with a match must never be rejected
		if actual := mustApplyLFs(t, mustCompileSet(t, config, spec), input).Spans; !slices.Equal(actual, expected) {
			t.Fatalf("votes are %v, expected %v", actual, expected)
		}
	})
}

// 1000 keywords exceed both the initial hash table and the prefilter's keyword limit.
func TestSet_MatchesLongKeywordList(t *testing.T) {
	spec := label.Spec{Name: "lf", Label: "E"}
	for i := range 1000 {
		spec.Keywords = append(spec.Keywords, fmt.Sprint("item ", 2*i))
	}
	actual := formatSpanVotes(t, mustCompileSet(t, newConfig(), spec), newInput("item 0, item 1, item 1998, item 2000", ""))
	testutil.AssertEqual(t, "span votes", actual, "item 0|item 1998")
}

func TestSet_VotesPerSentenceWithDefaultClass(t *testing.T) {
	config := newConfig()
	config.IsSentenceLevel = true
	config.DefaultClass = "no"
	set := mustCompileSet(t, config, label.Spec{Name: "question", Label: "yes", Regex: `^why`})
	actual := mustApplyLFs(t, set, newInput("It broke. Why is that?", "")).Sentences
	testutil.AssertEqual(t, "sentence votes", actual, [][]label.Vote{{{LF: 0, Class: 1}}, {{LF: 1, Class: 0}}})
}

func TestSet_AppliesPairScopes(t *testing.T) {
	config := newConfig()
	config.HasPairs = true
	set := mustCompileSet(t, config,
		label.Spec{Name: "a", Label: "E", Regex: ".+", Scope: "between"},
		label.Spec{Name: "b", Label: "E", Regex: ".+", Scope: "left", Window: 1},
		label.Spec{Name: "c", Label: "E", Regex: ".+", Scope: "right", Window: 2})
	input := newInput("Ann left. Annie said that Ann wed Bo O'Neil last May", "")
	testutil.AssertEqual(t, "span votes without a pair", formatSpanVotes(t, set, input), "")
	input.Pair, input.HasPair = label.FindClosestPair(label.FindMention(&input.Doc, "bo o neil"), label.FindMention(&input.Doc, "Ann"))
	testutil.AssertEqual(t, "span votes", formatSpanVotes(t, set, input), "wed|that|wed|wed Bo|last May")
}

func TestSet_FindMatchRangesReportsOnlyTextKinds(t *testing.T) {
	set := mustCompileSet(t, newConfig(),
		label.Spec{Name: "a", Label: "yes", Keywords: values{"reno"}},
		label.Spec{Name: "b", Label: "yes", Gazetteer: values{"cities"}},
		label.Spec{Name: "c", Label: "yes", Regex: `\d+`},
		label.Spec{Name: "d", Label: "yes", Tokens: []tokenTest{{Lower: values{"to"}}}},
		label.Spec{Name: "e", Label: "yes", Expr: "true"},
		label.Spec{Name: "f", Field: "v"})
	input := newInput("Reno to York, 12 to 3", `{"v":"yes"}`)
	for lfIndex, expected := range []string{"Reno", "Reno|York", "12|3", "to|to", "", ""} {
		actual := formatRanges(input.Doc.Source, set.FindMatchRanges(input, &input.Doc, lfIndex))
		testutil.AssertEqual(t, "ranges of LF "+set.ListLFs()[lfIndex].Name, actual, expected)
	}
}

func TestSet_StopsWhenContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	callCount := 0
	config := newConfig()
	config.Funcs = map[string]label.Func{"cancel": {Match: func(label.Text) bool {
		callCount++
		cancel()
		return false
	}}}
	set := mustCompileSet(t, config, label.Spec{Name: "lf", Label: "yes", Func: "cancel", Scope: "sentence"})
	if _, err := set.ApplyLFs(ctx, newInput("One went. Two stayed.", "")); !errors.Is(err, context.Canceled) || callCount != 1 {
		t.Errorf("error is %v after %d calls, expected context.Canceled after 1 call", err, callCount)
	}
}

func TestSet_RepeatsFieldVoteForEachSentence(t *testing.T) {
	config := newConfig()
	config.IsSentenceLevel = true
	set := mustCompileSet(t, config, label.Spec{Name: "a", Field: "absent"}, label.Spec{Name: "b", Field: "v"})
	actual := mustApplyLFs(t, set, newInput("It broke. Why is that?", `{"v":"no"}`)).Sentences
	testutil.AssertEqual(t, "sentence votes", actual, [][]label.Vote{{{LF: 1, Class: 1}}, {{LF: 1, Class: 1}}})
}
