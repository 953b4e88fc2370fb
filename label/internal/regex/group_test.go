package regex

import (
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/testutil"
)

func listGroups(pattern *Pattern, source string, groupNumber int) (groups []string) {
	var text Text
	text.SetSource(source)
	for _, match := range pattern.FindAllMatches(&text) {
		if group := pattern.FindGroup(&text, match, groupNumber); group.Start < group.End {
			groups = append(groups, source[group.Start:group.End])
		}
	}
	return groups
}

func TestFindGroup_IndexesTextAsReceived(t *testing.T) {
	for _, test := range []struct {
		expression, source string
		expected           []string
	}{
		{`zip:? (\d{5})`, "ZIP:\n  12345, zip 54321", []string{"12345", "54321"}},
		{`café (\w+)\b`, "CAFE\u0301 Zoe\u0308!", []string{"Zoe\u0308"}},
		{`"(.*?)"`, "“a” and \"b\"", []string{"a", "b"}},
		{`file (\d+)$`, "ﬁle 1\u00ad2 ", []string{"1\u00ad2"}},
		{`a(b)?c`, "ac abc", []string{"b"}},
	} {
		pattern, err := CompilePattern(test.expression, false)
		testutil.RequireNoError(t, err)
		if actual := listGroups(pattern, test.source, 1); !slices.Equal(actual, test.expected) {
			t.Errorf("groups of %q in %q = %q, expected %q", test.expression, test.source, actual, test.expected)
		}
	}
}

func TestFindGroup_MatchesStandardLibrary(t *testing.T) {
	term := rapid.SampledFrom([]string{"", "a", "b+", "a*", "(?:a|ab)", "[ab]{1,2}", `\b`, "-?", "(?:ab)*"})
	testutil.CheckProperty(t, func(t *rapid.T) {
		expression := term.Draw(t, "prefix") + "(" + term.Draw(t, "first") + term.Draw(t, "second") + ")" + term.Draw(t, "suffix")
		source := rapid.StringOfN(rapid.RuneFrom([]rune("ab-")), 0, 10, -1).Draw(t, "source")
		reference := regexp.MustCompile(expression)
		reference.Longest()
		var expected []string
		for _, groups := range reference.FindAllStringSubmatch(source, -1) {
			if groups[1] != "" {
				expected = append(expected, groups[1])
			}
		}
		pattern, err := CompilePattern(expression, true)
		if err != nil {
			t.Fatal(err)
		}
		if actual := listGroups(pattern, source, 1); !slices.Equal(actual, expected) {
			t.Fatalf("groups = %q, expected %q", actual, expected)
		}
	})
}
