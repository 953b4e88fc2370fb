package hmm

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
)

var spanFamilies = []infer.Family{
	votes.NewSpanMajorityFamily(), votes.NewTokenBayesFamily("naive-bayes", false), votes.NewTokenBayesFamily("naive-bayes-class", true),
	NewSingleFamily(), NewFamily(), NewFusedFamily(),
}

var phraseEntities = []string{"LOC", "ORG", "PER", "MAIL", "CODE"}

// phraseLFs are LFs that match lists of phrases.
var phraseLFs = []struct{ label, phrases string }{
	{"LOC", "Riga,Bern,Cork,San Remo"}, {"ORG", "Bank of Cork,Remo Motors"}, {"PER", "Ivo,Mia,Logan"}, {"PER", "Novak,Reyes,Logan"},
	{"MAIL", "Al@x.io,Bo@x.io"}, {"CODE", "NL01,NL02"}, {"CODE", "77-1"}, {"O", "Bern Convention,Motors Show,of"},
}

func matchPhrases(text string) infer.Example {
	example := newExample(text)
	words := strings.Fields(text)
	for lf, spec := range phraseLFs {
		for start := range words {
			for phrase := range strings.SplitSeq(spec.phrases, ",") {
				if end := start + strings.Count(phrase, " ") + 1; end <= len(words) && strings.Join(words[start:end], " ") == phrase {
					example.Spans = append(example.Spans, label.SpanVote{LF: lf, Label: slices.Index(phraseEntities, spec.label) + 1, Start: start, End: end})
				}
			}
		}
	}
	return example
}

func newPhraseSet() *infer.TrainingSet {
	set := &infer.TrainingSet{Schema: infer.Schema{Entities: phraseEntities}}
	for _, spec := range phraseLFs {
		set.LFs = append(set.LFs, label.LF{Label: spec.label, IsSpanLevel: true})
	}
	mentions := strings.Split("Riga,Bern,Cork,San Remo,Remo Motors,Ivo Novak,Mia Reyes,Al@x.io,Bo@x.io,NL01,NL02,77-1,Bern Convention", ",")
	for i := range 10 * len(mentions) {
		set.Examples = append(set.Examples, matchPhrases(fmt.Sprintf("we saw %s on day %d", mentions[i%len(mentions)], i)))
	}
	return set
}

func formatSpans(example infer.Example, spans []infer.Span) string {
	var descriptions []string
	for _, span := range spans {
		descriptions = append(descriptions, phraseEntities[span.Label-1]+" "+example.Text[example.Tokens[span.Start].Start:example.Tokens[span.End-1].End])
	}
	return strings.Join(descriptions, ",")
}

func TestFamilies_PreserveBoundariesAndTypesOfMatches(t *testing.T) {
	for _, family := range spanFamilies {
		model := infertest.FitAndReload[infer.SpanModel](t, family, newPhraseSet())
		if single, isSingle := model.(*SingleAccuracyModel); isSingle { // its EM discards most of these LFs
			single.Accuracies = votes.NewAccuracies(len(phraseLFs), 6, 0.9)
			single.estimateTransitions(make([]float64, 6), make([]float64, 36))
			testutil.RequireNoError(t, single.InitModel(newPhraseSet().Schema))
		}
		for mention, acceptedResults := range map[string][]string{
			"Riga Bern San Remo":      {"LOC Riga,LOC Bern,LOC San Remo"},
			"Riga\nBern\r\nCork":      {"LOC Riga,LOC Bern,LOC Cork"},
			"San\nRemo":               {"LOC San\nRemo"},
			"Ivo\u2028Novak":          {"PER Ivo,PER Novak", "PER Ivo"},
			"Ivo Reyes":               {"PER Ivo Reyes"},
			"Ivo Logan":               {"PER Ivo Logan"},
			"Ivo Novak Mia Reyes":     {"PER Ivo Novak,PER Mia Reyes"},
			"NL01 NL02 77-1":          {"CODE NL01,CODE NL02,CODE 77-1"},
			"Al@x.io Bo@x.io Al@x.io": {"MAIL Al@x.io,MAIL Bo@x.io,MAIL Al@x.io"},
			"Bern Convention":         {""},
			"Riga Bern Convention":    {"LOC Riga"},
			"Remo Motors Show":        {"ORG Remo"},
			"Bank of Cork":            {"ORG Bank of Cork", "LOC Cork"},
			"San Remo Motors":         {"LOC San Remo", "ORG Remo Motors"},
		} {
			example := matchPhrases("we saw " + mention + " on day 3")
			if actual := formatSpans(example, model.PredictSpans(&example).Spans); !slices.Contains(acceptedResults, actual) {
				t.Errorf("%s: spans of %q are %q, expected one of %q", family.Name, mention, actual, acceptedResults)
			}
		}
	}
}

