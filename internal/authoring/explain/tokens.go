package explain

import (
	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// explainTokens returns the attributions of all tokens in the first entity layer, then in the second, and so on.
func explainTokens(scorer *stages.Scorer, state *stages.State) (attributions []*Attribution) {
	tagging, _ := scorer.PredictSpans(state.GetDocumentExample())
	models, taggings := []infer.SpanModel{scorer.SpanModel}, []infer.SpanPrediction{tagging}
	if layered, ok := scorer.SpanModel.(*infer.LayeredSpanModel); ok {
		models, taggings = layered.Models, tagging.Layers
	}
	attributions = []*Attribution{}
	for i, layer := range scorer.ListSpanLayers() {
		attributions = append(attributions, explainLayer(&layer, models[i], taggings[i], state)...)
	}
	return attributions
}

func explainLayer(layer *infer.SpanLayer, model infer.SpanModel, tagging infer.SpanPrediction, state *stages.State) []*Attribution {
	example := layer.SelectExample(state.GetDocumentExample())
	labels := append([]string{label.OutsideLabel}, layer.Schema.Entities...)
	attributions := make([]*Attribution, len(example.Tokens))
	for i, predicted := range listTokenPredictions(layer.Schema, model, example, tagging) {
		attributions[i] = newAttribution(layer.Schema.LFs, labels, predicted)
		attributions[i].Layer = layer.Name
		attributions[i].Text = state.GetOutputText(example.Tokens[i].Range)
		attributions[i].renameWords(func(string) string { return attributions[i].Text })
	}
	for _, vote := range example.Spans {
		text := state.GetOutputText(example.GetByteRange(vote.Start, vote.End))
		for _, attribution := range attributions[vote.Start:vote.End] {
			attribution.addMatch(layer.Schema.LFs[vote.LF].Name, labels[vote.Label], text)
		}
	}
	return attributions
}

func listTokenPredictions(schema infer.Schema, model infer.SpanModel, example *infer.Example, tagging infer.SpanPrediction) []prediction {
	contributions := make([][]infer.Contribution, len(example.Tokens))
	explainer, isExplainer := model.(infer.TokenExplainer)
	if isExplainer {
		contributions = explainer.ExplainTokens(example)
	}
	predictions := make([]prediction, len(example.Tokens))
	for i := range predictions {
		predictions[i] = prediction{labelIndex: tagging.Labels[i], probabilities: tagging.GetMarginal(i), contributions: contributions[i], isProbabilityScale: !isExplainer}
	}
	for _, vote := range schema.SelectAuthoritativeSpans(example) {
		for i := vote.Start; i < vote.End; i++ {
			predictions[i] = explainAuthoritativeVotes([]label.Vote{{LF: vote.LF, Class: vote.Label}}, len(schema.Entities)+1)
		}
	}
	return predictions
}
