package tokenize

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jdkato/prose/v3/segment"
)

// numberAbbreviations precede a number, as in "Fig. 3". They are compared case-insensitively.
var numberAbbreviations = strings.Fields(`fig figs tab tbl eq eqn eqs no nos nr num vol vols p pp pg ch chap sec sect art para par
	cl app ref refs appr ca c circa est abt avg min max ext tel ph fax ver vers v rev ed apt ste rm fl bldg rt rte hwy
	inv acct acc ord po qty amt bal pt pts op ex exh doc rs dept suppl supp subsec sched prop thm lem cor def alg
	jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat sun`)

// nonFinalAbbreviations never end a sentence.
var nonFinalAbbreviations = strings.Fields(`approx cf vs incl excl`)

// ambiguousAbbreviations are also words, or units that follow a number, when they are in lowercase.
var ambiguousAbbreviations = strings.Fields(`tab no art par app est min max sec ed pt pts op ex doc fax mar wed sat sun ref prop def`)

// numberPrefixPattern matches the start of a number, an amount, an identifier such as A-12, or a Roman numeral.
var numberPrefixPattern = regexp.MustCompile(`^(?:[(#~+\p{Sc}]?\p{Nd}|[A-Z]{1,4}-?\d|(?:[IVX]{2,}|[VX])\b)`)

// splitSentences returns the sentences of text. The English model runs on each block.
func (a *Analyzer) splitSentences(text string) (sentences []Range) {
	for _, block := range a.splitBlocks(text) {
		sentences = appendBlockSentences(sentences, a.getSegmenter(), text, block)
	}
	return sentences
}

func appendBlockSentences(sentences []Range, segmenter *segment.Segmenter, text string, block textBlock) []Range {
	firstIndex := len(sentences)
	content := strings.TrimRightFunc(text[block.contentStart:block.End], unicode.IsSpace) // see maxSpaceCount
	for _, sentence := range segmenter.Segment(content) {
		r := Range{block.contentStart + sentence.Start, block.contentStart + sentence.End()}
		last := len(sentences) - 1
		if last >= firstIndex && continuesAfterAbbreviation(text[sentences[last].Start:sentences[last].End], sentence.Text) {
			sentences[last].End = r.End
		} else {
			sentences = append(sentences, r)
		}
	}
	if block.contentStart > block.Start { // the list marker belongs to the first sentence
		if len(sentences) == firstIndex {
			return append(sentences, Range{block.Start, block.contentStart})
		}
		sentences[firstIndex].Start = block.Start
	}
	return sentences
}

// continuesAfterAbbreviation reports whether the final period of previous only ends an abbreviation that is continued by next.
func continuesAfterAbbreviation(previous, next string) bool {
	previous, hasPeriod := strings.CutSuffix(previous, ".")
	if !hasPeriod {
		return false
	}
	preceding := strings.TrimRightFunc(previous, unicode.IsLetter)
	word := previous[len(preceding):]
	lower := strings.ToLower(word)
	precedingRune, _ := utf8.DecodeLastRuneInString(preceding)
	nextRune, _ := utf8.DecodeRuneInString(next)
	switch {
	case unicode.IsDigit(precedingRune) || strings.ContainsRune("'’.", precedingRune):
		return false
	case slices.Contains(nonFinalAbbreviations, lower), slices.Contains(titles, lower+".") && word != lower && word != strings.ToUpper(word):
		return true
	case !slices.Contains(numberAbbreviations, lower):
		return unicode.IsLower(nextRune) && lower != "etc" && slices.Contains(abbreviations, lower+".")
	case !slices.Contains(ambiguousAbbreviations, lower):
		return unicode.IsLower(nextRune) || numberPrefixPattern.MatchString(next)
	}
	// "It took 5 min. 3 people left" and "I like the app. 5 stars" have two sentences, and "max. 5 items" has one.
	precedingRune, _ = utf8.DecodeLastRuneInString(strings.TrimRight(preceding, " "))
	isNoun := word == lower && slices.Contains([]string{"tab", "art", "par", "app", "ex", "doc", "sat", "sun"}, lower)
	return !isNoun && !unicode.IsDigit(precedingRune) && numberPrefixPattern.MatchString(next)
}
