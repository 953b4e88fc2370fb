package regex_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label/internal/regex"
	"github.com/weakstream/weakstream/tokenize"
)

func findAllMatches(pattern *regex.Pattern, source string) []tokenize.Range {
	var text regex.Text
	text.SetSource(source)
	return pattern.FindAllMatches(&text)
}

func findMatchTexts(t testing.TB, expression, text string) []string {
	t.Helper()
	pattern, err := regex.CompilePattern(expression, false)
	testutil.RequireNoError(t, err)
	var matchTexts []string
	for _, r := range findAllMatches(pattern, text) {
		matchTexts = append(matchTexts, text[r.Start:r.End])
	}
	if pattern.MatchText(text) != (matchTexts != nil) {
		t.Errorf("%s on %+q: MatchText and FindAllMatches are inconsistent", expression, text)
	}
	return matchTexts
}

// A patternPair is an expression and its equivalent for package regexp.
type patternPair struct{ expression, reference string }

// drawPatternPair uses lazy quantifiers only if isLazy is set.
func drawPatternPair(t *rapid.T, depth int, isLazy bool) patternPair {
	if depth == 0 {
		var atoms []patternPair
		for atom := range strings.FieldsSeq(`a b k K ab ask 1 \. . (?s:.) \w \W \d \s \S \n \t \r \x20 \n\n [ab] [^a] [^\n] [^\w] [^\s] [\s\S]
			[^\S\n] [\t\x20] [a\x20] \b \B (?m:^) (?m:$) (?-i:K)`) {
			atoms = append(atoms, patternPair{atom, atom})
		}
		// Only literal spaces and the anchors of the text accept additional whitespace.
		atoms = append(atoms, patternPair{`a b`, `a\s+b`}, patternPair{`(?: )`, `\s+`}, patternPair{`^`, `^\s*`}, patternPair{`$`, `\s*$`})
		return rapid.SampledFrom(atoms).Draw(t, "atom")
	}
	left := drawPatternPair(t, depth-1, isLazy)
	switch rapid.IntRange(0, 4).Draw(t, "kind") {
	case 0:
		right := drawPatternPair(t, depth-1, isLazy)
		return patternPair{"(" + left.expression + "|" + right.expression + ")", "(" + left.reference + "|" + right.reference + ")"}
	case 1, 2:
		quantifier := rapid.SampledFrom([]string{"?", "*", "+", "{2}", "{1,2}", "{2,}", "{,2}"}).Draw(t, "quantifier")
		if isLazy && rapid.Bool().Draw(t, "isLazy") {
			quantifier += "?"
		}
		return patternPair{"(?:" + left.expression + ")" + quantifier, "(?:" + left.reference + ")" + strings.Replace(quantifier, "{,", "{0,", 1)}
	}
	right := drawPatternPair(t, rapid.IntRange(0, depth-1).Draw(t, "depth"), isLazy)
	return patternPair{left.expression + right.expression, left.reference + right.reference}
}