func TestModel_PreservesVotedEntityWithoutCompetingEntity(t *testing.T) {
	model, err := FitModel(t.Context(), newPhraseSet())
	testutil.RequireNoError(t, err)
	model.VoteScores[0][getBeginState(1)][getBeginState(2)] = 30 // a vote for LOC is strong evidence for ORG
	example := matchPhrases("we saw Riga on day 3")
	infertest.AssertEqual(t, "spans", formatSpans(example, model.PredictSpans(&example).Spans), "LOC Riga")
	model.CompetingEntities = map[int][]int{0: {2}}
	infertest.AssertEqual(t, "spans with a competing entity", formatSpans(example, model.PredictSpans(&example).Spans), "ORG Riga")
}

func TestModel_DecodesWindowsIdenticallyToWholeSequence(t *testing.T) {
	set := newPhraseSet()
	model, err := FitFusedModel(t.Context(), set)
	testutil.RequireNoError(t, err)
	rng := rand.New(rand.NewPCG(5, 5))
	var texts []string
	for range windowTokenCount / 3 {
		texts = append(texts, set.Examples[rng.IntN(len(set.Examples))].Text)
	}
	example := matchPhrases(strings.Join(texts, " "))
	expected := model.computeLabelMarginals(model.chain.computePosteriors(model.buildFusedLattice(model.buildSequence(model.ApplyVetoes(&example))), nil))
	prediction := model.PredictSpans(&example)
	infertest.RequireClose(t, "marginal matrix", slices.Concat(prediction.SparseMarginals...), expected, 1e-9)
	example.RequiresOnlySpans = true
	sparsePrediction := model.PredictSpans(&example)
	infertest.AssertEqual(t, "span list", sparsePrediction.Spans, prediction.Spans)
	infertest.AssertEqual(t, "marginal count of an O token", len(sparsePrediction.GetMarginal(0)), 0)
}

func TestFamilies_StoreNoRareWordOrIdentifier(t *testing.T) {
	set := newPhraseSet()
	for i := range 20 {
		set.Examples = append(set.Examples, matchPhrases("we saw Quixley and Quixley"), matchPhrases(fmt.Sprintf("pin Z9001 of Kim@y.io is %d", i)))
	}
	for _, family := range spanFamilies {
		model := infertest.FitAndReload[infer.SpanModel](t, family, set)
		data, err := json.Marshal(model)
		testutil.RequireNoError(t, err)
		for _, word := range []string{"quixley", "z9001", "kim@y.io"} {
			infertest.AssertEqual(t, family.Name+" stores "+word, strings.Contains(string(data), word), false)
			if fused, isFused := model.(*FusedModel); isFused {
				// Templates 1 and 3 to 7 hash the word and its affixes.
				features := newFeaturizer(newExample(word).Tokens).computeFeatures(0)
				hasRow := func(bucket uint32) bool { return fused.Tagger.rowNumbers[bucket] > 0 }
				infertest.AssertEqual(t, "a hash of "+word+" is stored", hasRow(features[1]) || slices.ContainsFunc(features[3:8], hasRow), false)
			}
		}
	}
}

func TestFusedModel_SharesRareBucketsWithUnseenWords(t *testing.T) {
	model, err := FitFusedModel(t.Context(), newPersonSet())
	testutil.RequireNoError(t, err)
	occupiedCount := 0
	for i := range 676 {
		if slices.Max(model.getLabelFrequencies(fmt.Sprintf("kor%c%cu", 'a'+i%26, 'a'+i/26))) > 0 {
			occupiedCount++
		}
	}
	if occupiedCount < 50 {
		t.Errorf("%d of 676 unseen words have an occupied bucket, expected at least 50", occupiedCount)
	}
}
