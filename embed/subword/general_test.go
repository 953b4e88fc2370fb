package subword_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/subword"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/embedtest"
)

// fixtureMaxLength is MAX_LENGTH in testdata/make_fixtures.py.
const fixtureMaxLength = 24

var fixtureNames = []string{"unigram", "bpe", "added_words"}

type fixture struct {
	Tokenizer  json.RawMessage
	References []embedtest.Reference
}

func loadFixture(t testing.TB, name string) (embed.Tokenizer, fixture) {
	t.Helper()
	var loaded fixture
	testutil.RequireNoError(t, json.Unmarshal([]byte(testutil.ReadFile(t, "testdata/"+name+".json")), &loaded))
	tokenizer, err := subword.NewTokenizer(loaded.Tokenizer)
	testutil.RequireNoError(t, err)
	return tokenizer, loaded
}

func TestNewTokenizer_MatchesPythonConcurrently(t *testing.T) {
	for _, name := range fixtureNames {
		tokenizer, loaded := loadFixture(t, name)
		testutil.AssertEqual(t, name+" special IDs", tokenizer.GetSpecialIDs(), embed.SpecialIDs{Start: 0, End: 1, Unknown: 2})
		var waitGroup sync.WaitGroup
		for _, expected := range loaded.References {
			waitGroup.Go(func() {
				if actual := tokenizer.EncodeText(expected.Text, fixtureMaxLength); !reflect.DeepEqual(actual, expected.Encoding) {
					t.Errorf("%s: EncodeText(%+q) = %v, expected %v", name, expected.Text, actual, expected.Encoding)
				}
			})
		}
		waitGroup.Wait()
	}
}

func TestNewTokenizer_ListsWordsWithoutMarkers(t *testing.T) {
	for name, expected := range map[string]string{"bpe": "größer", "added_words": "kuhlschrank"} {
		tokenizer, _ := loadFixture(t, name)
		if actual := tokenizer.ListWords(); !slices.Contains(actual, expected) {
			t.Errorf("%s: words are %q, expected %q among them", name, actual, expected)
		}
	}
	tokenizer, err := subword.NewTokenizer([]byte(`{"post_processor": {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 1]},
		"model": {"unk_id": 2, "vocab": [["<s>", 0], ["</s>", 0], ["<unk>", 0], ["▁und", -1], ["ing", -2], ["▁42", -3], ["▁для", -4]]}}`))
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "words", tokenizer.ListWords(), []string{"und", "для"})
}

func TestNewTokenizer_RejectsUnsupportedComponents(t *testing.T) {
	_, loaded := loadFixture(t, "unigram")
	for _, edit := range []struct{ old, replacement, expected string }{
		{`"Unigram"`, `"WordLevel"`, `model.type is "WordLevel"`},
		{`"NFKC"`, `"Nmt"`, `normalizer type "Nmt"`},
		{`"WhitespaceSplit"`, `"UnicodeScripts"`, `pre_tokenizer type "UnicodeScripts"`},
		{`"always"`, `"first"`, `prepend_scheme is "first"`},
		{`"byte_fallback":false`, `"byte_fallback":true`, "byte_fallback"},
		{`"post_processor"`, `"ignored"`, "adds 0 tokens"},
	} {
		_, err := subword.NewTokenizer([]byte(strings.Replace(string(loaded.Tokenizer), edit.old, edit.replacement, 1)))
		testutil.AssertErrorContains(t, err, edit.expected)
	}
}

// FuzzTokenizer verifies that the encoding of a long text, of which only a prefix is read, starts like the full encoding.
func FuzzTokenizer(f *testing.F) {
	var tokenizers []embed.Tokenizer
	for _, name := range fixtureNames {
		tokenizer, _ := loadFixture(f, name)
		tokenizers = append(tokenizers, tokenizer)
	}
	for _, seed := range []string{"Der Kühlschrank 東京", "\xff\xc3 <mask>", strings.Repeat(" ", 90) + "refund", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, fragment string) {
		text := strings.Repeat(fragment[:min(len(fragment), 100)]+" ", 200)
		for i, tokenizer := range tokenizers {
			assertTruncatesToPrefix(t, tokenizer, fixtureNames[i], text, fixtureMaxLength)
		}
	})
}

func assertTruncatesToPrefix(t *testing.T, tokenizer embed.Tokenizer, name, text string, maxLength int) {
	t.Helper()
	allIDs := tokenizer.EncodeText(text, 20*len(text)+2).IDs
	expected := embed.Encoding{
		IDs:       slices.Concat(allIDs[:min(maxLength, len(allIDs))-1], allIDs[len(allIDs)-1:]),
		Truncated: len(allIDs) > maxLength,
	}
	if actual := tokenizer.EncodeText(text, maxLength); !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s: encoding with maxLength %d is %v, expected %v", name, maxLength, actual, expected)
	}
}
