package tokenize_test

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/tokenize"
)

var analyzer = tokenize.NewAnalyzer()

func joinTokenTexts(tokens []tokenize.Token) string {
	var texts []string
	for _, token := range tokens {
		texts = append(texts, token.Text)
	}
	return strings.Join(texts, " ")
}

// The expected tokens are written manually; contractions follow the Penn Treebank conventions.
func TestDoc_SplitsTokens(t *testing.T) {
	for text, expected := range map[string]string{
		"No I don't.":                      "No I do n't .",
		"I’ve seen O'Malley's “new” car":   `I 've seen O'Malley 's " new " car`,
		"Ask DR. Rao. Or mr. J. Li.":       "Ask DR. Rao . Or mr. J. Li .",
		"now,ok...thx!!":                   "now , ok ... thx !!",
		"$1,200.50 (12%) at 10:30 on 1/2":  "$ 1,200.50 ( 12 % ) at 10:30 on 1/2",
		"Reno/Tahoe—C++ and Coca-Cola":     "Reno / Tahoe — C++ and Coca-Cola",
		"see https://a.example/b?c=1, ok":  "see https://a.example/b?c=1 , ok",
		"(mail a.b@example.org).":          "( mail a.b@example.org ) .",
		"Reno👩\u200d🚒🎉 :) #tag @me":        "Reno 👩\u200d🚒 🎉 :) #tag @me",
		"明日東京2泊":                           "明 日 東 京 2 泊",
		"the U.S. said 'never' in\u00a0it": "the U.S. said ' never ' in it",
		"ȺȺȺȺ's end\ufeff":                 "ȺȺȺȺ 's end",
		"a" + strings.Repeat("!", 32000):   "a " + strings.Repeat("!", 32000),
	} {
		doc := analyzer.NewDoc(text)
		testutil.AssertEqual(t, "tokens", joinTokenTexts(doc.Tokens()), expected)
	}
}

func TestDoc_SplitsTokensAtMarkupAndMissingSpaces(t *testing.T) {
	for text, expected := range map[string]string{
		"<li>Ms. Ito</li><br/>Then":                            "< li > Ms. Ito < / li > < br / > Then",
		`<a href="https://a.example/b">Ito</a>`:                `< a href= " https://a.example/b " > Ito < / a >`,
		"<td>ito@a.example</td>":                               "< td > ito@a.example < / td >",
		"&quot;Ito&quot;&nbsp;&#39;s R&D":                      "&quot; Ito &quot; &nbsp; &#39; s R&D",
		"_Ms. Ito_, __bold__ *it* ~~no~~ `code`.":              "_ Ms. Ito _ , __ bold __ * it * ~~ no ~~ ` code ` .",
		"[Ito](https://a.example) _ito@a.example_":             "[ Ito ] ( https://a.example ) _ ito@a.example _",
		"snake_case a__b f*ck @ito_ -_- a->b x<=30 ok<3":       "snake_case a__b f*ck @ito_ -_- a -> b x <= 30 ok <3",
		"a@b.example,c@d.example":                              "a@b.example , c@d.example",
		"late.Refund now.I paid 20.Then (x).Écrit":             "late . Refund now . I paid 20 . Then ( x ) . Écrit",
		"Dr.Ito, J.Smith, U.S.Army, stop.NOW":                  "Dr. Ito , J. Smith , U.S. Army , stop . NOW",
		"Shop.Com a.PDF Ph.D B.Sc java.util.List 1.5":          "Shop.Com a.PDF Ph.D B.Sc java.util.List 1.5",
		"Ann.Lee@a.example mail.Shop.example":                  "Ann.Lee@a.example mail.Shop.example",
		"re\u200bfund re\u2060fund\u200e. \u200f Dr.\u200bIto": "refund refund . Dr. Ito",
		"🇦🇺🇸🇪 1\ufe0f\u20e3go 👍🏽👍":                             "🇦🇺 🇸🇪 1\u20e3 go 👍🏽 👍",
	} {
		doc := analyzer.NewDoc(text)
		testutil.AssertEqual(t, "tokens", joinTokenTexts(doc.Tokens()), expected)
	}
}