// The reference is package regexp, whose \b, \s and \w are equivalent on this text.
func TestPattern_MatchesStandardLibraryOnASCII(t *testing.T) {
	testutil.CheckProperty(t, func(t *rapid.T) {
		isLazy := rapid.Bool().Draw(t, "isLazy")
		pair := drawPatternPair(t, rapid.IntRange(0, 3).Draw(t, "depth"), isLazy)
		if isLazy { // ensures one lazy quantifier
			pair = patternPair{pair.expression + "1??", pair.reference + "1??"}
		}
		isCaseSensitive := rapid.Bool().Draw(t, "case")
		reference := regexp.MustCompile(map[bool]string{false: "(?i)"}[isCaseSensitive] + pair.reference)
		if !isLazy {
			reference.Longest()
		}
		pattern, err := regex.CompilePattern(pair.expression, isCaseSensitive)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[abksAK1 .\n\t\r]{0,20}`), 3, 3).Draw(t, "texts") {
			isMatch := reference.MatchString(text)
			if actual := pattern.MatchText(text); actual != isMatch {
				t.Fatalf("%s on %q: MatchText returned %v, expected %v", pair.expression, text, actual, isMatch)
			}
			var expected []tokenize.Range
			hasNonSpace := false
			for _, bounds := range reference.FindAllStringIndex(text, -1) {
				if bounds[1] > bounds[0] {
					expected = append(expected, tokenize.Range{Start: bounds[0], End: bounds[1]})
				}
				hasNonSpace = hasNonSpace || strings.TrimSpace(text[bounds[0]:bounds[1]]) != ""
			}
			if actual := findAllMatches(pattern, text); !slices.Equal(actual, expected) {
				t.Fatalf("%s on %q: FindAllMatches returned %v, expected %v", pair.expression, text, actual, expected)
			}
			if isMatch && !pattern.CanMatch(hasNonSpace) {
				t.Fatalf("%s matches %q, but CanMatch(%v) returned false", pair.expression, text, hasNonSpace)
			}
		}
	})
}

// A text that a pattern matches must contain its required literals, in any spelling it matched.
func TestPattern_RequiredLiteralsOccurInEveryMatchingText(t *testing.T) {
	fragments := []string{
		"a", "s", "ss", "ß", "f", "fi", "ﬁ", "i", "İ", "i\u0307", "ａ", "Ⓐ", "é", "e\u0301", "1", "1\ufe0f\u20e3", "_", ".", "…", "'", "’", " ", "\n", "\u00a0",
		"\u00ad", "\u200b", "\u200d", "❤", "❤\ufe0f", "‼\ufe0f", "👍", "👍🏽", "👩\u200d🚒", "🇺🇸", "ᾳ", "αι", "µ",
	}
	atoms := slices.Concat(fragments, strings.Fields(`\b \B ^ $ \w \W \W* \s \S \d [0-9] [^a] [^\x00-\x7f] [!-~] \u00ad \u00a0 \uff41 \p{So} [ａ-ｚ] [ßｓ]
		[\x{1f44d}-\x{1f452}] \x{1f3fd} \p{Cf} \pM`))
	matchCount := 0
	testutil.CheckProperty(t, func(t *rapid.T) {
		expression := strings.Join(rapid.SliceOfN(rapid.SampledFrom(atoms), 1, 3).Draw(t, "atoms"), "")
		pattern, err := regex.CompilePattern(expression, false)
		if err != nil {
			t.Fatal(err)
		}
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 30).Draw(t, "fragments"), "")
		if !pattern.MatchText(text) {
			return
		}
		matchCount++
		for _, clause := range pattern.ListRequiredLiterals(true) {
			if regex.NewLiteralSet(clause).AppendOccurrences(nil, text) == nil {
				t.Fatalf("%+q matches %+q, which has none of %+q", expression, text, clause)
			}
		}
	})
	if matchCount < 100 {
		t.Errorf("checked %d matching texts, expected at least 100", matchCount)
	}
}

type matchCase struct{ expression, text, expected string }

func assertMatchTexts(t *testing.T, testCases []matchCase) {
	t.Helper()
	for _, testCase := range testCases {
		if actual := strings.Join(findMatchTexts(t, testCase.expression, testCase.text), "|"); actual != testCase.expected {
			t.Errorf("%+q on %+q: matches are %+q, expected %+q", testCase.expression, testCase.text, actual, testCase.expected)
		}
	}
}

// The expected values are from Python's re.finditer with re.I.
func TestPattern_MatchesAsPython(t *testing.T) {
	assertMatchTexts(t, []matchCase{
		{expression: `\bécole\b`, text: "une École ici", expected: "École"},
		{expression: `\bcaf\b`, text: "un café", expected: ""},
		{expression: `\w+`, text: "naïve Привет ٣٤", expected: "naïve|Привет|٣٤"},
		{expression: `\d+`, text: "٣٤ and 56", expected: "٣٤|56"},
		{expression: `[^\W\d_]+`, text: "ιδέα_42é", expected: "ιδέα|é"},
		{expression: `[\w-]+`, text: "a-é ^", expected: "a-é"},
		{expression: `[]\w]+`, text: "a]é [", expected: "a]é"},
		{expression: `\Bß\W`, text: "ß! groß!", expected: "ß!"},
		{expression: `izmir\Z`, text: "izmir İzmir", expected: "İzmir"},
		{expression: `caf\u00e9`, text: "café", expected: "café"},
		{expression: `[\x{a0}-\x{ffff}]+`, text: "é 'è'", expected: "é|è"},
		{expression: `<.+?>`, text: "<b>late</b>", expected: "<b>|</b>"},
		{expression: `\d{2,4}?`, text: "12345", expected: "12|34"},
		{expression: `(new|new york)\w*?`, text: "New York", expected: "New"},
		{expression: `#\d{,2}x{,}`, text: "#123 #xx", expected: "#12|#xx"},
		{expression: `a\{,2}|[{,2}]b`, text: "a{,2} 0b", expected: "a{,2}"},
		{expression: `to[^\n]*`, text: "to New\nYork", expected: "to New"},
		{expression: `to.*`, text: "to New\nYork", expected: "to New"},
		{expression: `(?s)to.*`, text: "to New\nYork", expected: "to New\nYork"},
		{expression: `(?m)^>.*$`, text: "2 > 1\n> quoted\nreply", expected: "> quoted"},
		{expression: `\n>`, text: "2 > 1", expected: ""},
		{expression: `a\tb`, text: "a b a\tb", expected: "a\tb"},
		{expression: `\n\s*\n`, text: "a\nb\n \nc", expected: "\n \n"},
		{expression: `\w\s{2,}\w`, text: "a b, c \td", expected: "c \td"},
		{expression: `^\s+hi`, text: " hi", expected: " hi"},
		{expression: `^\s+hi`, text: "hi", expected: ""},
		{expression: `[\u2028\f]`, text: "a \u2028b\f", expected: "\u2028|\f"},
		{expression: `a\sb`, text: "a\x1cb a\u2003b a\u0085b a  b", expected: "a\x1cb|a\u2003b|a\u0085b"},
		{expression: `[\s-.]+`, text: "a\t-.b", expected: "\t-."},
		{expression: `name: [a-z ]+`, text: "Name: Ann Lee\nAge", expected: "Name: Ann Lee"},
		{expression: `[^\x00-\x7f]`, text: "it’s\u00a0ａ\u200b' a", expected: "’|\u00a0|ａ|\u200b"},
		{expression: `[ -~]+`, text: "it’s", expected: "it|s"},
		{expression: `\u00a0|\uff41`, text: "a b\u00a0ａ", expected: "\u00a0|ａ"},
		{expression: `\w\u200b\w`, text: "ab c\u200bd", expected: "c\u200bd"},
		{expression: "\u200b", text: "ab c\u200bd", expected: "\u200b"},
		{expression: `^.{3}$`, text: "Maß", expected: "Maß"},
		{expression: `[a-z]+`, text: "Maß ılık", expected: "Ma|ılık"},
		{expression: `İz|x`, text: "iz IZ İz", expected: "iz|IZ|İz"},
		{expression: `\d+`, text: "10² 1½", expected: "10|1"},
		{expression: `\bacme\b`, text: "Acme™", expected: "Acme"},
	})
}

