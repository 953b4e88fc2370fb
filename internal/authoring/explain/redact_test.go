package explain

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestBuildExplanation_OmitsRedactedValues(t *testing.T) {
	// The product's words are frequent in the training text, so that both models have weights for them.
	labelModel := fitExampleModel(t, "  redact: [PRODUCT, PERSON]\nmodel: {encoder: none}")
	product, _, _ := strings.Cut(authoringtest.ReadExampleFile(t, "products.txt"), "\n")
	explanation := strings.ToLower(authoringtest.EncodeJSON(t, explainText(t, labelModel, "Dr. Quark wants a refund for my "+product)))
	testutil.AssertContains(t, explanation, `"matches":["[person]"]`, `"matches":["refund"]`, `"(redacted)"`)
	for word := range strings.FieldsSeq(strings.ToLower("Quark " + product)) {
		if strings.Contains(explanation, word) {
			t.Errorf("the explanation contains %q:\n%s", word, explanation)
		}
	}
}
