package subword_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/embed/subword"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/embedtest"
)

func TestWordPiece_MatchesPythonTokenizer(t *testing.T) {
	tokenizer := embedtest.LoadDefaultTokenizer(t)
	for _, expected := range embedtest.ReadReferences(t) {
		if actual := tokenizer.EncodeText(expected.Text, 256); !reflect.DeepEqual(actual, expected.Encoding) {
			t.Errorf("EncodeText(%+q) = %v, expected %v", expected.Text, actual, expected.Encoding)
		}
	}
	for wordCount, isTruncated := range map[int]bool{254: false, 255: true} {
		if actual := tokenizer.EncodeText(strings.Repeat("a ", wordCount), 256); len(actual.IDs) != 256 || actual.Truncated != isTruncated {
			t.Errorf("%d words: %d IDs and Truncated %v, expected 256 and %v", wordCount, len(actual.IDs), actual.Truncated, isTruncated)
		}
	}
}

// formatConfig returns a case-sensitive tokenizer.json with the given post_processor.
func formatConfig(postProcessor string) string {
	return fmt.Sprintf(`{"normalizer": {"type": "BertNormalizer"}, "post_processor": %s, "model": {"unk_token": "<unk>", "continuing_subword_prefix": "##",
		"vocab": {"<s>": 0, "</s>": 1, "<unk>": 2, "the": 3, "Café": 4, "a": 5, "##s": 6, "42": 7, "an": 8}}}`, postProcessor)
}

func TestNewWordPiece_ReadsSpecialTokensFromEitherPostProcessor(t *testing.T) {
	for _, postProcessor := range []string{
		`{"cls": ["<s>", 0], "sep": ["</s>", 1]}`,
		`{"single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "</s>"}}]}`,
	} {
		tokenizer, err := subword.NewWordPiece([]byte(formatConfig(postProcessor)))
		testutil.RequireNoError(t, err)
		if actual, expected := tokenizer.EncodeText("Cafés café", 8).IDs, []int64{0, 4, 6, 2, 1}; !slices.Equal(actual, expected) {
			t.Errorf("%s: IDs are %v, expected %v", postProcessor, actual, expected)
		}
		if actual, expected := tokenizer.ListWords(), []string{"the", "Café", "an"}; !slices.Equal(actual, expected) {
			t.Errorf("ListWords() = %q, expected %q", actual, expected)
		}
	}
}

func TestNewWordPiece_RejectsInvalidConfig(t *testing.T) {
	for config, expected := range map[string][]string{
		`{"model":{"type":"BPE"}}`: {"BPE", "WordPiece"},
		"not JSON":                 {"invalid tokenizer file"},
		formatConfig("null"):       {`special token "[CLS]"`},
		strings.Replace(formatConfig("null"), ": 0", `: "0"`, 1): {"invalid model.vocab"},
	} {
		_, err := subword.NewWordPiece([]byte(config))
		testutil.AssertErrorContains(t, err, expected...)
	}
}

// FuzzWordPiece verifies that truncation preserves a prefix of the full encoding and the end token.
func FuzzWordPiece(f *testing.F) {
	tokenizer := embedtest.LoadDefaultTokenizer(f)
	for _, reference := range embedtest.ReadReferences(f) {
		f.Add(reference.Text, uint8(6))
	}
	f.Fuzz(func(t *testing.T, text string, maxContentLength uint8) {
		assertTruncatesToPrefix(t, tokenizer, "default", text, int(maxContentLength)+2)
	})
}
