package subword

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gomlx/go-huggingface/tokenizers/api"
	"github.com/gomlx/go-huggingface/tokenizers/hftokenizer"

	"github.com/weakstream/weakstream/embed"
)

// supportedPreTokenizers are the types that hftokenizer implements. It ignores any other type.
var supportedPreTokenizers = []string{"BertPreTokenizer", "ByteLevel", "Digits", "Metaspace", "Punctuation", "Sequence", "Split", "Whitespace", "WhitespaceSplit"}

// wordStartMarkers has, by model type, the prefix of the vocabulary entries that start a word.
var wordStartMarkers = map[string]string{"Unigram": "▁", "BPE": "Ġ"}

// A generalTokenizer adapts the Unigram and BPE tokenizers of hftokenizer, whose WordPiece differs from the reference.
// One difference from the tokenizers library is known: a literal U+2581 at the start of a word adds a token, unless the
// normalizer replaces that character, as SentencePiece's does.
type generalTokenizer struct {
	tokenizer  *hftokenizer.Tokenizer
	model      *hftokenizer.Model
	specialIDs embed.SpecialIDs
}

func newGeneralTokenizer(tokenizerJSON []byte) (embed.Tokenizer, error) {
	var config hftokenizer.TokenizerJSON
	if err := json.Unmarshal(tokenizerJSON, &config); err != nil {
		return nil, fmt.Errorf("invalid tokenizer file: %w", err)
	}
	if err := cmp.Or(checkModel(&config.Model), checkNormalizer(config.Normalizer), checkPreTokenizer(config.PreTokenizer)); err != nil {
		return nil, fmt.Errorf("unsupported tokenizer: %w; use another encoder", err)
	}
	tokenizer, err := hftokenizer.NewFromStruct(nil, &config)
	if err != nil {
		return nil, fmt.Errorf("invalid tokenizer file: %w", err)
	}
	boundaryIDs := tokenizer.Encode("")
	if len(boundaryIDs) != 2 {
		return nil, fmt.Errorf("unsupported tokenizer: post_processor adds %d tokens, expected a start token and an end token; use another encoder", len(boundaryIDs))
	}
	unknownID, err := tokenizer.SpecialTokenID(api.TokUnknown)
	if err != nil {
		return nil, fmt.Errorf("unsupported tokenizer: %w; use another encoder", err)
	}
	specialIDs := embed.SpecialIDs{Start: int64(boundaryIDs[0]), End: int64(boundaryIDs[1]), Unknown: int64(unknownID)}
	return &generalTokenizer{tokenizer: tokenizer, model: &config.Model, specialIDs: specialIDs}, nil
}

func checkModel(model *hftokenizer.Model) error {
	if _, isSupported := wordStartMarkers[model.Type]; !isSupported {
		return fmt.Errorf("model.type is %q, expected WordPiece, Unigram or BPE", model.Type)
	}
	if model.Type == "Unigram" && model.ByteFallback {
		return fmt.Errorf("model.byte_fallback is true, expected false for %s", model.Type)
	}
	return nil
}

func checkNormalizer(normalizer *hftokenizer.Normalizer) (err error) {
	if normalizer == nil {
		return nil
	}
	if normalizer.NormalizationType() == hftokenizer.NormalizationUnknown {
		return fmt.Errorf("the normalizer type %q is not implemented", normalizer.Type)
	}
	for i := range normalizer.Normalizers {
		err = cmp.Or(err, checkNormalizer(&normalizer.Normalizers[i]))
	}
	return err
}

func checkPreTokenizer(preTokenizer *hftokenizer.PreTokenizer) (err error) {
	if preTokenizer == nil {
		return nil
	}
	if !slices.Contains(supportedPreTokenizers, preTokenizer.Type) {
		return fmt.Errorf("the pre_tokenizer type %q is not implemented", preTokenizer.Type)
	}
	if preTokenizer.PrependScheme == "first" {
		return fmt.Errorf("prepend_scheme is %q, expected always or never", preTokenizer.PrependScheme)
	}
	for i := range preTokenizer.PreTokenizers {
		err = cmp.Or(err, checkPreTokenizer(&preTokenizer.PreTokenizers[i]))
	}
	return err
}

func (g *generalTokenizer) EncodeText(text string, maxLength int) embed.Encoding {
	return encodeTruncated(text, maxLength, func(text string) (ids []int64) {
		for _, id := range g.tokenizer.Encode(strings.ToValidUTF8(text, "\uFFFD")) {
			ids = append(ids, int64(id))
		}
		return ids
	})
}

func (g *generalTokenizer) GetSpecialIDs() embed.SpecialIDs { return g.specialIDs }

func (g *generalTokenizer) ListWords() (words []string) {
	wordByID := map[int]string{}
	for token, id := range g.model.Vocab {
		word, isWordStart := strings.CutPrefix(token, wordStartMarkers[g.model.Type])
		if isWordStart && g.model.Type == "BPE" {
			word = strings.TrimSpace(g.tokenizer.Decode([]int{id})) // the vocabulary has one character per byte
		}
		if isWordStart && isAlphabeticWord(word) {
			wordByID[id] = word
		}
	}
	for _, id := range slices.Sorted(maps.Keys(wordByID)) {
		words = append(words, wordByID[id])
	}
	return words
}