func TestDoc_SplitsSentences(t *testing.T) {
	doc := analyzer.NewDoc(" Dr. Rao paid. Did it work?\n\nNo title\n\n行く。来る")
	var actual []string
	for _, sentence := range doc.Sentences() {
		actual = append(actual, sentence.Text()+"="+joinTokenTexts(sentence.Tokens()))
	}
	expected := []string{"Dr. Rao paid.=Dr. Rao paid .", "Did it work?=Did it work ?", "No title=No title", "行く。=行 く 。", "来る=来 る"}
	testutil.AssertEqual(t, "sentences", actual, expected)
}

func TestDoc_TokensAndSentencesCoverAllText(t *testing.T) {
	isVisible := func(r rune) bool {
		return unicode.IsGraphic(r) && !unicode.In(r, unicode.White_Space, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	}
	removeWhitespace := func(text string) string { return strings.Join(strings.Fields(text), "") }
	posTags := tokenize.ListPOSTags()
	testutil.CheckProperty(t, func(t *rapid.T) {
		markupText := rapid.StringMatching(`(Ab|a|Dr|Fig|[12]\. |</p>|<br>|&lt;|[-_*<>.?)"3 \n\r•।\x{200b}\x{20e3}]){0,24}`)
		text := rapid.OneOf(testutil.GenerateUnicodeText(), markupText).Draw(t, "text")
		doc := analyzer.NewDoc(text)
		sentinel := tokenize.Token{Range: tokenize.Range{Start: len(text), End: len(text) + 1}, Tag: "."}
		previousEnd := 0
		for _, token := range append(slices.Clone(doc.Tagged()), sentinel) {
			if token.Start < previousEnd || token.End <= token.Start || !slices.Contains(posTags, token.Tag) {
				t.Fatalf("invalid token %+v after offset %d", token, previousEnd)
			}
			if skipped := text[previousEnd:token.Start]; strings.ContainsFunc(skipped, isVisible) {
				t.Fatalf("no token covers %q", skipped)
			}
			previousEnd = token.End
		}
		var sentenceText strings.Builder
		for _, sentence := range doc.Sentences() {
			sentenceText.WriteString(sentence.Text())
		}
		if actual, expected := removeWhitespace(sentenceText.String()), removeWhitespace(text); actual != expected {
			t.Fatalf("text of the sentences: actual %q, expected %q", actual, expected)
		}
	})
}

func TestDoc_SetTokensValidatesAndAppliesToParts(t *testing.T) {
	doc := analyzer.NewDoc("a Reno-based firm")
	testutil.AssertErrorContains(t, doc.SetTokens([]string{"a", "firm"}, []string{"DT"}), "2 tokens and 1 part-of-speech tags")
	testutil.AssertErrorContains(t, doc.SetTokens([]string{"firm", "a"}, nil), "token 1 is not in the text")
	testutil.RequireNoError(t, doc.SetTokens([]string{"a", "Reno-based", "firm"}, []string{"DET", "ADJ", "NOUN"}))

	part := doc.Part(tokenize.Range{Start: 2, End: 6})
	expected := []tokenize.Token{{Range: tokenize.Range{Start: 2, End: 12}, Text: "Reno-based", Lower: "reno-based", Tag: "ADJ"}}
	testutil.AssertEqual(t, "tokens of the part", part.Tagged(), expected)
	testutil.AssertEqual(t, "HasGivenTokens", part.HasGivenTokens(), true)
}

func BenchmarkDoc(b *testing.B) {
	texts := map[string]string{"prose": sentencesWithoutRepeatedWords}
	for _, unit := range []string{"!", "(", ".", "a.", "'s", "$", "%*", "🎉", "a@", "\u0301", ". ", "A. ", " ", "_", "_a", "<", "&a", ".Ab", "Ab.", " Fig. 1", "\n- a", "\n", " 1. a", "।", "</p>", "🇦", "\u200b", "a-", " (a", ".\" ", "</b>"} {
		texts["run of "+unit] = "a" + strings.Repeat(unit, 32000)
	}
	for name, text := range texts {
		b.Run(name, func(b *testing.B) {
			warmupDoc := analyzer.NewDoc("Load the models.")
			warmupDoc.Sentences()[0].Tagged()
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				doc := analyzer.NewDoc(text)
				doc.Tagged()
				doc.Sentences()
				doc.Normalized(false)
			}
		})
	}
}
