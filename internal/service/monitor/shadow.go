package monitor

import (
	"maps"
	"slices"
)

// The outcomes of a record that was sampled for the shadow model.
const (
	ShadowAgreed    = "agreed"
	ShadowDisagreed = "disagreed"
	// ShadowRejected is a record for which the shadow model has no result: a fault, or one that its input.where filters.
	ShadowRejected = "rejected"
	// ShadowDropped is a record that was not scored, because the shadow model's queue was full.
	ShadowDropped = "dropped"
)

// A ShadowSample is the comparison of the two models on one record. The labels have one element for each class and span.
type ShadowSample struct {
	PrimaryModelID, Outcome     string
	PrimaryLabels, ShadowLabels []string
}

// shadowTotals accumulates the samples since either model was loaded.
type shadowTotals struct {
	modelID                     string
	sampleCount, agreedCount    int
	primaryCounts, shadowCounts map[string]int // by label
}

func newShadowTotals(modelID string) *shadowTotals {
	return &shadowTotals{modelID: modelID, primaryCounts: map[string]int{}, shadowCounts: map[string]int{}}
}

// WatchShadowModel selects the shadow model that the metrics describe, and resets the gauges.
func (m *Monitor) WatchShadowModel(id string) {
	m.runLocked(func() {
		m.shadow = newShadowTotals(id)
		for _, outcome := range []string{ShadowAgreed, ShadowDisagreed, ShadowRejected, ShadowDropped} {
			m.counters[newSeries(shadowRecordsTotal, outcome)] += 0
		}
	})
}

// ObserveShadowDrops counts sampled records that were not scored.
func (m *Monitor) ObserveShadowDrops(recordCount int) {
	m.runLocked(func() { m.counters[newSeries(shadowRecordsTotal, ShadowDropped)] += float64(recordCount) })
}

// ObserveShadowSample counts a comparison. The gauges exclude a sample of a primary model that has been replaced.
func (m *Monitor) ObserveShadowSample(sample ShadowSample) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.counters[newSeries(shadowRecordsTotal, sample.Outcome)]++
	if sample.PrimaryModelID != m.detector.modelID {
		return
	}
	m.shadow.sampleCount++
	if sample.Outcome == ShadowAgreed {
		m.shadow.agreedCount++
	}
	for _, name := range sample.PrimaryLabels {
		m.shadow.primaryCounts[name]++
	}
	for _, name := range sample.ShadowLabels {
		m.shadow.shadowCounts[name]++
	}
}

func (s *shadowTotals) collectGauges(addGauge func(*metric, float64, ...string)) {
	addGauge(shadowModelInfo, 1, s.modelID)
	if s.sampleCount == 0 {
		return
	}
	sampleCount := float64(s.sampleCount)
	addGauge(shadowAgreement, float64(s.agreedCount)/sampleCount)
	names := slices.Collect(maps.Keys(s.primaryCounts))
	names = slices.AppendSeq(names, maps.Keys(s.shadowCounts))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		addGauge(shadowLabelRate, float64(s.primaryCounts[name])/sampleCount, name, "primary")
		addGauge(shadowLabelRate, float64(s.shadowCounts[name])/sampleCount, name, "shadow")
	}
}
