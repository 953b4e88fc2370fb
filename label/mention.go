package label

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/tokenize"
)

// FindMention returns the occurrences of mention in doc, in order. The punctuation between words may differ, so
// "Obama s" matches "Obama's". Case-sensitive whole-word occurrences take precedence; if there are none, the
// search is case-insensitive and includes substrings of words.
func FindMention(doc *tokenize.Doc, mention string) []tokenize.Range {
	occurrences := findWordSequence(doc.Normalized(true), tokenize.NormalizeText(mention).Text, true)
	if occurrences == nil {
		occurrences = findWordSequence(doc.Normalized(false), tokenize.FoldText(mention).Text, false)
	}
	return occurrences
}

func isWordSeparator(r rune) bool {
	return r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
}

// findWordSequence searches for the concatenated words of mention with the Knuth-Morris-Pratt algorithm, which skips the
// separators in the text and runs in linear time.
func findWordSequence(normalized *tokenize.Normalized, mention string, requiresWordBoundaries bool) (occurrences []tokenize.Range) {
	words := strings.FieldsFunc(mention, isWordSeparator)
	if len(words) == 0 {
		return nil
	}
	text := normalized.Text
	pattern := []rune(strings.Join(words, ""))
	borderLengths := computeBorderLengths(pattern)
	runeOffsets := make([]int, len(pattern)) // ring buffer of the offsets of the last runes
	runeCount, matchedCount := 0, 0
	for offset := 0; offset < len(text); {
		if matchedCount == 0 {
			skippedBytes := strings.Index(text[offset:], words[0])
			if skippedBytes < 0 {
				break
			}
			offset += skippedBytes
		}
		r, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
		if isWordSeparator(r) {
			continue
		}
		runeOffsets[runeCount%len(pattern)] = offset - size
		runeCount++
		matchedCount = extendPrefixMatch(pattern, borderLengths, matchedCount, r)
		if matchedCount < len(pattern) {
			continue
		}
		start := runeOffsets[runeCount%len(pattern)]
		previousRune, _ := utf8.DecodeLastRuneInString(text[:start])
		nextRune, _ := utf8.DecodeRuneInString(text[offset:])
		matchedCount = borderLengths[matchedCount-1]
		if (!requiresWordBoundaries || !isAlphanumeric(previousRune) && !isAlphanumeric(nextRune)) && startsWithWords(text[start:], words) {
			occurrences = append(occurrences, normalized.Source(tokenize.Range{Start: start, End: offset}))
			matchedCount = 0
		}
	}
	return occurrences
}

func isAlphanumeric(r rune) bool { return r != '_' && tokenize.IsWordRune(r) }

// computeBorderLengths returns, for each nonempty prefix of pattern, the length of its longest proper suffix that is also a prefix.
func computeBorderLengths(pattern []rune) []int {
	lengths := make([]int, len(pattern))
	for i := 1; i < len(pattern); i++ {
		lengths[i] = extendPrefixMatch(pattern, lengths, lengths[i-1], pattern[i])
	}
	return lengths
}

// extendPrefixMatch returns the length of the longest prefix of pattern that is a suffix of pattern[:matchedCount] followed by r.
func extendPrefixMatch(pattern []rune, borderLengths []int, matchedCount int, r rune) int {
	for matchedCount > 0 && pattern[matchedCount] != r {
		matchedCount = borderLengths[matchedCount-1]
	}
	if pattern[matchedCount] == r {
		matchedCount++
	}
	return matchedCount
}

// startsWithWords reports whether text starts with words, with separators only between them. It compares a bounded
// prefix, because it runs for each candidate.
func startsWithWords(text string, words []string) bool {
	remainingBytes := 128
	for _, word := range words {
		word = word[:min(len(word), remainingBytes)]
		remainder, ok := strings.CutPrefix(strings.TrimLeftFunc(text, isWordSeparator), word)
		remainingBytes -= len(word)
		if !ok || remainingBytes == 0 {
			return ok
		}
		text = remainder
	}
	return true
}

// FindClosestPair selects one range from each sorted list such that the two do not overlap and the distance
// between them is minimal. Ties select the leftmost pair. ok is false if no such pair exists.
func FindClosestPair(first, second []tokenize.Range) (pair [2]tokenize.Range, ok bool) {
	minDistance := 0
	precedingCount := 0 // ranges of second that end before firstRange
	for _, firstRange := range first {
		for precedingCount < len(second) && second[precedingCount].End <= firstRange.Start {
			precedingCount++
		}
		followingIndex := precedingCount
		for followingIndex < len(second) && second[followingIndex].Start < firstRange.End {
			followingIndex++
		}
		for _, i := range [...]int{precedingCount - 1, followingIndex} {
			if i < 0 || i >= len(second) {
				continue
			}
			if distance := max(second[i].Start-firstRange.End, firstRange.Start-second[i].End); !ok || distance < minDistance {
				pair = [2]tokenize.Range{firstRange, second[i]}
				minDistance = distance
				ok = true
			}
		}
	}
	return pair, ok
}

// GetRangeBetween returns the range between two mentions, which is empty if they are adjacent or overlap.
func GetRangeBetween(pair [2]tokenize.Range) tokenize.Range {
	start := min(pair[0].End, pair[1].End)
	return tokenize.Range{Start: start, End: max(start, pair[0].Start, pair[1].Start)}
}
