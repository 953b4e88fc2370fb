package tokenize

import (
	"fmt"
	"strings"
)

// A Doc is a text, or a part of a text, with its analyses. Each analysis is computed on first use and
// cached, so a Doc is not safe for concurrent use. Callers must not modify the slices that it returns.
type Doc struct {
	Source string // the complete original text
	Range         // the part of Source that this document covers

	analyzer      *Analyzer
	root          *Doc // document of the complete text; nil unless this is a part
	tokens        []Token
	sentences     []*Doc
	folded, cased Normalized

	hasTokens, hasTags, hasFolded, hasCased, hasGivenTokens bool
}

// Text returns the part of Source that the document covers.
func (d *Doc) Text() string { return d.Source[d.Start:d.End] }

// Part returns the document for a range of Source. Its tokens and tags are those of the complete text that overlap the range.
func (d *Doc) Part(r Range) *Doc {
	root := d
	if d.root != nil {
		root = d.root
	}
	return &Doc{Source: root.Source, Range: r, analyzer: root.analyzer, root: root, hasGivenTokens: root.hasGivenTokens}
}

// Normalized returns the normal form of the text, which is case-folded unless preservesCase is set.
func (d *Doc) Normalized(preservesCase bool) *Normalized {
	normalized, isCached := &d.folded, &d.hasFolded
	if preservesCase {
		normalized, isCached = &d.cased, &d.hasCased
	}
	if !*isCached {
		*normalized = buildNormalized(d.Text(), d.Start, !preservesCase)
		*isCached = true
	}
	return normalized
}

// Tokens returns the tokens in order.
func (d *Doc) Tokens() []Token {
	switch {
	case d.hasTokens:
	case d.root == nil:
		d.tokens = d.analyzer.tokenizer.tokenizeText(d.Source)
	default:
		first, end := FindCoveringTokens(d.root.Tokens(), d.Range)
		d.tokens = d.root.tokens[first:end]
	}
	d.hasTokens = true
	return d.tokens
}

// Tagged returns the tokens with their POS tags.
func (d *Doc) Tagged() []Token {
	if d.root != nil {
		d.root.Tagged()
	} else if !d.hasTags {
		d.analyzer.getTagger().tagTokens(d.Tokens())
		d.hasTags = true
	}
	return d.Tokens()
}

// SetTokens sets the tokens of a pretokenized text, and their POS tags unless tags is nil. The document must not be
// a part, and words must occur in the text in order.
func (d *Doc) SetTokens(words, tags []string) error {
	if tags != nil && len(tags) != len(words) {
		return fmt.Errorf("there are %d tokens and %d part-of-speech tags, expected one tag per token", len(words), len(tags))
	}
	tokens := make([]Token, len(words))
	offset := 0
	for i, word := range words {
		word = strings.TrimSpace(word)
		skippedBytes := strings.Index(d.Source[offset:], word)
		if skippedBytes < 0 {
			return fmt.Errorf("token %d is not in the text at or after byte offset %d; tokens must occur in the text in order", i, offset)
		}
		offset += skippedBytes + len(word)
		tokens[i] = newToken(d.Source, Range{offset - len(word), offset})
		if tags != nil {
			tokens[i].Tag = tags[i]
		}
	}
	d.tokens = tokens
	d.hasTokens = true
	d.hasTags = tags != nil
	d.hasGivenTokens = true
	return nil
}

// HasGivenTokens reports whether the tokens were set by SetTokens.
func (d *Doc) HasGivenTokens() bool { return d.hasGivenTokens }

// Sentences returns a part for each sentence, without leading and trailing whitespace.
func (d *Doc) Sentences() []*Doc {
	if d.sentences == nil {
		d.sentences = []*Doc{}
		for _, r := range d.analyzer.splitSentences(d.Text()) {
			d.sentences = append(d.sentences, d.Part(Range{d.Start + r.Start, d.Start + r.End}))
		}
	}
	return d.sentences
}
