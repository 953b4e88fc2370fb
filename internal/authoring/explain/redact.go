package explain

import (
	"strings"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/stages/redact"
)

// redactWords renames the word parts that the redacted text does not contain. text is nil if nothing was redacted.
func (a *Attribution) redactWords(text *redact.Text) {
	if text == nil {
		return
	}
	a.renameWords(func(words string) string {
		if text.ContainsPhrase(words) {
			return words
		}
		return "(redacted)"
	})
}

func (a *Attribution) renameWords(getName func(words string) string) {
	for i, part := range a.Parts {
		if part.Kind == infer.WordContribution && !strings.HasSuffix(part.Name, excessWordsSuffix) {
			a.Parts[i].Name = getName(part.Name)
		}
	}
}
