package suggest

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/train"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// minKeywordPrecision is the threshold on the lower bound of a keyword's precision. It was tuned on
// validation splits, as was the ranking.
const minKeywordPrecision = 0.7

// A phrase's precision is estimated from two label sources. The model labels every unit, but is biased toward
// topic words and reproduces its training errors. Majority vote has low coverage, but reflects the LFs as written.
const (
	modelSource = iota
	voteSource
	sourceCount
)

// A unit is a record or sentence.
type unit struct {
	record *stages.Record
	// text is the part of the record that a keyword LF searches.
	text *tokenize.Normalized
	// classes has the class indexes from each label source. They are nil if the source abstains.
	classes [sourceCount][]int
	// matchedTexts are the case-folded matches of the class LFs.
	matchedTexts []string
}

// listUnits returns the units of a corpus, and whether each has a vote for a class, other than the default vote.
func listUnits(c *corpus.Corpus) (units []unit, isCovered []bool) {
	for _, record := range c.Records {
		matchedTexts := make([][]string, len(record.ListClassExamples()))
		for _, match := range corpus.ListMatches(c.Task, record) {
			if !c.Task.LFSet.ListAllLFs()[match.LF].IsSpanLevel {
				matchedTexts[match.UnitIndex] = append(matchedTexts[match.UnitIndex], tokenize.FoldText(record.Result.Text[match.Start:match.End]).Text)
			}
		}
		for i, result := range record.Result.ListClassifications() {
			doc := &record.Input.Doc
			if c.Task.Input.IsSentenceLevel() {
				doc = doc.Sentences()[i]
			} else if c.Task.LFSet.HasPairs() {
				doc = doc.Part(label.GetRangeBetween(record.Input.Pair))
			}
			classes := [sourceCount][]int{voteSource: train.ListMajorityClasses(c.Task.Task, &record.ListClassExamples()[i])}
			for _, name := range result.ListLabels() {
				classes[modelSource] = append(classes[modelSource], slices.Index(c.Task.Classes, name))
			}
			if c.Task.IsMultiLabel && result.Status == stages.LowConfidence {
				classes[modelSource] = []int{}
			}
			hasVote := slices.ContainsFunc(result.Votes, func(vote stages.NamedVote) bool {
				return vote.LF != label.DefaultLFName && slices.Contains(c.Task.Classes, vote.Label) // not a parent, and not negative
			})
			if fitClasses := listFitClasses(c.Task, record.ListClassExamples()[i].Fit); !hasVote && fitClasses != nil {
				classes[voteSource] = fitClasses
			}
			units = append(units, unit{record: record, text: doc.Normalized(false), classes: classes, matchedTexts: matchedTexts[i]})
			isCovered = append(isCovered, hasVote)
		}
	}
	return units, isCovered
}

// listFitClasses returns the classes that the fit-only LFs vote for, or nil if they conflict. They are evidence for a
// keyword, but not coverage, because they do not vote when labeling.
func listFitClasses(t *task.Compiled, fit *label.FitVotes) (classes []int) {
	for _, vote := range cmp.Or(fit, new(label.FitVotes)).Classes {
		for _, labelIndex := range vote.Labels {
			if labelIndex < len(t.Classes) && !slices.Contains(classes, labelIndex) {
				classes = append(classes, labelIndex)
			}
		}
	}
	if len(classes) > 1 && !t.IsMultiLabel {
		return nil
	}
	return classes
}

// suggestKeywords ranks phrases by the number of uncovered units that they match, and by the lower bound of their precision.
func suggestKeywords(c *corpus.Corpus, maxPerClass int) (suggestions []Suggestion) {
	units, isCovered := listUnits(c)
	for _, selected := range selectRoundRobin(listKeywordCandidates(units, len(c.Task.Classes), c.Task.IsMultiLabel), isCovered, maxPerClass) {
		suggestion := selected.newSuggestion(keywordKind, c.Task.Classes, corpus.ComputeFraction(len(selected.newItems), len(units)))
		for _, i := range corpus.SampleEvenly(selected.newItems, maxExampleCount) {
			suggestion.Examples = append(suggestion.Examples, corpus.NewExcerpt(units[i].record, findPhrase(units[i].text, selected.phrase)))
		}
		suggestions = append(suggestions, suggestion)
	}
	return suggestions
}