// The expected values follow from the matching rules in docs/task-file.md.
func TestPattern_MatchesEquivalentText(t *testing.T) {
	assertMatchTexts(t, []matchCase{
		{expression: `(?-i)[A-Z]+`, text: "abCD", expected: "CD"},
		{expression: `new|new york`, text: "New York", expected: "New York"},
		{expression: `a b|a-c|c\ d|\Qe f\E`, text: "a\r\n\u00a0b c\td e  f", expected: "a\r\n\u00a0b|c\td|e  f"},
		{expression: `a  ?b`, text: "ab a b", expected: "a b"},
		{expression: `a {2,}b`, text: "a b a \nb", expected: "a \nb"},
		{expression: `sign[ -]?in`, text: "sign\n in, sign-in, signin", expected: "sign\n in|sign-in|signin"},
		{expression: `^hi$`, text: "\ufeff hi\r\n", expected: " hi\r\n"},
		{expression: "cafe\u0301", text: "café", expected: "café"},
		{expression: `cafe\u0301`, text: "café cafe\u0301", expected: "café|cafe\u0301"},
		{expression: `cafe|caf[^é]`, text: "cafe\u0301", expected: ""},
		{expression: `it’s`, text: "it's it’s", expected: "it's|it’s"},
		{expression: `“[^”]*”`, text: `“a” and "b"`, expected: `“a”|"b"`},
		{expression: `"[^"]*"`, text: `“a” and “b”`, expected: `“a”|“b”`},
		{expression: `stra(ß|x)e`, text: "STRASSE STRAẞE", expected: "STRASSE|STRAẞE"},
		{expression: `strasse|strasbourg`, text: "Straße", expected: "Straße"},
		{expression: `(?-i)strasse`, text: "straße", expected: ""},
		{expression: `stras`, text: "Straße", expected: ""},
		{expression: `\bid-\d{2}\b`, text: "ＩＤ\u2011１２", expected: "ＩＤ\u2011１２"},
		{expression: `ｏﬃce`, text: "office", expected: "office"},
		{expression: `\b[a-z]{6}\b|\S*ine`, text: "oﬃce deﬁne’s reﬁned", expected: "oﬃce|deﬁne|reﬁne"},
		{expression: `ok\.{3}`, text: "ok…", expected: "ok…"},
		{expression: `ガス`, text: "ｶﾞｽ", expected: "ｶﾞｽ"},
		{expression: `\bpayment\b`, text: "\u200bpay\u00ad\u2060ment\u200b", expected: "pay\u00ad\u2060ment"},
		{expression: `\bment|pay\b|\Wment`, text: "pay\u00adment", expected: ""},
		{expression: "pay\u00adment", text: "payment", expected: "payment"},
		{expression: `\w+`, text: "a\u200db c", expected: "a\u200db|c"},
		{expression: "☎\ufe0f+", text: "☎☎\ufe0f", expected: "☎☎\ufe0f"},
		{expression: `\u260e\ufe0f`, text: "☎ ☎\ufe0f", expected: "☎|☎\ufe0f"},
		{expression: `🇪🇸`, text: "🇩🇪🇸🇪 🇩🇪🇪🇸", expected: "🇪🇸"},
		{expression: `👨|🍳`, text: "👨\u200d🍳 🍳", expected: "🍳"},
		{expression: "👨\u200d🍳", text: "👨🍳 👨🏿\u200d🍳", expected: "👨🏿\u200d🍳"},
		{expression: `👏+`, text: "👏🏽👏", expected: "👏🏽👏"},
		{expression: `👏🏽`, text: "👏 👏🏿 👏🏽", expected: "👏🏽"},
		{expression: `\p{So}`, text: "🇩🇪🇸🇪👨\u200d🍳", expected: "🇩🇪|🇸🇪|👨\u200d🍳"},
		{expression: `#`, text: "#\ufe0f\u20e3", expected: ""},
	})
}

