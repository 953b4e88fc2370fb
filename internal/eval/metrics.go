package eval

// matchCounts are the inputs of precision, recall and F1.
type matchCounts struct{ correctCount, predictedCount, goldCount int }

func (c *matchCounts) addPrediction(isCorrect bool) {
	c.predictedCount++
	if isCorrect {
		c.correctCount++
	}
}

func (c *matchCounts) addCounts(other matchCounts) {
	c.correctCount += other.correctCount
	c.predictedCount += other.predictedCount
	c.goldCount += other.goldCount
}

// ComputeRatio returns numerator/denominator for two counts. It treats a denominator of 0 as 1, so 0/0 is 0.
func ComputeRatio(numerator, denominator int) float64 {
	return float64(numerator) / float64(max(1, denominator))
}

func (c *matchCounts) computePrecision() float64 {
	return ComputeRatio(c.correctCount, c.predictedCount)
}
func (c *matchCounts) computeRecall() float64 { return ComputeRatio(c.correctCount, c.goldCount) }
func (c *matchCounts) computeF1() float64 {
	return ComputeRatio(2*c.correctCount, c.predictedCount+c.goldCount)
}

func (c *matchCounts) newLabelScore(name string) LabelScore {
	return LabelScore{Label: name, Precision: c.computePrecision(), Recall: c.computeRecall(), F1: c.computeF1(), Support: c.goldCount}
}

// spanCounts are the match counts of exact spans and of tokens.
type spanCounts struct{ spans, tokens matchCounts }

func (c *spanCounts) addCounts(other spanCounts) {
	c.spans.addCounts(other.spans)
	c.tokens.addCounts(other.tokens)
}

func (e *Evaluator) sumSpanCounts(weights []int) *spanCounts {
	var total spanCounts
	for i, counts := range e.spanCountsByRecord {
		for range weights[i] {
			total.addCounts(counts)
		}
	}
	return &total
}

func (e *Evaluator) computeSpanScores() *SpanScores {
	total := e.sumSpanCounts(newUnitWeights(len(e.spanCountsByRecord)))
	scores := &SpanScores{
		SpanF1: total.spans.computeF1(), SpanPrecision: total.spans.computePrecision(), SpanRecall: total.spans.computeRecall(),
		TokenF1: total.tokens.computeF1(), TokenPrecision: total.tokens.computePrecision(), TokenRecall: total.tokens.computeRecall(),
		IgnoredSpans: e.ignoredSpans,
	}
	labelScores := make([]LabelScore, len(e.schema.Entities))
	for i, name := range e.schema.Entities {
		counts := &e.spanCountsByLabel[i+1]
		labelScores[i] = counts.spans.newLabelScore(name)
		labelScores[i].setCurve(e.spanCandidates[i])
		scores.Entities = append(scores.Entities, EntityScore{labelScores[i], counts.tokens.computeF1()})
	}
	scores.SpanAveragePrecision = computeMeanAveragePrecision(labelScores)
	return scores
}
