package fused

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
)

// ExplainClass implements infer.Explainer. For a triaged example, the contributions are those of the student.
func (m *Model) ExplainClass(example *infer.Example) ([]infer.Contribution, bool) {
	if m.Head == nil {
		return votes.ExplainVoteFractions(m.resolveNegativeVotes(example), m.classCount, m.Trust), true
	}
	head := m.Head
	features := m.Featurizer.extractNgramFeatures(example)
	if _, isTriaged := m.predictWithStudent(example, features); isTriaged {
		head = m.Student
	}
	contributions := m.listLinearContributions(head, example, features)

	linearScores := m.computeScores(head, example, features)
	if m.GoldCorrection.appliesToVotes(example.Votes) {
		corrections := slices.Clone(linearScores)
		for _, contribution := range contributions {
			floats.Sub(corrections, contribution.Scores)
		}
		contributions = append(contributions, infer.Contribution{
			Kind:   infer.RuleContribution,
			Text:   "correction from the gold rows that contradict a vote",
			Scores: corrections,
		})
	}
	adjustedScores := slices.Clone(linearScores)
	m.applyOverrideMargins(adjustedScores, example)
	if !slices.Equal(adjustedScores, linearScores) {
		contributions = append(contributions, infer.Contribution{
			Kind:   infer.RuleContribution,
			Text:   "margin too small to override the votes",
			Scores: floats.SubTo(linearScores, adjustedScores, linearScores),
		})
	}
	for _, contribution := range contributions {
		floats.Scale(inverseTemperature, contribution.Scores)
	}
	if m.getTrust(example) < 1 {
		smoothingScores := m.convertToProbabilities(slices.Clone(adjustedScores), example)
		for class, probability := range smoothingScores {
			smoothingScores[class] = math.Log(probability) - inverseTemperature*adjustedScores[class]
		}
		contributions = append(contributions, infer.Contribution{
			Kind:   infer.TrustContribution,
			Text:   "cross-validation limits the confidence",
			Scores: smoothingScores,
		})
	}
	return contributions, false
}

// listLinearContributions returns contributions that sum to the result of computeScores without a gold correction.
func (m *Model) listLinearContributions(head *linearHead, example *infer.Example, features []feature) []infer.Contribution {
	scaleWeights := func(factor float32, weights []float32) []float64 {
		scores := make([]float64, m.classCount)
		for class := range scores {
			scores[class] = float64(factor * weights[class])
		}
		return scores
	}
	contributions := []infer.Contribution{{Kind: infer.PriorContribution, Scores: scaleWeights(1, head.Bias)}}
	for i, vote := range slices.Concat(example.Votes, example.NegativeVotes) {
		scores := make([]float64, m.classCount)
		m.addVoteScores(scores, head, vote, i >= len(example.Votes))
		contributions = append(contributions, infer.Contribution{Kind: infer.VoteContribution, LF: vote.LF, Scores: scores})
	}
	// A word that is in both the vocabulary and the lexicon has one contribution.
	ngramTexts := m.Featurizer.mapNgramsToText(example)
	contributionIndexes := map[ngram]int{}
	addNgramContributions := func(source *featurizer, features []feature, weights []float32) {
		for _, entry := range features {
			hash := source.Ngrams[entry.index]
			scores := scaleWeights(entry.value, weights[int(entry.index)*m.classCount:])
			if index, exists := contributionIndexes[hash]; exists {
				floats.Add(contributions[index].Scores, scores)
				continue
			}
			contributionIndexes[hash] = len(contributions)
			contributions = append(contributions, infer.Contribution{Kind: infer.WordContribution, Text: ngramTexts[hash], Scores: scores})
		}
	}
	addNgramContributions(m.Featurizer, features, head.NgramWeights)
	addNgramContributions(m.Lexicon, m.extractLexiconFeatures(head, example), head.LexiconWeights)
	if len(head.VectorWeights) > 0 {
		scores := make([]float32, m.classCount)
		m.addVectorScores(scores, head, example)
		contributions = append(contributions, infer.Contribution{Kind: infer.EmbeddingContribution, Scores: scaleWeights(1, scores)})
	}
	return contributions
}

// mapNgramsToText returns the display text of each n-gram of example, prefixed by its segment name.
func (f *featurizer) mapNgramsToText(example *infer.Example) map[ngram]string {
	texts := map[ngram]string{}
	for _, textSegment := range listSegments(example, f.includesContext()) {
		textSegment.visitNgrams(func(hash ngram, text string, isUnigram bool) {
			if textSegment.name != "" {
				text = strings.TrimSuffix(textSegment.name+": "+text, ": ")
			}
			texts[hash] = text
			if _, isKnown := f.ngramIndexes[hash]; !isKnown && isUnigram && f.BucketCount > 0 {
				texts[hash.getBucket(f.BucketCount)] = text
			}
		})
	}
	return texts
}
