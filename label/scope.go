package label

import (
	"cmp"

	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/tokenize"
)

// A scope restricts an LF to parts of a document, which are matched independently. The zero value is the whole document.
type scope struct {
	listParts func(input *Input, doc *tokenize.Doc) []*tokenize.Doc
	features  Features // required by listParts
}

// defaultWindowSize is the default token count of the scopes left and right, and of near.within.
const defaultWindowSize = 3

func (c *CompileContext) compileScope(spec *Spec) (scope, error) {
	isWindowScope := spec.Scope == "left" || spec.Scope == "right"
	switch {
	case spec.Window < 0:
		return scope{}, newSpecError("window", "window is %d, expected a token count of 1 or more", spec.Window)
	case spec.Window > 0 && !isWindowScope:
		return scope{}, newSpecError("window", "window requires `scope: left` or `scope: right`")
	case spec.Scope == "":
		return scope{}, nil
	case spec.Scope == "sentence":
		return scope{listSentenceParts, SentencesFeature}, nil
	case !isWindowScope && spec.Scope != "between":
		suggestion := spelling.SuggestName(spec.Scope, []string{"sentence", "between", "left", "right"})
		return scope{}, newSpecError("scope", "unknown scope %q; %s", spec.Scope, suggestion)
	case !c.HasPairs:
		return scope{}, newSpecError("scope", "scope %q requires two mentions; set input.pair to their fields", spec.Scope)
	case isWindowScope:
		return newWindowScope(spec.Scope == "left", cmp.Or(spec.Window, defaultWindowSize)), nil
	}
	return scope{listParts: listBetweenParts}, nil
}

func listSentenceParts(_ *Input, doc *tokenize.Doc) []*tokenize.Doc { return doc.Sentences() }

func listBetweenParts(input *Input, doc *tokenize.Doc) []*tokenize.Doc {
	if !input.HasPair {
		return nil
	}
	return []*tokenize.Doc{doc.Part(GetRangeBetween(input.Pair))}
}

// newWindowScope returns the scope of up to windowSize tokens to the left or right of each mention.
func newWindowScope(isLeft bool, windowSize int) scope {
	listParts := func(input *Input, doc *tokenize.Doc) []*tokenize.Doc {
		if !input.HasPair {
			return nil
		}
		var parts []*tokenize.Doc
		tokens := doc.Tokens()
		for _, mention := range input.Pair {
			first, end := tokenize.FindCoveringTokens(tokens, mention)
			window := tokens[end : end+min(len(tokens)-end, windowSize)]
			if isLeft {
				window = tokens[max(0, first-windowSize):first]
			}
			if len(window) > 0 {
				parts = append(parts, doc.Part(getByteRange(window)))
			}
		}
		return parts
	}
	return scope{listParts, TokensFeature}
}
