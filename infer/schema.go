package infer

import "github.com/weakstream/weakstream/label"

// A Schema defines the class, entity and LF indexes that examples and predictions use.
type Schema struct {
	Classes, Entities []string
	LFs               []label.LF
	EntityLayers      label.EntityLayers
	Parents           label.Parents
	// IsMultiLabel is set if the classes are independent, so that a record has any number of them.
	IsMultiLabel bool
	// FitLFs are the fit-only LFs, which label.FitVotes index. A fitted model must not refer to them.
	FitLFs []label.LF
	// DimensionCount is the length of Example.Vector, or 0 without an encoder.
	DimensionCount int
	// TokenEncoders is set for a span model that requires label.TokenVectorFeature.
	TokenEncoders *TokenEncoders
}

// GetLabelName returns the name of a class or parent, by its label index.
func (s Schema) GetLabelName(labelIndex int) string {
	if labelIndex < len(s.Classes) {
		return s.Classes[labelIndex]
	}
	return s.Parents[labelIndex-len(s.Classes)].Name
}

// FormatVoterName returns the name of the vote's LF, followed by ":CLASS" if the LF has no fixed label.
func (s Schema) FormatVoterName(vote label.Vote) string {
	lf := s.LFs[vote.LF]
	if lf.Label == "" {
		return lf.Name + ":" + s.Classes[vote.Class]
	}
	return lf.Name
}

// IsValidVote reports whether the vote's LF and class indexes are in range.
func (s Schema) IsValidVote(vote label.Vote) bool {
	return vote.LF >= 0 && vote.LF < len(s.LFs) && vote.Class >= 0 && vote.Class < len(s.Classes)
}
