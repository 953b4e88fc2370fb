package tokenize

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	prose "github.com/jdkato/prose/v3/tokenize"
	"github.com/rivo/uniseg"
)

// A tokenizer splits text into tokens. The prose tokenizer separates only prefixes and suffixes (quotes, brackets,
// punctuation and contractions), so infixes, as in "now,ok...thx", are split first.
type tokenizer struct {
	affixSplitter *prose.Tokenizer
}

// maxPunctuationCount limits the punctuation characters per call to prose, whose run time is quadratic in their count.
const maxPunctuationCount = 16

const maxEntityBytes = 10

var (
	urlOrEmailPattern = regexp.MustCompile(`^(?i:(?:[a-z]+://|www\.)[!#-;=?-_a-~]*[a-z0-9/=#]|[a-z0-9][\w.+'-]*@[\w-]+(?:\.[a-z0-9-]*[a-z0-9])+)`)
	htmlEntityPattern = regexp.MustCompile(`^&(?:[a-z]{2,8}|#\d{2,6}|#[xX][[:xdigit:]]{2,5});`)
	emoticonPattern   = regexp.MustCompile(`^(?:[:;=][-'` + "`" + `o]?(?:[()]+|[][|/\\*{}DPpOoXx03])|\(-?[:;=]|<3+|8-[)D]|[xX]D+|` +
		`[Oo0Vv@^>-](?:_+|\.)[Oo0Vv@^<-])$`)
)

func newTokenizer() tokenizer {
	suffixes := strings.Fields(`, ) " ] } ! ; . ? : % * ' ” ’ » “ ‘ ›`)
	for _, contraction := range strings.Fields("n't 's 'm 're 've 'll 'd") {
		for _, variant := range []string{contraction, strings.ToUpper(contraction)} {
			suffixes = append(suffixes, variant, strings.ReplaceAll(variant, "'", "’"))
		}
	}
	return tokenizer{prose.New(
		prose.UsingPrefixes(strings.Fields(`$ £ € ¥ ( " [ { * “ ‘ « „ ‹ ¿ ¡`)),
		prose.UsingSuffixes(suffixes),
		// Contractions are suffixes, because as split cases they would also split O'Malley.
		prose.UsingSplitCases(nil),
		prose.UsingSpecialTest(func(word string) bool { return isAbbreviation(word) || word == "..." }),
	)}
}

func (t tokenizer) tokenizeText(text string) []Token {
	tokens := make([]Token, 0, len(text)/5+1)
	start := 0
	hasOnlyWordRunes := true
	flushChunk := func(end int) {
		switch {
		case start == end:
		case hasOnlyWordRunes && text[start] != '_' && text[end-1] != '_':
			tokens = append(tokens, newToken(text, Range{start, end}))
		default:
			tokens = t.appendChunkTokens(tokens, text, Range{start, end})
		}
	}
	for i, r := range text {
		if isSeparatorRune(r) {
			flushChunk(i)
			start = i + utf8.RuneLen(r)
			hasOnlyWordRunes = true
		} else if hasOnlyWordRunes && !IsWordRune(r) {
			hasOnlyWordRunes = false
		}
	}
	flushChunk(len(text))
	return tokens
}

// appendChunkTokens appends the tokens of chunk, a range of text without whitespace.
func (t tokenizer) appendChunkTokens(tokens []Token, text string, chunk Range) []Token {
	if isEmoticon(text[chunk.Start:chunk.End]) {
		return append(tokens, newToken(text, chunk))
	}
	start := chunk.Start
	for i := start; i < chunk.End; {
		remainder := text[i:chunk.End]
		if length := getInvisibleLength(remainder); length > 0 {
			if !isInsideWord(text[start:i], remainder[length:]) { // it separates tokens, as whitespace does
				tokens = t.appendAffixTokens(tokens, text, Range{start, i})
				start = i + length
			}
			i += length
			continue
		}
		length := 0
		if i == start {
			length = getURLOrEmailLength(remainder)
		}
		if length == 0 {
			length = getInfixLength(text[start:i], remainder)
		}
		if length == 0 {
			_, runeLength := utf8.DecodeRuneInString(remainder)
			if remainder[0] == '_' { // a run that is not a token is inside a word
				runeLength = countLeadingBytes(remainder, "_")
			}
			i += runeLength
			if remainder[0] == '.' && separatesWords(text[start:i-1], remainder[1:]) {
				tokens = t.appendAffixTokens(tokens, text, Range{start, i})
				start = i
			}
			continue
		}
		tokens = append(t.appendAffixTokens(tokens, text, Range{start, i}), newToken(text, Range{i, i + length}))
		i += length
		start = i
	}
	return t.appendAffixTokens(tokens, text, Range{start, chunk.End})
}

func isEmoticon(word string) bool {
	return len(word) <= 8 && word != "" && strings.IndexByte(":;=(<8xXOo0Vv@^>-", word[0]) >= 0 &&
		word != "0.0" && emoticonPattern.MatchString(word)
}

// getURLOrEmailLength returns the byte length of the URL or email address at the start of text, or 0.
func getURLOrEmailLength(text string) int {
	const maxPrefixBytes, maxURLBytes = 64, 2048
	prefix := text[:min(len(text), maxPrefixBytes)]
	if !strings.ContainsAny(prefix, "@/") && !strings.HasPrefix(prefix, "www.") {
		return 0
	}
	return len(urlOrEmailPattern.FindString(text[:min(len(text), maxURLBytes)]))
}

