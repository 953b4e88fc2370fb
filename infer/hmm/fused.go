package hmm

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

const (
	selfTrainingRoundCount = 3
	// The text score of a state is taggerWeight*(logit - priorWeight*log prior) + lexiconWeight*lexicon value.
	taggerWeight  = 0.5
	priorWeight   = 0.5
	lexiconWeight = 8
	// rareBucketsPerWord scales RareLexicon with the training text, so that one in about this many arbitrary
	// words shares a bucket with a rare word. Occupied buckets therefore do not identify their words.
	rareBucketsPerWord = 8
)

// FusedModel extends the HMM with two text models that are trained on its posteriors: a tagger over word
// shape and context, and a lexicon with the label distribution of each word. They score only capitalized
// tokens, so they can detect proper names without votes and do not affect the scores of other tokens.
type FusedModel struct {
	Model
	// StopWords is the sorted list of words that receive no text score.
	StopWords []string `json:"stop"`
	// Tagger is nil if no entity is a proper name.
	Tagger   *tagger   `json:"tagger,omitempty"`
	LogPrior []float64 `json:"log_prior"`
	// Words is sorted. Lexicon is the row-major word-by-label matrix of smoothed label frequencies.
	Words   []string     `json:"words"`
	Lexicon infer.Floats `json:"lexicon"`
	// RareLexicon is the row-major bucket-by-label matrix of smoothed label frequencies of the rare words.
	RareLexicon infer.Floats `json:"rare_lexicon,omitempty"`
	// FindsAbbreviations is not set in model files of formats 1 and 2.
	FindsAbbreviations bool `json:"abbreviations,omitempty"`
	// Heads is nil if the model does not read the encoder.
	Heads *tokenHeads `json:"heads,omitempty"`

	wordIndexes     map[string]int
	isClosedByLabel []bool
	freeChain       *chain
}

// FitFusedModel fits the HMM and its text models, and with an encoder the heads.
func FitFusedModel(ctx context.Context, set *infer.TrainingSet) (*FusedModel, error) {
	if set.OpenTokenEncoders == nil {
		return fitTextModels(ctx, set)
	}
	// The correction head must learn from the errors that the other steps make on text without gold.
	unlabeledSet := *set
	unlabeledSet.Gold = nil
	model, err := fitTextModels(ctx, &unlabeledSet)
	if err != nil {
		return nil, err
	}
	isSampleSimilar, err := model.fitHeads(ctx, set)
	if err != nil {
		return nil, err
	}
	if heads := model.Heads; len(set.Gold) > 0 && isSampleSimilar && (heads == nil || heads.Correction == nil) {
		if model, err = fitTextModels(ctx, set); err != nil {
			return nil, err
		}
		model.Heads = heads
	}
	return model, model.InitModel(set.Schema)
}

// fitTextModels fits the HMM, and then alternates between computing posteriors and training the tagger on them.
func fitTextModels(ctx context.Context, set *infer.TrainingSet) (*FusedModel, error) {
	tr := newTrainer(set)
	if err := tr.runEM(ctx); err != nil {
		return nil, err
	}
	model := &FusedModel{Model: *tr.model, StopWords: slices.Sorted(maps.Keys(tr.stopWords)), LogPrior: computeLogs(tr.statePrior), FindsAbbreviations: true}
	if !slices.Contains(model.IsProperName, true) {
		return model, model.InitModel(set.Schema)
	}
	posteriors := make([][]float64, len(tr.sequences))
	rng := set.NewRandom()
	buckets := findStorableBuckets(tr.examples)
	for range selfTrainingRoundCount {
		if err := set.RunParallel(ctx, len(posteriors), func(i int) {
			posteriors[i] = model.chain.computePosteriors(model.buildFusedLattice(tr.sequences[i]), nil)
		}); err != nil {
			return nil, err
		}
		var err error
		if model.Tagger, err = trainTagger(tr.sequences, posteriors, buckets, tr.stateCount, rng); err != nil {
			return nil, err
		}
	}
	model.fitLexicon(tr.sequences, posteriors, tr.storableWords)
	return model, model.InitModel(set.Schema)
}

