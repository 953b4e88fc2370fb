package tokenize

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mingrammer/commonregex"
)

// ListPOSTags returns the POS tags that the tagger can assign.
func ListPOSTags() []string {
	return strings.Fields("# $ '' ( ) , - -LRB- -RRB- . : `` CC CD DT EX FW IN JJ JJR JJS LS MD NN NNP NNPS NNS PDT POS " +
		"PRP PRP$ RB RBR RBS RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB")
}

// maxTagCount is an upper bound for the POS tags plus the two padding tags before the first token.
const maxTagCount = 50

// tagScores are sums of perceptron weights in thousandths, indexed by tag id. Integer sums are exact, so the result
// is independent of feature order. The low tagIDBits bits of a score store tagIDMask minus the tag id, so the maximum
// score encodes its tag id, and ties select the lowest id.
type tagScores [maxTagCount]int32

const (
	tagIDBits = 6
	tagIDMask = 1<<tagIDBits - 1
)

// sparseWeights are the nonzero weights of one feature.
type sparseWeights []tagWeight

type tagWeight struct{ tagID, value int32 }

func (s *tagScores) addWeights(weights sparseWeights) {
	for _, weight := range weights {
		s[weight.tagID] += weight.value
	}
}

// wordFeatures has all features of one word, so that a token requires a single map lookup.
type wordFeatures struct {
	byWindowIndex [5]sparseWeights // for the word at offsets -2 to +2 from the current token
	byPreviousTag []previousTagWeights
	suffix        *suffixFeatures
	// lexiconTags lists the surface forms of the word that always have the same tag.
	lexiconTags []lexiconTag
}

type lexiconTag struct {
	word  string
	tagID int
}

type previousTagWeights struct {
	previousTagID int
	weights       sparseWeights
}

// suffixFeatures has the weights of a suffix at offsets -1, 0 and +1 from the current token.
type suffixFeatures [3]sparseWeights

// A tagger is the averaged perceptron of prose v2, with its weights in lookup tables. The tagger in prose is 25 times
// slower, assigns all occurrences of a word the tag of the last one, and breaks ties nondeterministically.
type tagger struct {
	tagNames         []string
	tagIDs           map[string]int
	historyScores    [maxTagCount][maxTagCount]tagScores // bias and tag history features, indexed by the two previous tags
	firstByteWeights [256]sparseWeights
	words            map[string]*wordFeatures
	suffixes         map[string]*suffixFeatures
	padding          [4]tokenFeatures // two tokens before the text and two after it
}

// tokenFeatures are the features of one token in the context window.
type tokenFeatures struct {
	word          *wordFeatures
	suffix        *suffixFeatures
	canonicalWord string
}

func (t *tagger) getTokenFeatures(canonicalWord string) tokenFeatures {
	if features := t.words[canonicalWord]; features != nil {
		return tokenFeatures{word: features, suffix: features.suffix, canonicalWord: canonicalWord}
	}
	return tokenFeatures{word: t.words[""], suffix: t.getSuffixFeatures(canonicalWord), canonicalWord: canonicalWord}
}

func (t *tagger) getSuffixFeatures(word string) *suffixFeatures {
	if features := t.suffixes[getSuffix(word)]; features != nil {
		return features
	}
	return t.suffixes[""]
}

func getSuffix(word string) string { return word[max(0, len(word)-3):] }

// canonicalizeWord applies the word preprocessing with which the perceptron was trained.
func canonicalizeWord(token *Token) string {
	word := token.Text
	switch {
	case word == "":
		return ""
	case word[0] != '-' && strings.Contains(word, "-"):
		return "!HYPHEN"
	case len(word) == 4 && strings.Trim(word[1:], "0123456789") == "" && strings.IndexByte("+-0123456789", word[0]) >= 0:
		return "!YEAR"
	case word[0]-'0' < 10:
		return "!DIGITS"
	}
	return token.Lower
}

