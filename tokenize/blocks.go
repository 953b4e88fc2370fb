package tokenize

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A textBlock is a range that no sentence crosses. If it is a list item, the marker is at Start and ends at contentStart.
type textBlock struct {
	Range
	contentStart int
}

// A blockStart is the offset of a block, and the byte length of its list marker.
type blockStart struct{ offset, markerLength int }

var (
	// bulletPattern matches the marker of an unordered list item or a Markdown heading. ordinalPattern matches that of an ordered item.
	bulletPattern  = regexp.MustCompile(`^(?:([-*+–—·]|#{1,6})[ \t\x{a0}]+\S|(-)\pL|([•◦‣⁃∙▪▫■□●○◆◇►▶➢➤✓✔☐☑・]\x{fe0f}?))`)
	ordinalPattern = regexp.MustCompile(`^(\(?(\d{1,3}(?:\.\d{1,2})*|[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})[.)])[ \t\x{a0}]+\S|^((\d{1,2})[.)])\p{Lu}`)
	// htmlBreakPattern matches the tags that end a paragraph, with the closing tags that follow them.
	htmlBreakPattern = regexp.MustCompile(`(?i)(?:</(?:p|div|li|h[1-6]|td|th|tr|blockquote)>|(?:<br ?/?>\s*){2}|[.!?](?:</\w+>)+\s|[.!?]\s*<br ?/?>)` +
		`(?:\s*(?:</\w+>|<br ?/?>))*`)
)

// splitBlocks splits text at the sentence boundaries that the English model does not detect.
func (a *Analyzer) splitBlocks(text string) []textBlock {
	starts := appendLineStarts([]blockStart{{}}, text)
	starts = appendInlineItemStarts(starts, text)
	starts = appendTerminalEnds(starts, text)
	starts = appendLongSpaceEnds(starts, text)
	starts = a.appendUnspacedSentenceStarts(starts, text)
	if strings.Contains(text, "</") || strings.Contains(text, "<b") || strings.Contains(text, "<B") {
		for _, match := range htmlBreakPattern.FindAllStringIndex(text, -1) {
			if !continuesAfterAbbreviation(text[:match[0]+1], text[match[1]:]) {
				starts = append(starts, blockStart{offset: match[1]})
			}
		}
	}
	slices.SortFunc(starts, func(a, b blockStart) int { return cmp.Or(a.offset-b.offset, b.markerLength-a.markerLength) })
	var blocks []textBlock
	for _, start := range starts {
		if last := len(blocks) - 1; last >= 0 {
			if start.offset == blocks[last].Start || start.offset <= blocks[last].contentStart {
				continue
			}
			blocks[last].End = start.offset
		}
		blocks = append(blocks, textBlock{Range{start.offset, len(text)}, start.offset + start.markerLength})
	}
	return blocks
}

// appendLineStarts appends the lines that follow a blank line, start a list item, or follow a list. Any other line break
// may be the result of wrapping.
func appendLineStarts(starts []blockStart, text string) []blockStart {
	var previous, previousOrdinal string // the previous line without surrounding whitespace, and the last item's ordinal
	isInItem := false
	for offset := 0; offset < len(text); {
		line := getFirstLine(text[offset:])
		content := strings.TrimLeftFunc(line, unicode.IsSpace)
		start := blockStart{offset: offset + len(line) - len(content)}
		offset += len(line)
		if content == "" {
			previous = ""
			continue
		}
		ordinal := ""
		start.markerLength, ordinal = findListMarker(content)
		// A wrapped line may start with a number or an initial, as in "costs\n20. Then" and "by\nJ. Smith".
		isAfterBreak := previous == "" || strings.ContainsAny(previous[len(previous)-1:], ".:!?")
		if ordinal != "" && !isNextOrdinal(previousOrdinal, ordinal) && (!isAfterBreak && !isInItem || !unicode.IsDigit(rune(ordinal[0]))) {
			start.markerLength = 0
		} else if ordinal != "" {
			previousOrdinal = ordinal
		}
		firstRune, _ := utf8.DecodeRuneInString(content)
		endsItem := isInItem && len(content) == len(line) && unicode.IsUpper(firstRune)
		if previous == "" || start.markerLength > 0 || endsItem {
			starts = append(starts, start)
			isInItem = start.markerLength > 0
		}
		previous = strings.TrimRightFunc(content, unicode.IsSpace)
		if strings.HasSuffix(line, "\u2029") { // paragraph separator
			previous = ""
		}
	}
	return starts
}

// getFirstLine returns the first line of text, with its line break.
func getFirstLine(text string) string {
	for i, r := range text {
		if r == '\n' || r == '\r' && !strings.HasPrefix(text[i:], "\r\n") || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			return text[:i+utf8.RuneLen(r)]
		}
	}
	return text
}

// findListMarker returns the byte length of the list marker at the start of text, or 0, and its number or letter if it has one.
func findListMarker(text string) (length int, ordinal string) {
	const maxMarkerBytes = 32
	text = text[:min(len(text), maxMarkerBytes)]
	if len(text) > 1 && text[0]|0x20-'a' < 26 && !strings.ContainsAny(text[:min(len(text), len("viii."))], ".)") {
		return 0, "" // fast path for a line that starts with a word
	}
	if match := bulletPattern.FindStringSubmatch(text); match != nil {
		return len(match[1] + match[2] + match[3]), ""
	}
	if match := ordinalPattern.FindStringSubmatch(text); match != nil {
		return len(match[1] + match[3]), match[2] + match[4]
	}
	return 0, ""
}

