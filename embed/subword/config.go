package subword

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/weakstream/weakstream/embed"
)

// defaultMaxWordRuneCount is the default of max_input_chars_per_word in the tokenizers library.
const defaultMaxWordRuneCount = 100

// tokenizerConfig is the subset of tokenizer.json that this package reads.
type tokenizerConfig struct {
	AddedTokens []addedToken `json:"added_tokens"`
	Normalizer  struct {
		Type               string `json:"type"`
		HandleChineseChars bool   `json:"handle_chinese_chars"`
		StripAccents       *bool  `json:"strip_accents"`
		Lowercase          bool   `json:"lowercase"`
	} `json:"normalizer"`
	PostProcessor struct {
		// BertProcessing and RobertaProcessing store each special token as [text, id].
		CLS []any `json:"cls"`
		SEP []any `json:"sep"`
		// TemplateProcessing stores [start token, sequence, end token].
		Template []struct {
			SpecialToken struct{ ID string }
		} `json:"single"`
	} `json:"post_processor"`
	Model struct {
		Type               string          `json:"type"`
		UnknownToken       string          `json:"unk_token"`
		ContinuationPrefix string          `json:"continuing_subword_prefix"`
		MaxWordRuneCount   int             `json:"max_input_chars_per_word"`
		Vocabulary         json.RawMessage `json:"vocab"`
	} `json:"model"`
}

// getBoundaryTokens returns the special tokens that enclose each text.
func (c *tokenizerConfig) getBoundaryTokens() (start, end string) {
	processor := c.PostProcessor
	switch {
	case len(processor.Template) == 3:
		return processor.Template[0].SpecialToken.ID, processor.Template[2].SpecialToken.ID
	case len(processor.CLS) > 0 && len(processor.SEP) > 0:
		return fmt.Sprint(processor.CLS[0]), fmt.Sprint(processor.SEP[0])
	}
	return "[CLS]", "[SEP]"
}

func parseConfig(tokenizerJSON []byte) (*tokenizerConfig, error) {
	var config tokenizerConfig
	if err := json.Unmarshal(tokenizerJSON, &config); err != nil {
		return nil, fmt.Errorf("invalid tokenizer file: %w", err)
	}
	return &config, nil
}

// NewTokenizer returns the WordPiece, Unigram or BPE tokenizer defined by the contents of a tokenizer.json.
func NewTokenizer(tokenizerJSON []byte) (embed.Tokenizer, error) {
	config, err := parseConfig(tokenizerJSON)
	if err != nil {
		return nil, err
	}
	// Older files omit the type, and only WordPiece has a prefix.
	if config.Model.Type != "WordPiece" && (config.Model.Type != "" || config.Model.ContinuationPrefix == "") {
		return newGeneralTokenizer(tokenizerJSON)
	}
	tokenizer, err := config.buildWordPiece()
	if err != nil {
		return nil, err
	}
	return tokenizer, nil
}

// NewWordPiece is NewTokenizer for BERT's tokenizer. It rejects any other.
func NewWordPiece(tokenizerJSON []byte) (*WordPiece, error) {
	config, err := parseConfig(tokenizerJSON)
	if err != nil {
		return nil, err
	}
	return config.buildWordPiece()
}

func (c *tokenizerConfig) buildWordPiece() (*WordPiece, error) {
	model := c.Model
	normalizer := c.Normalizer
	if cmp.Or(model.Type, "WordPiece") != "WordPiece" || model.ContinuationPrefix == "" || normalizer.Type != "BertNormalizer" {
		return nil, fmt.Errorf("unsupported tokenizer (model.type %q, model.continuing_subword_prefix %q, normalizer.type %q): "+
			"expected WordPiece with a prefix and BertNormalizer; use another encoder", model.Type, model.ContinuationPrefix, normalizer.Type)
	}
	var vocabulary map[string]int64
	if err := json.Unmarshal(model.Vocabulary, &vocabulary); err != nil {
		return nil, fmt.Errorf("invalid model.vocab: %w", err)
	}
	startToken, endToken := c.getBoundaryTokens()
	for _, token := range []string{startToken, endToken, model.UnknownToken} {
		if _, ok := vocabulary[token]; !ok {
			return nil, fmt.Errorf("model.vocab does not contain the special token %q", token)
		}
	}
	tokenizer := &WordPiece{
		vocabulary:         vocabulary,
		continuationIDs:    map[string]int64{},
		startID:            vocabulary[startToken],
		endID:              vocabulary[endToken],
		unknownID:          vocabulary[model.UnknownToken],
		maxWordRuneCount:   cmp.Or(model.MaxWordRuneCount, defaultMaxWordRuneCount),
		isLowercasing:      normalizer.Lowercase,
		isStrippingAccents: *cmp.Or(normalizer.StripAccents, &normalizer.Lowercase),
		isSplittingCJK:     normalizer.HandleChineseChars,
	}
	for token, id := range vocabulary {
		if suffix, ok := strings.CutPrefix(token, model.ContinuationPrefix); ok {
			tokenizer.continuationIDs[suffix] = id
		}
		tokenizer.maxTokenBytes = max(tokenizer.maxTokenBytes, len(token))
	}
	for _, token := range c.AddedTokens {
		if token.IsNormalized {
			token.Content = tokenizer.normalizeText(token.Content)
			tokenizer.normalizedTokens.addToken(token)
		} else {
			tokenizer.rawTokens.addToken(token)
		}
	}
	return tokenizer, nil
}