// tagTokens sets the Tag of each token by greedy left-to-right decoding.
func (t *tagger) tagTokens(tokens []Token) {
	getFeaturesAt := func(i int) tokenFeatures {
		if i < len(tokens) {
			return t.getTokenFeatures(canonicalizeWord(&tokens[i]))
		}
		return t.padding[2+i-len(tokens)]
	}
	window := [5]tokenFeatures{{}, t.padding[0], t.padding[1], getFeaturesAt(0), getFeaturesAt(1)}
	previousTagID, secondPreviousTagID := len(t.tagNames)-2, len(t.tagNames)-1
	for i := range tokens {
		copy(window[:], window[1:])
		window[4] = getFeaturesAt(i + 2)
		tagID, ok := t.applyTagRules(tokens, i, window[2].word)
		if !ok {
			tagID = t.predictTag(tokens[i].Text, &window, previousTagID, secondPreviousTagID)
		}
		tokens[i].Tag = t.tagNames[tagID]
		previousTagID, secondPreviousTagID = tagID, previousTagID
	}
}

// applyTagRules returns the tag of tokens[i] if the lexicon or a rule determines it. The rules differ from those of
// prose in two cases: prose tags "0" as the treebank's null element, and it predicts the tags of quotes and symbols,
// so an emoji after a name is tagged as part of the name.
func (t *tagger) applyTagRules(tokens []Token, i int, features *wordFeatures) (tagID int, ok bool) {
	word := tokens[i].Text
	for _, entry := range features.lexiconTags {
		if entry.word == word && word != "-" {
			return entry.tagID, true
		}
	}
	if len(word) > 2 && word[0]|0x20-'a' < 26 && word[1]-'a' < 26 && !strings.Contains(word, ".") { // fast path for alphabetic words
		return 0, false
	}
	const maxPrefixBytes = 256 // sufficient to recognize a URL or email address
	prefix := word[:min(len(word), maxPrefixBytes)]
	dotIndex := strings.IndexByte(prefix, '.')
	switch {
	case word == "-" || word == "-LRB-" || word == "-RRB-":
		return t.tagIDs[word], true
	case word == "0":
		return t.tagIDs["CD"], true
	case word == `"` && (i == 0 || tokens[i-1].End < tokens[i].Start):
		return t.tagIDs["``"], true
	case word == `"`:
		return t.tagIDs["''"], true
	case word != "" && strings.Trim(word, "!?") == "":
		return t.tagIDs["."], true
	case isEmoticon(word) || isSymbol(word):
		return t.tagIDs["SYM"], true
	case word[0] == '@',
		dotIndex > 0 && dotIndex < len(prefix)-1 && (commonregex.LinkRegex.MatchString(prefix) || commonregex.EmailRegex.MatchString(prefix)):
		return t.tagIDs["NN"], true
	}
	return 0, false
}

// isSymbol reports whether word has no letter or digit. The apostrophe is excluded, because the perceptron has weights for it.
func isSymbol(word string) bool {
	return word != "'" && !strings.ContainsFunc(word, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) })
}

// predictTag returns the id of the highest-scoring tag for word, which is at the center of window.
func (t *tagger) predictTag(word string, window *[5]tokenFeatures, previousTagID, secondPreviousTagID int) int {
	scores := t.historyScores[previousTagID][secondPreviousTagID]
	scores.addWeights(t.firstByteWeights[word[0]])
	for i, features := range window {
		scores.addWeights(features.word.byWindowIndex[i])
	}
	scores.addWeights(window[1].suffix[0])
	scores.addWeights(window[3].suffix[2])
	// The current token uses the suffix of its surface form; its neighbors use that of their canonical form.
	currentSuffix := window[2].suffix
	if getSuffix(word) != getSuffix(window[2].canonicalWord) {
		currentSuffix = t.getSuffixFeatures(word)
	}
	scores.addWeights(currentSuffix[1])
	byPreviousTag := window[2].word.byPreviousTag
	if i := slices.IndexFunc(byPreviousTag, func(entry previousTagWeights) bool { return entry.previousTagID == previousTagID }); i >= 0 {
		scores.addWeights(byPreviousTag[i].weights)
	}
	return tagIDMask - int(slices.Max(scores[:])&tagIDMask)
}