func TestPattern_CanMatch(t *testing.T) {
	for expression, expected := range map[string][2]bool{ // without and with requiresNonSpace
		`^a\s{2,}\bb$`: {true, true},
		`(?m)a$\n^b`:   {true, true},
		`\n\n`:         {true, false},
		`\b`:           {true, false},
		`\d*?`:         {true, false},
		`a^b`:          {false, false},
		`$5`:           {false, false},
		`a\bb`:         {false, false},
		`\$\b,`:        {false, false},
		`[^\s\S]`:      {false, false},
	} {
		pattern, err := regex.CompilePattern(expression, false)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, expression, [2]bool{pattern.CanMatch(false), pattern.CanMatch(true)}, expected)
	}
}

func TestPattern_MatchesLongTexts(t *testing.T) {
	if actual := len(findMatchTexts(t, `a(.*b)?`, strings.Repeat("a", 200_000))); actual != 200_000 {
		t.Errorf("match count of a pattern whose optional suffix never matches: actual %d, expected 200000", actual)
	}
	if actual := len(findMatchTexts(t, `\u200b`, strings.Repeat("\u200b", 50_000)+"a")); actual != 50_000 {
		t.Errorf("match count in a run of invisible characters: actual %d, expected 50000", actual)
	}
	// This pattern requires 2^15 states, which exceeds the cache limit.
	var text strings.Builder
	for i := range 3000 {
		for bit := range 15 {
			text.WriteByte("ab"[i*7919>>bit&1])
		}
	}
	text.WriteString("abbbbbbbbbbbbbbc")
	if actual := findMatchTexts(t, `a[ab]{14}c`, text.String()); !slices.Equal(actual, []string{"abbbbbbbbbbbbbbc"}) {
		t.Errorf("matches are %q, expected only the suffix of the text", actual)
	}
}

