package infer

import (
	"slices"

	"github.com/weakstream/weakstream/label"
)

// SpanRules are the rules that every span model applies before and after it labels tokens. Models embed them.
// Model files of format 1 have the zero value: no LF has a veto, and no pair of LFs is joined.
type SpanRules struct {
	// VetoLFs are the indexes of the LFs whose O votes override entity votes.
	VetoLFs []int `json:"veto_lfs,omitempty"`
	// JoinedLFs are the ordered pairs of LFs that match consecutive parts of one entity, such as a first name and a surname.
	JoinedLFs [][2]int `json:"joined_lfs,omitempty"`
	// WordLevelLFs are the indexes of the LFs whose adjacent votes on words are parts of one entity.
	WordLevelLFs []int `json:"word_level_lfs,omitempty"`
}

// FitSpanRules estimates the rules from the votes of set.
func FitSpanRules(set *TrainingSet) SpanRules {
	return SpanRules{VetoLFs: findVetoLFs(set), JoinedLFs: findJoinedLFs(set.Examples), WordLevelLFs: findWordLevelLFs(set)}
}

// BuildPrediction sets the Spans of prediction. It replaces fragments of conflicting matches with complete
// matches, which modifies Labels, and then splits the runs of each label at FindBoundaries.
//
// A tokenCost of 0 prefers longer matches, for models that label each token independently. A positive one
// prefers the matches on which all marginals are high.
func (r *SpanRules) BuildPrediction(example *Example, prediction SpanPrediction, tokenCost float64) SpanPrediction {
	labels := prediction.Labels
	// A vote that was overridden on all of its tokens has no effect on the boundaries.
	isRejected := func(vote label.SpanVote) bool { return !slices.Contains(labels[vote.Start:vote.End], vote.Label) }
	votes := slices.DeleteFunc(sortEntityVotes(example.Spans), isRejected)
	if prediction.replaceFragments(votes, tokenCost) {
		votes = slices.DeleteFunc(votes, isRejected)
	}
	var isBoundary []bool
	for start := 0; start < len(labels); {
		end := start + 1
		for ; labels[start] > 0 && end < len(labels) && labels[end] == labels[start]; end++ {
			if isBoundary == nil {
				isBoundary = r.findSortedBoundaries(example, votes)
			}
			if isBoundary[end] {
				break
			}
		}
		if labels[start] > 0 {
			prediction.Spans = append(prediction.Spans, prediction.NewSpan(start, end))
		}
		start = end
	}
	return prediction
}

// sortEntityVotes returns a copy of votes without the O votes, stably sorted by start index.
func sortEntityVotes(votes []label.SpanVote) []label.SpanVote {
	entityVotes := slices.DeleteFunc(slices.Clone(votes), func(vote label.SpanVote) bool { return vote.Label == 0 })
	slices.SortStableFunc(entityVotes, func(a, b label.SpanVote) int { return a.Start - b.Start })
	return entityVotes
}