var romanNumerals = strings.Fields("i ii iii iv v vi vii viii ix x xi xii")

// isNextOrdinal reports whether ordinal starts a list, or follows previous in one.
func isNextOrdinal(previous, ordinal string) bool {
	previous, ordinal = strings.ToLower(previous), strings.ToLower(ordinal)
	previousNumber, _ := strconv.Atoi(previous)
	return ordinal == "1" || ordinal == "a" || ordinal == "i" || ordinal == strconv.Itoa(previousNumber+1) ||
		len(previous) == 1 && ordinal == string(previous[0]+1) ||
		slices.Index(romanNumerals, ordinal) == slices.Index(romanNumerals, previous)+1
}

// appendInlineItemStarts appends the items of lists within a line, as in "Steps: 1. Open it. 2. Close it." The numbers
// must count up from 1 and follow punctuation.
func appendInlineItemStarts(starts []blockStart, text string) []blockStart {
	var firstItem blockStart
	for offset, number := 0, 1; ; number++ {
		marker := strconv.Itoa(number) + ". "
		for isItem := false; !isItem; {
			i := strings.Index(text[offset:], marker)
			if i < 0 {
				return starts
			}
			preceding := strings.TrimRightFunc(text[:offset+i], unicode.IsSpace)
			isItem = preceding == "" || len(preceding) < offset+i && strings.ContainsAny(preceding[len(preceding)-1:], ".:;!?") &&
				!continuesAfterAbbreviation(preceding, marker)
			offset += i + len(marker)
		}
		item := blockStart{offset - len(marker), len(marker) - 1}
		switch number {
		case 1:
			firstItem = item
		case 2:
			starts = append(starts, firstItem, item)
		default:
			starts = append(starts, item)
		}
	}
}

// appendTerminalEnds appends the end of each run of non-ASCII Sentence_Terminal characters, with its closing quotes and brackets.
func appendTerminalEnds(starts []blockStart, text string) []blockStart {
	if IsASCII(text) {
		return starts
	}
	isTerminal := func(r rune) bool { return unicode.Is(unicode.Sentence_Terminal, r) }
	end := 0
	for i, r := range text {
		if r < utf8.RuneSelf || i < end || !isTerminal(r) {
			continue
		}
		remainder := strings.TrimLeftFunc(text[i:], func(r rune) bool {
			return isTerminal(r) || unicode.In(r, unicode.Pe, unicode.Pf, unicode.Variation_Selector)
		})
		// These quotes also open a quotation, so they close one only before whitespace.
		if unquoted := strings.TrimLeft(remainder, `"'“‘«`); unquoted == "" || unquoted[0] <= ' ' {
			remainder = unquoted
		}
		end = len(text) - len(remainder)
		previousRune, _ := utf8.DecodeLastRuneInString(text[:i])
		nextRune, _ := utf8.DecodeRuneInString(remainder)
		isInNumberOrName := strings.ContainsRune("．﹒․", r) && IsWordRune(previousRune) && IsWordRune(nextRune)
		if !isInNumberOrName && !strings.ContainsRune(",;:、，،", nextRune) {
			starts = append(starts, blockStart{offset: end})
		}
	}
	return starts
}

// maxSpaceCount is the longest run of whitespace in a sentence. The English model's run time is quadratic in a run's length.
const maxSpaceCount = 256

func appendLongSpaceEnds(starts []blockStart, text string) []blockStart {
	if len(text) <= maxSpaceCount {
		return starts
	}
	spaceCount := 0
	for i, r := range text {
		if unicode.IsSpace(r) {
			spaceCount++
			continue
		}
		if spaceCount > maxSpaceCount {
			starts = append(starts, blockStart{offset: i})
		}
		spaceCount = 0
	}
	return starts
}

// appendUnspacedSentenceStarts appends the capitalized words that follow a terminal token without a space, as in "arrived.Invoice".
func (a *Analyzer) appendUnspacedSentenceStarts(starts []blockStart, text string) []blockStart {
	var tokens []Token // most texts have no candidate, and are not tokenized
	for offset := 0; ; {
		i := strings.IndexAny(text[offset:], ".!?")
		if i < 0 {
			return starts
		}
		offset += i + 1
		if nextRune, _ := utf8.DecodeRuneInString(text[offset:]); !unicode.IsUpper(nextRune) {
			continue
		}
		if tokens == nil {
			tokens = a.tokenizer.tokenizeText(text)
		}
		index, _ := FindCoveringTokens(tokens, Range{offset - 1, offset})
		terminal := tokens[index]
		if index > 0 && terminal.End == offset && tokens[index-1].End == terminal.Start &&
			(terminal.Text == "." || strings.Trim(terminal.Text, "!?") == "") &&
			!continuesAfterAbbreviation(text[:offset], text[offset:]) {
			starts = append(starts, blockStart{offset: offset})
		}
	}
}
