package label

import (
	"slices"

	"github.com/weakstream/weakstream/tokenize"
)

// OutsideLabel is the label of tokens that are outside every entity.
const OutsideLabel = "O"

// DefaultLFName is the name of the LF that Config.DefaultClass adds.
const DefaultLFName = "_default"

// Config has the settings that apply to all LFs of a task.
type Config struct {
	Classes      []string
	Entities     []string
	EntityLayers EntityLayers
	Parents      Parents
	// IsMultiLabel permits any number of classes per record, and several votes per LF.
	IsMultiLabel bool
	// DefaultClass, if set, adds an LF that votes for this class when all other class LFs abstain.
	DefaultClass string
	// IsSentenceLevel applies the class LFs to each sentence separately.
	IsSentenceLevel bool
	// HasGivenTokens, HasGivenPOSTags and HasPairs are set if input records contain tokens, POS tags and two mentions, respectively.
	HasGivenTokens, HasGivenPOSTags, HasPairs bool
	// AllowsUnmatchableLFs accepts a pattern or keyword that can never match. It is set for the task of a fitted model.
	AllowsUnmatchableLFs bool
	// OffsetUnit is the unit of the span offsets in input records.
	OffsetUnit tokenize.OffsetUnit
	// ReadGazetteer returns the content of the gazetteer file at path.
	ReadGazetteer func(path string) (string, error)
	// Funcs maps the values of Spec.Func to Go functions.
	Funcs map[string]Func
}

// findSpanLabel returns the SpanVote.Label of a label name, or -1 if the name is neither an entity nor O.
func (c *Config) findSpanLabel(name string) int {
	if name == OutsideLabel && len(c.Entities) > 0 {
		return 0
	}
	if i := slices.Index(c.Entities, name); i >= 0 {
		return i + 1
	}
	return -1
}

// ListGoldFields returns the record fields that are reserved for gold labels. LFs must not read them.
func ListGoldFields() []string { return []string{"label", "tags", "spans"} }

func isGoldField(field string) bool { return slices.Contains(ListGoldFields(), field) }

// rejectGoldField returns an error for the spec's key if field is reserved for gold labels.
func rejectGoldField(key, field string) error {
	if isGoldField(field) {
		return newSpecError(key, "field %q is reserved for gold labels, and reading it would leak them into training; "+
			"rename the field if it has other content", field)
	}
	return nil
}
