package label_test

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

func TestFindMention_PrefersCaseSensitiveWholeWords(t *testing.T) {
	doc := analyzer.NewDoc("Annie met Ann and ann at Obama's")
	for mention, expected := range map[string]string{"Ann": "Ann", "ANN": "Ann|Ann|ann", "Obama s": "Obama's", "Bo": "", "?": ""} {
		testutil.AssertEqual(t, "occurrences of "+mention, formatRanges(doc.Source, label.FindMention(&doc, mention)), expected)
	}
}

func drawSortedRanges(t *rapid.T) (ranges []tokenize.Range) {
	end := 0
	for range rapid.IntRange(0, 4).Draw(t, "rangeCount") {
		start := end + rapid.IntRange(0, 4).Draw(t, "distance")
		end = start + rapid.IntRange(1, 3).Draw(t, "length")
		ranges = append(ranges, tokenize.Range{Start: start, End: end})
	}
	return ranges
}

func TestFindClosestPair_MatchesBruteForceSearch(t *testing.T) {
	testutil.CheckProperty(t, func(t *rapid.T) {
		first, second := drawSortedRanges(t), drawSortedRanges(t)
		var expected [2]tokenize.Range
		minDistance := math.MaxInt
		for _, a := range first {
			for _, b := range second {
				if distance := max(b.Start-a.End, a.Start-b.End); distance >= 0 && distance < minDistance {
					expected = [2]tokenize.Range{a, b}
					minDistance = distance
				}
			}
		}
		actual, ok := label.FindClosestPair(first, second)
		if actual != expected || ok != (minDistance < math.MaxInt) {
			t.Fatalf("pair is %v and ok is %v, expected pair %v", actual, ok, expected)
		}
		if gapRange := label.GetRangeBetween(actual); ok && gapRange.End-gapRange.Start != minDistance {
			t.Fatalf("range between the pair is %v, expected length %d", gapRange, minDistance)
		}
	})
}

// The reference is package regexp. In lowercase text, an uppercase mention has only the occurrences without word boundaries.
func TestFindMention_MatchesRegexSearch(t *testing.T) {
	testutil.CheckProperty(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[ab]{1,2}`), 1, 3).Draw(t, "words")
		doc := analyzer.NewDoc(rapid.StringMatching(`[aab ,]{0,24}`).Draw(t, "text"))
		var expected []tokenize.Range
		for _, match := range regexp.MustCompile(strings.Join(words, "[ ,]*")).FindAllStringIndex(doc.Source, -1) {
			expected = append(expected, tokenize.Range{Start: match[0], End: match[1]})
		}
		if actual := label.FindMention(&doc, strings.ToUpper(strings.Join(words, " "))); !slices.Equal(actual, expected) {
			t.Fatalf("occurrences are %v, expected %v", actual, expected)
		}
	})
}

func TestFindMention_FindsLongRepetitiveMention(t *testing.T) {
	mention := strings.Repeat("la ", 50_000) + "end"
	doc := analyzer.NewDoc(strings.Repeat("la ", 50_000) + mention)
	testutil.AssertEqual(t, "occurrences", label.FindMention(&doc, mention), []tokenize.Range{{Start: 150_000, End: len(doc.Source)}})
}