func TestCompilePattern_ErrorsIncludeHint(t *testing.T) {
	for expression, expected := range map[string]string{
		`(\w+`:                     "missing closing ) in `(\\w+`",
		`(?<=mr )\w+`:              "before, after or near",
		`(a)\1`:                    "backreferences",
		"\bfree\b":                 "single quotes",
		strings.Repeat("a", 70000): "limit",
	} {
		_, err := regex.CompilePattern(expression, false)
		testutil.AssertErrorContains(t, err, expected)
	}
}

// The expected clauses are derived manually from the patterns.
func TestPattern_ListsRequiredLiterals(t *testing.T) {
	for expression, expected := range map[string][][]string{
		`\bIt\b`:        {{" it "}},
		`ab.*refund`:    {{"refund"}, {"ab"}},
		`colou?r`:       {{"color", "colour"}},
		`pay(ment)?`:    {{"pay"}},
		`a\.b`:          {{"a . b"}},
		`cat.*|.*horse`: {{"cat", "horse"}},
		`cat|.*`:        nil,
	} {
		pattern, err := regex.CompilePattern(expression, false)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, expression, pattern.ListRequiredLiterals(true), expected)
	}
}

// The reference is a substring search in the converted text.
func TestLiteralSet_MatchesSubstringSearch(t *testing.T) {
	testutil.CheckProperty(t, func(t *rapid.T) {
		// The first literal has every symbol of the texts, so that none is read as a space.
		literals := append([]string{"._é"}, rapid.SliceOfN(rapid.StringMatching(`[as1 .é]{1,4}`), 1, 8).Draw(t, "literals")...)
		for i, literal := range literals {
			literals[i] = string(regex.AppendSpacedText(nil, literal))
		}
		text := rapid.StringMatching(`([asAz1 \n._éÉßａ\x{ad}]|e\x{301}){0,24}`).Draw(t, "text")
		spacedText := string(regex.AppendSpacedText(nil, " "+tokenize.FoldText(text).Text+" "))
		occurrences := regex.NewLiteralSet(literals).AppendOccurrences(nil, text)
		for i, literal := range literals {
			if actual := slices.Contains(occurrences, i); actual != strings.Contains(spacedText, literal) {
				t.Fatalf("occurrence of %q in %q: actual %v, expected %v", literal, spacedText, actual, !actual)
			}
		}
	})
}

func TestAppendSpacedText_MarksWordBoundaries(t *testing.T) {
	actual := regex.AppendSpacedText([]byte(" "), "\tIt's  A_1,(b)")
	testutil.AssertEqual(t, "spaced text", string(actual), " it ' s a _ 1 , ( b ) ")
}
