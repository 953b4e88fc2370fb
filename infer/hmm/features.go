package hmm

import (
	"slices"
	"unicode/utf8"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/tokenize"
)

// Model files store bucket indexes, so the hash functions and the feature order in this file must not change.

const bucketCount = 1 << 18

// tokenFeatures are the hash buckets of one token, one per feature template.
type tokenFeatures [18]uint32

// A featurizer computes the tagger's features for the tokens of one record.
type featurizer struct {
	tokens     []tokenize.Token
	attributes []tokenAttributes // computed lazily
	// mixedCaseFlag is 1 if the record has a lowercase word. Otherwise, as in a headline, capitalization is uninformative.
	mixedCaseFlag uint64
}

// tokenAttributes are the inputs of the feature templates. wordHash is 0 only if they are not yet computed.
type tokenAttributes struct{ wordHash, shapeHash, caseClass uint64 }

func newFeaturizer(tokens []tokenize.Token) featurizer {
	f := featurizer{tokens: tokens, attributes: make([]tokenAttributes, len(tokens))}
	if slices.ContainsFunc(tokens, func(token tokenize.Token) bool { return classifyCase(token.Text) == lowerCase }) {
		f.mixedCaseFlag = 1
	}
	return f
}

func (f featurizer) getAttributes(tokenIndex int) tokenAttributes {
	if tokenIndex < 0 || tokenIndex >= len(f.tokens) {
		return tokenAttributes{wordHash: paddingToken, shapeHash: paddingToken, caseClass: paddingToken}
	}
	if f.attributes[tokenIndex].wordHash == 0 {
		token := &f.tokens[tokenIndex]
		f.attributes[tokenIndex] = tokenAttributes{
			wordHash:  hashString(token.Lower),
			shapeHash: hashString(getPrefix(tokenize.ComputeShape(token.Text, 2), 6)),
			caseClass: classifyCase(token.Text),
		}
	}
	return f.attributes[tokenIndex]
}

func (f featurizer) computeFeatures(tokenIndex int) (features tokenFeatures) {
	previous, current, next := f.getAttributes(tokenIndex-1), f.getAttributes(tokenIndex), f.getAttributes(tokenIndex+1)
	word := f.tokens[tokenIndex].Lower
	for i, value := range [len(features)]uint64{
		0, current.wordHash, current.shapeHash,
		hashString(getPrefix(word, 3)), hashString(getPrefix(word, 4)),
		hashString(getSuffix(word, 2)), hashString(getSuffix(word, 3)), hashString(getSuffix(word, 4)),
		previous.wordHash, next.wordHash, previous.shapeHash, next.shapeHash,
		combineHashes(current.caseClass, previous.wordHash), combineHashes(current.caseClass, next.wordHash),
		combineHashes(current.caseClass, previous.caseClass), combineHashes(current.caseClass, next.caseClass),
		combineHashes(combineHashes(current.caseClass, previous.caseClass), next.caseClass), combineHashes(current.caseClass, f.mixedCaseFlag),
	} {
		mixedHash := combineHashes(value, uint64(i)) * 0xbf58476d1ce4e5b9
		features[i] = uint32((mixedHash^mixedHash>>29)*0x94d049bb133111eb>>32) % bucketCount
	}
	return features
}

// isIdentifierFeature reports whether a template of computeFeatures reads the characters of an identifier.
func (f featurizer) isIdentifierFeature(tokenIndex, template int) bool {
	switch template {
	case 1, 3, 4, 5, 6, 7:
	case 8, 12:
		tokenIndex--
	case 9, 13:
		tokenIndex++
	default:
		return false
	}
	return tokenIndex >= 0 && tokenIndex < len(f.tokens) && infer.IsIdentifier(f.tokens[tokenIndex].Lower)
}

// hashString returns the 64-bit FNV-1a hash of text with the lowest bit set, so that it is never 0.
func hashString(text string) uint64 {
	hash := uint64(0xcbf29ce484222325)
	for _, b := range []byte(text) {
		hash = (hash ^ uint64(b)) * 0x100000001b3
	}
	return hash | 1
}

func combineHashes(a, b uint64) uint64 { return a*0x9e3779b97f4a7c15 + b }

func getPrefix(word string, runeCount int) string {
	for offset := range word {
		if runeCount == 0 {
			return word[:offset]
		}
		runeCount--
	}
	return word
}

func getSuffix(word string, runeCount int) string {
	start := len(word)
	for ; runeCount > 0 && start > 0; runeCount-- {
		_, size := utf8.DecodeLastRuneInString(word[:start])
		start -= size
	}
	return word[start:]
}
