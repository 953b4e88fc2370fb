package infer

// A ContributionKind identifies the source of a term in a score.
type ContributionKind string

// The contribution kinds, which are documented in docs/writing-lfs.md.
const (
	PriorContribution        ContributionKind = "prior"
	VoteContribution         ContributionKind = "vote"
	WordContribution         ContributionKind = "words"
	EmbeddingContribution    ContributionKind = "embedding"
	RuleContribution         ContributionKind = "rule"
	TrustContribution        ContributionKind = "trust"
	NeighborContribution     ContributionKind = "neighbors"
	AbbreviationContribution ContributionKind = "abbreviation"
	CorrectionContribution   ContributionKind = "correction"
	ModelContribution        ContributionKind = "model"
)

// A Contribution is one additive term of the score of each label.
type Contribution struct {
	Kind   ContributionKind
	LF     int    // the LF index of a VoteContribution
	Text   string // the words of a WordContribution, otherwise an optional description
	Scores []float64
}

// An Explainer is a classifier that decomposes its prediction into additive terms.
type Explainer interface {
	// ExplainClass returns contributions that sum to each class's log probability, up to a constant. If
	// isProbabilityScale is set, they sum to the probability instead.
	ExplainClass(*Example) (contributions []Contribution, isProbabilityScale bool)
}

// A TokenExplainer is a span model that decomposes its marginals into additive terms.
type TokenExplainer interface {
	// ExplainTokens returns, for each token, contributions that sum to each label's log marginal, up to a constant.
	ExplainTokens(*Example) [][]Contribution
}
