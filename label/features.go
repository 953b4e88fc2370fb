package label

// Features is a bit set of the per-record analyses that an LF or a label model reads. The stages compute
// only the features that are required.
type Features uint8

// The features.
const (
	TokensFeature Features = 1 << iota
	POSTagsFeature
	SentencesFeature
	SentenceVectorFeature
	TokenVectorFeature
)

// HasAny reports whether f has at least one of the given features.
func (f Features) HasAny(features Features) bool { return f&features != 0 }
