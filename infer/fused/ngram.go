package fused

import (
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/tokenize"
)

// An ngram is the hash of a word unigram or bigram. Its lowest bit is its group.
type ngram uint32

// N-gram features are L2-normalized per group. primaryGroup covers the whole text or, for a pair, the text
// between the mentions. contextGroup covers the mentions and the remaining text of a pair.
const (
	primaryGroup = iota
	contextGroup
	groupCount
)

func (n ngram) getGroup() int { return int(n & 1) }

// getBucket returns the key of the n-gram's bucket, which is in the same group.
func (n ngram) getBucket(bucketCount int) ngram { return (n>>1)%ngram(bucketCount)<<1 | n&1 }

// A segment is a substring whose n-grams are hashed in a separate namespace.
type segment struct {
	// name is hashed into the n-grams, so changing it invalidates model files. It also prefixes them in explanations.
	name  string
	group int
	text  string
	// hasEndMarker adds a bigram of the last word and endMarker.
	hasEndMarker bool
}

func listSegments(example *infer.Example, includesContext bool) []segment {
	switch {
	case !example.IsPairTask:
		return []segment{{text: example.Text}}
	case example.Pair == nil:
		return []segment{{name: "no pair found", hasEndMarker: true}}
	}
	first, second := example.Pair[0], example.Pair[1]
	segments := []segment{{name: "between", text: example.GetTextBetweenMentions(), hasEndMarker: true}}
	if !includesContext {
		return segments
	}
	order := "in order"
	if second.Start < first.Start {
		order = "in reverse order"
	}
	return append(segments,
		segment{name: order, group: contextGroup, hasEndMarker: true},
		segment{name: "first", group: contextGroup, text: example.Text[first.Start:first.End]},
		segment{name: "second", group: contextGroup, text: example.Text[second.Start:second.End]},
		segment{name: "before", group: contextGroup, text: example.Text[:min(first.Start, second.Start)], hasEndMarker: true},
		segment{name: "after", group: contextGroup, text: example.Text[max(first.End, second.End):]})
}

const (
	fnvOffsetBasis = 0xcbf29ce484222325
	fnvPrime       = 0x100000001b3
	// Sentinel word hashes: before the first word, after the last word, and the second word of a unigram.
	startMarker, endMarker, unigramMarker = 1, 2, 3
)

// visitNgrams calls visit with each n-gram of the segment and its case-folded text. The unigram of a word precedes
// the bigram that ends with it.
func (s segment) visitNgrams(visit func(hash ngram, text string, isUnigram bool)) {
	salt := uint64(fnvOffsetBasis)
	for _, nameByte := range []byte(s.name) {
		salt = (salt ^ uint64(nameByte)) * fnvPrime
	}
	combineHashes := func(first, second uint64) ngram {
		mixedHash := ((first^salt)*0x9e3779b97f4a7c15 + second) * 0xbf58476d1ce4e5b9
		return ngram((mixedHash^mixedHash>>29)*0x94d049bb133111eb>>32)&^1 | ngram(s.group)
	}
	text := tokenize.FoldText(s.text).Text
	previousHash, previousStart := uint64(startMarker), 0
	for start := 0; start < len(text); {
		if text[start] == ' ' {
			start++
		}
		wordHash, end := hashWord(text, start)
		visit(combineHashes(wordHash, unigramMarker), text[start:end], true)
		visit(combineHashes(previousHash, wordHash), text[previousStart:end], false)
		previousHash, previousStart = wordHash, start
		start = end
	}
	if s.hasEndMarker {
		visit(combineHashes(previousHash, endMarker), text[previousStart:], false)
	}
}

// hashWord returns the FNV-1a hash of the runes of the word at offset start, and its end offset. A word is a
// maximal sequence of letters and digits, or any other single character. Every digit is hashed as '0'.
func hashWord(text string, start int) (hash uint64, end int) {
	hash = fnvOffsetBasis
	for end = start; end < len(text); {
		character, size := rune(text[end]), 1
		if character >= utf8.RuneSelf {
			character, size = utf8.DecodeRuneInString(text[end:])
		}
		isWordRune := character-'a' >= 0 && character <= 'z' || tokenize.IsWordRune(character)
		if !isWordRune && end > start {
			break
		}
		if unicode.IsDigit(character) {
			character = '0'
		}
		hash = (hash ^ uint64(character)) * fnvPrime
		end += size
		if !isWordRune {
			break
		}
	}
	return hash, end
}
