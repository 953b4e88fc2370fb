package label

import (
	"math/bits"
	"runtime"
	"strings"

	"github.com/weakstream/weakstream/tokenize"
)

// A phraseSet finds whole-word phrases in normalized text. It is a trie stored in an open-addressing hash table:
// each phrase and each of its prefixes uses one 8-byte slot, so a million entries require about 32 MB,
// where an Aho-Corasick automaton requires gigabytes. Only a 62-bit hash of each entry is stored.
type phraseSet struct {
	slots      []uint64 // hash and flags; zero is an empty slot
	entryCount int
	pending    []uint64  // entries that are not in slots yet
	firstBytes [256]bool // the bytes that some phrase starts with
	// isCaseSensitive selects tokenize.NormalizeText instead of tokenize.FoldText.
	isCaseSensitive bool
	// ignoresPunctuationSpacing ignores spaces next to punctuation, for text that consists of tokens joined by spaces.
	ignoresPunctuationSpacing bool
}

const (
	phraseFlag = 1 // the entry is a complete phrase
	prefixFlag = 2 // the entry is a proper prefix of a phrase
	flagMask   = phraseFlag | prefixFlag

	maxPendingCount = 256
)

// findSlot returns the slot that contains hash, or else the empty slot for it, by linear probing.
func (p *phraseSet) findSlot(hash uint64) *uint64 {
	indexMask := uint64(len(p.slots) - 1)
	for i := hash >> 2; ; i++ {
		if slot := &p.slots[i&indexMask]; *slot == 0 || (*slot^hash)&^flagMask == 0 {
			return slot
		}
	}
}

// reserveSlots grows the table so that its load factor remains below 3/4 with additionalCount more entries.
func (p *phraseSet) reserveSlots(additionalCount int) {
	requiredCount := (p.entryCount + additionalCount) * 4 / 3
	if requiredCount < len(p.slots) {
		return
	}
	oldSlots := p.slots
	p.slots = make([]uint64, max(64, 1<<bits.Len(uint(requiredCount))))
	clear(p.slots) // a new page that is read before it is written causes two page faults
	for _, entry := range oldSlots {
		if entry != 0 {
			*p.findSlot(entry) = entry
		}
	}
}

func (p *phraseSet) addEntry(hash, flag uint64) {
	p.pending = append(p.pending, hash&^flagMask|flag)
	if len(p.pending) == maxPendingCount {
		p.flushPending()
	}
}

// flushPending inserts the pending entries. It must be called after the last addPhrase.
func (p *phraseSet) flushPending() {
	p.reserveSlots(len(p.pending))
	// Prefetch: a large table exceeds the CPU caches, and the cache misses of branch-free loads overlap.
	prefetched := uint64(0)
	for _, entry := range p.pending {
		prefetched |= p.slots[entry>>2&uint64(len(p.slots)-1)]
	}
	runtime.KeepAlive(prefetched)
	for _, entry := range p.pending {
		slot := p.findSlot(entry)
		if *slot == 0 {
			p.entryCount++
		}
		*slot |= entry
	}
	p.pending = p.pending[:0]
}

// addPhrase normalizes and adds phrase. It returns false, without adding it, if phrase is empty or has fewer than minWordCount words.
func (p *phraseSet) addPhrase(phrase string, minWordCount int) bool {
	hasher := prefixHasher{hash: fnvOffsetBasis}
	if p.isCaseSensitive {
		hasher.text = tokenize.NormalizeText(phrase).Text
	} else {
		hasher.text = tokenize.FoldText(phrase).Text
	}
	if hasher.text == "" || minWordCount > 1 && strings.Count(hasher.text, " ")+1 < minWordCount {
		return false
	}
	p.firstBytes[hasher.text[0]] = true
	for hasher.hashNextSegment(p.ignoresPunctuationSpacing) && hasher.offset < len(hasher.text) {
		p.addEntry(hasher.hash, prefixFlag)
	}
	p.addEntry(hasher.hash, phraseFlag)
	return true
}

// appendMatches appends the leftmost-longest phrases in doc that satisfy context. With requiresTokenAlignment set,
// a phrase must start and end on token boundaries.
func (p *phraseSet) appendMatches(dst []Match, doc *tokenize.Doc, firstOnly, requiresTokenAlignment bool, context *contextIndex) []Match {
	normalized := doc.Normalized(p.isCaseSensitive)
	tokenIndex := 0
	previousEnd := 0 // one source character, such as an ellipsis, may consist of several segments
	for start := 0; start < len(normalized.Text); {
		if normalized.Text[start] == ' ' {
			start++
		}
		if !p.firstBytes[normalized.Text[start]] {
			start, _ = findSegmentEnd(normalized.Text, start)
			continue
		}
		if context.startMask != nil { // checking `starts` first avoids nearly all table lookups
			sourceOffset := normalized.Source(tokenize.Range{Start: start, End: start}).Start
			for tokenIndex < len(context.tokens) && context.tokens[tokenIndex].End <= sourceOffset {
				tokenIndex++
			}
			if tokenIndex == len(context.tokens) || !context.startMask[tokenIndex] {
				start, _ = findSegmentEnd(normalized.Text, start)
				continue
			}
		}
		nextStart := 0
		var longest tokenize.Range
		// A phrase with skin tones matches only those tones, and a phrase without them matches any.
		for ignoresSkinTones := false; ; ignoresSkinTones = true {
			hasher := prefixHasher{text: normalized.Text, offset: start, hash: fnvOffsetBasis, ignoresSkinTones: ignoresSkinTones}
			for hasher.hashNextSegment(p.ignoresPunctuationSpacing) {
				if nextStart == 0 {
					nextStart = hasher.offset
				}
				entry := *p.findSlot(hasher.hash)
				if entry&phraseFlag != 0 && hasher.offset >= nextStart && !splitsWord(normalized.Text, start, hasher.offset) {
					candidate := normalized.Source(tokenize.Range{Start: start, End: hasher.offset})
					if candidate.Start >= previousEnd && (!requiresTokenAlignment || isTokenAligned(doc, candidate)) && context.acceptsByteRange(candidate) {
						longest = candidate
						nextStart = hasher.offset
					}
				}
				if entry&prefixFlag == 0 {
					break
				}
			}
			if !hasher.hasEmojiSequence || ignoresSkinTones {
				break
			}
		}
		if longest.End > 0 {
			dst = append(dst, Match{Range: longest})
			if firstOnly {
				break
			}
			previousEnd = longest.End
		}
		start = nextStart
	}
	return dst
}

func isTokenAligned(doc *tokenize.Doc, r tokenize.Range) bool {
	first, end := tokenize.FindCoveringTokens(doc.Tokens(), r)
	return first < end && getByteRange(doc.Tokens()[first:end]) == r
}