// InitModel implements infer.Model.
func (m *FusedModel) InitModel(schema infer.Schema) error {
	if err := cmp.Or(
		m.Model.InitModel(schema),
		infer.CheckLength("log_prior", len(m.LogPrior), m.getStateCount(), "state count"),
		infer.CheckLength("lexicon", len(m.Lexicon), len(m.Words)*m.getLabelCount(), "word count times label count"),
	); err != nil {
		return err
	}
	m.wordIndexes = make(map[string]int, len(m.Words))
	for i, word := range m.Words {
		m.wordIndexes[word] = i
	}
	m.isClosedByLabel, m.freeChain = findClosedLabels(schema), newFreeChain(m.getStateCount())
	if m.Heads != nil {
		if err := m.Heads.initReaders(schema); err != nil {
			return err
		}
	}
	if m.Tagger == nil {
		return nil
	}
	return m.Tagger.buildIndex(m.getStateCount())
}

// GetRequiredFeatures implements infer.Model.
func (m *FusedModel) GetRequiredFeatures() label.Features {
	if m.Heads == nil {
		return label.TokensFeature
	}
	return label.TokensFeature | label.TokenVectorFeature
}

// PredictSpans implements infer.SpanModel.
func (m *FusedModel) PredictSpans(example *infer.Example) infer.SpanPrediction {
	return m.decodeExample(example).prediction
}

// trimCommonWords shortens the proper names. One can contain a common word, as in "Bank of Spain", but cannot
// start or end with one.
func (m *FusedModel) trimCommonWords(example *infer.Example, prediction *infer.SpanPrediction) {
	spans := prediction.Spans[:0]
	for _, span := range prediction.Spans {
		start, end := span.Start, span.End
		for ; m.IsProperName[span.Label] && start < end && m.isCommonWord(&example.Tokens[end-1]); end-- {
			prediction.Labels[end-1] = 0
		}
		for ; m.IsProperName[span.Label] && start < end && m.isCommonWord(&example.Tokens[start]); start++ {
			prediction.Labels[start] = 0
		}
		if start < end {
			spans = append(spans, prediction.NewSpan(start, end))
		}
	}
	prediction.Spans = spans
}

// isName reports whether the text models score token: it is capitalized and no stop word, and some entity is a proper name.
func (m *FusedModel) isName(token *tokenize.Token) bool {
	if m.Tagger == nil || !isCapitalized(token) {
		return false
	}
	_, isStopWord := slices.BinarySearch(m.StopWords, token.Lower)
	return !isStopWord
}

// isCommonWord reports whether token is neither capitalized nor numeric, and has a high lexicon frequency of O.
func (m *FusedModel) isCommonWord(token *tokenize.Token) bool {
	const minOutsideFrequency = 0.3
	wordIndex, ok := m.wordIndexes[token.Lower]
	return ok && !isCapitalized(token) && classifyCase(token.Text) != initialDigit && m.Lexicon[wordIndex*m.getLabelCount()] > minOutsideFrequency
}

// buildFusedLattice adds the text scores to the emission scores of the votes.
func (m *FusedModel) buildFusedLattice(input sequence) lattice {
	result := m.buildVoteLattice(input, false)
	if m.Tagger == nil {
		return result
	}
	stateCount := m.getStateCount()
	tokenFeaturizer := newFeaturizer(input.tokens)
	logits := make([]float32, stateCount)
	for t := range input.tokens {
		token := &input.tokens[t]
		if !m.isName(token) {
			continue
		}
		m.Tagger.computeLogits(logits, tokenFeaturizer.computeFeatures(t))
		frequencies := m.getLabelFrequencies(token.Lower)
		for state, logit := range logits {
			score := taggerWeight * (float64(logit) - priorWeight*m.LogPrior[state])
			if frequencies != nil {
				score += lexiconWeight * float64(frequencies[getStateLabel(state)])
			}
			result.scores[t*stateCount+state] += score
		}
	}
	return result
}