// getInfixLength returns the byte length of the punctuation or symbol at the start of remainder, if that is a separate
// token even without surrounding whitespace, and otherwise 0. pending is the untokenized text before remainder.
func getInfixLength(pending, remainder string) int {
	r, size := utf8.DecodeRuneInString(remainder)
	if r == '_' {
		return getEmphasisLength(pending, remainder)
	}
	nextRune, _ := utf8.DecodeRuneInString(remainder[size:])
	if r < utf8.RuneSelf && isEmojiModifier(nextRune) {
		if keycap := ReadCharacter(remainder); keycap.IsEmojiSequence {
			return len(keycap.Source)
		}
	}
	if IsWordRune(r) {
		return 0
	}
	previousRune, _ := utf8.DecodeLastRuneInString(pending)
	switch {
	case strings.ContainsRune("!?", r):
		return countLeadingBytes(remainder, "!?")
	case (r == '-' || r == '=') && nextRune == '>', (r == '<' || r == '>') && nextRune == '=', r == '<' && isHeart(remainder):
		return 2
	case r == nextRune && strings.ContainsRune(".-*=~+#/<>`", r) && (r != '+' || pending == ""):
		return countLeadingBytes(remainder, remainder[:1])
	case r == '*' || r == '~' || r == '`':
		return getEmphasisLength(pending, remainder)
	case r == '&' && htmlEntityPattern.MatchString(remainder[:min(len(remainder), maxEntityBytes)]):
		return strings.IndexByte(remainder, ';') + 1
	case strings.ContainsRune(",:/", r) && unicode.IsDigit(previousRune) && unicode.IsDigit(nextRune):
		return 0
	case strings.ContainsRune(`,:;/|()[]{}<>"“”`, r):
		return size
	case r == '\'' && pending == "" && len(remainder) > 3:
		return size // an opening quote; shorter chunks are clitics such as 's and 'em
	case r >= utf8.RuneSelf && !strings.ContainsRune("‘’£€¥‐‑", r):
		return getGraphemeLength(remainder)
	case countTrailingPunctuation(pending) >= maxPunctuationCount:
		return size
	}
	return 0
}

func countLeadingBytes(text, cutset string) int {
	return len(text) - len(strings.TrimLeft(text, cutset))
}

// isHeart reports whether text starts with the emoticon <3, and not with a comparison such as <30.
func isHeart(text string) bool {
	remainder, ok := strings.CutPrefix(text, "<3")
	return ok && (remainder == "" || !IsWordRune(rune(remainder[0])) && remainder[0] != '.' && remainder[0] != '%')
}

// getEmphasisLength returns the byte length of the run of Markdown delimiters at the start of remainder. It returns 0
// if the run is inside a word, as in snake_case and don`t, or part of a user name or hashtag.
func getEmphasisLength(pending, remainder string) int {
	length := countLeadingBytes(remainder, remainder[:1])
	if isInsideWord(pending, remainder[length:]) || remainder[0] == '_' && pending != "" && (pending[0] == '@' || pending[0] == '#') {
		return 0
	}
	return length
}

func isInsideWord(previous, next string) bool {
	previousRune, _ := utf8.DecodeLastRuneInString(previous)
	nextRune, _ := utf8.DecodeRuneInString(next)
	return IsWordRune(previousRune) && IsWordRune(nextRune)
}

// getInvisibleLength returns the byte length of the invisible runes, such as soft hyphens, at the start of text.
func getInvisibleLength(text string) int {
	if text[0] < utf8.RuneSelf {
		return 0
	}
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return lookUpRune(r).Normal == "" }))
}

// getGraphemeLength returns the byte length of the first grapheme cluster of text, which starts with a non-ASCII rune.
func getGraphemeLength(text string) int {
	r, size := utf8.DecodeRuneInString(text)
	if size == len(text) || text[size] < utf8.RuneSelf {
		return size
	}
	if nextRune, _ := utf8.DecodeRuneInString(text[size:]); unicode.Is(unicode.Han, r) && unicode.Is(unicode.Han, nextRune) { // fast path
		return size
	}
	cluster, _, _, _ := uniseg.FirstGraphemeClusterInString(text, -1)
	return len(cluster)
}

// countTrailingPunctuation counts the non-word runes in a suffix of text that is long enough for maxPunctuationCount runes.
// It returns 0 if text is too short to reach that limit.
func countTrailingPunctuation(text string) int {
	if len(text) < maxPunctuationCount {
		return 0
	}
	punctuationCount := 0
	for _, r := range text[max(0, len(text)-utf8.UTFMax*maxPunctuationCount):] {
		if !IsWordRune(r) {
			punctuationCount++
		}
	}
	return punctuationCount
}

// appendAffixTokens appends the prefixes, stem and suffixes of the word in wordRange.
func (t tokenizer) appendAffixTokens(tokens []Token, text string, wordRange Range) []Token {
	word := text[wordRange.Start:wordRange.End]
	if word == "" {
		return tokens
	}
	if !strings.ContainsFunc(word, isNonWordRune) {
		return append(tokens, newToken(text, wordRange))
	}
	for _, token := range t.affixSplitter.Tokenize(word) {
		r := Range{wordRange.Start + token.Start, wordRange.Start + token.End()}
		// prose treats every short capitalized word as an abbreviation, "Rao." as well as "Mrs.".
		if length := len(token.Text); length > 2 && strings.IndexByte(token.Text, '.') == length-1 && !isAbbreviation(token.Text) {
			tokens = append(tokens, newToken(text, Range{r.Start, r.End - 1}))
			r.Start = r.End - 1
		}
		tokens = append(tokens, newToken(text, r))
	}
	return tokens
}
