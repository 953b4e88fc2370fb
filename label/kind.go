package label

import (
	"errors"
	"slices"
	"strings"
)

// A Kind is a type of LF, selected by one key of a Spec.
//
// To add a kind, add its key to Spec, implement a Matcher in kind_KEY.go, and add a row to the table kinds.
type Kind struct {
	// Key is the YAML key of the Spec field that selects the kind.
	Key string
	// OptionKeys are the other keys that the kind accepts, in addition to commonKeys.
	OptionKeys   []string
	Capabilities Capabilities
	// Compile validates the kind's keys and returns the matcher.
	Compile func(*CompileContext, *Spec) (Matcher, error)
	// IsSpanLevel reports whether the LF votes on tokens. It is set exactly if the kind has SetsLabel;
	// for other kinds Spec.Label determines the level.
	IsSpanLevel func(*Config, *Spec) bool
	// ListResources and ListTokenTests are optional. They return pointers to the file paths and the token tests
	// under the kind's key. They are called before validation, and with specs of any kind.
	ListResources  func(*Spec) []*string
	ListTokenTests func(*Spec) []*TokenTest
}

// Capabilities is a bit set of the optional properties of a Kind. CompileSet copies it into each LF,
// so the per-record path tests a bit instead of asserting a type.
type Capabilities uint8

// The capabilities.
const (
	// ReportsMatchedText means that match ranges identify the text that caused the vote, so Set.FindMatchRanges
	// returns them. AppendMatches must never return an error.
	ReportsMatchedText Capabilities = 1 << iota
	// AlignsToTokens means that matches start and end on token boundaries, so they never split a token.
	AlignsToTokens
	// SetsLabel means that the matcher sets Match.Label, and that Spec.Label is not required.
	SetsLabel
	// ReadsUndeclaredFeatures means that the matcher may compute features on demand that GetRequiredFeatures omits.
	ReadsUndeclaredFeatures
	// IgnoresText means that the matcher's class vote is the same for every sentence of a record, so it runs once.
	IgnoresText
	// AlwaysFitOnly means that the kind is fit-only without the key fit_only, and that Compile returns a nil Matcher.
	AlwaysFitOnly
)

// HasAny reports whether c has at least one of the given capabilities.
func (c Capabilities) HasAny(capabilities Capabilities) bool { return c&capabilities != 0 }

var (
	// commonKeys are accepted with every kind. compileScope validates window.
	commonKeys       = []string{"name", "label", "labels", "examples", "window", "fit_only", "authoritative"}
	textOptionKeys   = []string{"not_label", "before", "after", "near", "starts", "contains", "case_sensitive", "scope"}
	regexOptionKeys  = append([]string{"group", "checksum"}, textOptionKeys...)
	phraseOptionKeys = append([]string{"min_tokens"}, textOptionKeys...)
)

var kinds = []Kind{
	{Key: "keywords", OptionKeys: phraseOptionKeys, Capabilities: ReportsMatchedText, Compile: compileKeywords},
	{Key: "gazetteer", OptionKeys: phraseOptionKeys, Capabilities: ReportsMatchedText, Compile: compileGazetteer, ListResources: listGazetteerPaths},
	{Key: "regex", OptionKeys: regexOptionKeys, Capabilities: ReportsMatchedText, Compile: compileRegex},
	{Key: "tokens", OptionKeys: textOptionKeys, Capabilities: ReportsMatchedText | AlignsToTokens, Compile: compileTokens, ListTokenTests: listPatternTests},
	{Key: "expr", OptionKeys: []string{"not_label", "case_sensitive", "scope"}, Compile: compileExpr},
	{Key: "field", OptionKeys: []string{"level"}, Capabilities: SetsLabel | IgnoresText, Compile: compileField, IsSpanLevel: isSpanField},
	{Key: "func", OptionKeys: []string{"not_label", "version", "scope"}, Capabilities: ReadsUndeclaredFeatures, Compile: compileFunc},
	{Key: "similar_to", Capabilities: AlwaysFitOnly, Compile: compileSimilarTo},
	{Key: "prompt", OptionKeys: []string{"level", "max_rows"}, Capabilities: SetsLabel | AlwaysFitOnly, Compile: compilePrompt, IsSpanLevel: isSpanPrompt},
}

// selectKind returns the only kind whose key is present in spec, and rejects keys that the kind does not accept.
func selectKind(spec *Spec) (*Kind, error) {
	presentKeys := spec.listPresentKeys()
	var selected *Kind
	var kindKeys []string
	for i, kind := range kinds {
		kindKeys = append(kindKeys, kind.Key)
		if !slices.Contains(presentKeys, kind.Key) {
			continue
		}
		if selected != nil {
			return nil, newSpecError(kind.Key, "%s and %s are mutually exclusive; define two LFs", selected.Key, kind.Key)
		}
		selected = &kinds[i]
	}
	if selected == nil {
		return nil, errors.New("the matcher key is missing; add one of " + strings.Join(kindKeys, ", "))
	}
	for _, key := range presentKeys {
		if key != selected.Key && !slices.Contains(commonKeys, key) && !slices.Contains(selected.OptionKeys, key) {
			return nil, newSpecError(key, "%s has no effect on %s; remove it", key, selected.Key)
		}
	}
	return selected, nil
}