// listKeywordCandidates returns, by class, the phrases whose precision bound exceeds minKeywordPrecision.
func listKeywordCandidates(units []unit, classCount int, isMultiLabel bool) []candidateHeap {
	const (
		minMatchCount = 5
		// Above minModelCoverage, the predicted class frequencies estimate the true frequencies.
		minModelCoverage = 0.9
	)
	unitIndexesByPhrase := map[string][]int{}
	allIndexes := make([]int, len(units))
	for i := range units {
		allIndexes[i] = i
		visitPhrases(units[i].text.Text, func(phrase string, _ int) {
			if indexes := unitIndexesByPhrase[phrase]; len(indexes) == 0 || indexes[len(indexes)-1] != i {
				unitIndexesByPhrase[phrase] = append(indexes, i)
			}
		})
	}
	modelTotals, voteTotals := countClasses(units, allIndexes, modelSource, classCount), countClasses(units, allIndexes, voteSource, classCount)
	isModelRepresentative := modelTotals.unitCount > minModelCoverage*float64(len(units))
	heaps := make([]candidateHeap, classCount)
	for phrase, indexes := range unitIndexesByPhrase {
		if len(indexes) < minMatchCount {
			continue
		}
		// Where the phrase is a substring of an LF's match, such as "back" of "money back", the label is not independent evidence.
		evidence := slices.DeleteFunc(slices.Clone(indexes), func(i int) bool {
			return slices.ContainsFunc(units[i].matchedTexts, func(text string) bool { return strings.Contains(text, phrase) })
		})
		modelCounts, voteCounts := countClasses(units, evidence, modelSource, classCount), countClasses(units, evidence, voteSource, classCount)
		class := floats.MaxIdx(computeBalancedFractions(modelCounts.byClass, modelTotals.byClass))
		if isMultiLabel {
			class = floats.MaxIdx(modelCounts.byClass)
		}
		modelPrecision, modelBound := estimatePrecision(modelCounts.listAlternatives(class, isMultiLabel), modelTotals.listAlternatives(class, isMultiLabel), isModelRepresentative)
		votePrecision, voteBound := estimatePrecision(voteCounts.listAlternatives(class, isMultiLabel), voteTotals.listAlternatives(class, isMultiLabel), false)
		if voteTotals.unitCount == 0 { // the model has learned from gold alone
			votePrecision, voteBound = modelPrecision, modelBound
		}
		if margin := (modelBound+voteBound)/2 - minKeywordPrecision; margin > 0 {
			heaps[class] = append(heaps[class], &candidate{phrase: phrase, items: indexes, precision: (modelPrecision + votePrecision) / 2, gainPerItem: margin * margin})
		}
	}
	return heaps
}

// classCounts count the units of each class under one label source, and those on which it does not abstain.
type classCounts struct {
	byClass   []float64
	unitCount float64
}

func countClasses(units []unit, indexes []int, source, classCount int) classCounts {
	counts := classCounts{byClass: make([]float64, classCount)}
	for _, i := range indexes {
		if units[i].classes[source] != nil {
			counts.unitCount++
		}
		for _, class := range units[i].classes[source] {
			counts.byClass[class]++
		}
	}
	return counts
}

// listAlternatives returns the count of class, followed by those of the outcomes that exclude it.
func (c classCounts) listAlternatives(class int, isMultiLabel bool) []float64 {
	if isMultiLabel {
		return []float64{c.byClass[class], c.unitCount - c.byClass[class]}
	}
	return slices.Concat(c.byClass[class:], c.byClass[:class])
}

// computeBalancedFractions returns the class distribution of counts under a uniform class prior. Without
// this reweighting, every frequent word would predict the largest class.
func computeBalancedFractions(counts, totals []float64) []float64 {
	fractions := make([]float64, len(counts))
	for class := range counts {
		fractions[class] = counts[class] / max(1, totals[class])
	}
	return infer.NormalizeWeights(fractions)
}

// estimatePrecision returns a phrase's Laplace-smoothed precision for the first class of counts, and that value minus
// its standard error. isRepresentative is set if totals reflect the true class frequencies. Vote totals do not:
// they depend on the LFs' coverage and on the default class.
func estimatePrecision(counts, totals []float64, isRepresentative bool) (precision, lowerBound float64) {
	fraction := computeBalancedFractions(counts, totals)[0]
	n := floats.Sum(counts)
	if isRepresentative {
		fraction = min(fraction, counts[0]/max(1, n))
	}
	precision = (fraction*n + 1) / (n + 2)
	return precision, precision - math.Sqrt(precision*(1-precision)/(n+2))
}
