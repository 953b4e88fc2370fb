package monitor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// WindowSize is the minimum number of records in each comparison with the training baseline.
const WindowSize = 1000

// A driftDetector compares the rates of one model on the stream with its training baseline, in tumbling windows.
type driftDetector struct {
	modelID             string
	trainingRowCount    int
	lfRates, labelRates []rate
	// recordCount and exampleCount cover the current window. An example is a classified record or sentence.
	recordCount, exampleCount int
	hasCompleteWindow         bool
}

// A rate is the frequency of an LF's votes or of a label: per example for classes, and per record for spans.
type rate struct {
	name             string
	isPerExample     bool
	baseline, recent float64
	windowCount      int
}

// WatchModel selects the model that the metrics describe, and returns its ChainConfig.ObserveResults.
func (m *Monitor) WatchModel(id string, schema infer.Schema, baseline model.Baseline, trainingRowCount int) func([]*stages.Record) {
	detector := &driftDetector{modelID: id, trainingRowCount: trainingRowCount}
	for i, lf := range schema.LFs {
		detector.lfRates = append(detector.lfRates, rate{name: lf.Name, isPerExample: !lf.IsSpanLevel, baseline: baseline.LFCoverages[i]})
	}
	indexByLabel := map[string]int{}
	for i, labelRate := range slices.Concat(baseline.Classes, baseline.Entities) {
		detector.labelRates = append(detector.labelRates, rate{name: labelRate.Label, isPerExample: i < len(baseline.Classes), baseline: labelRate.Value})
		indexByLabel[labelRate.Label] = i
	}
	m.runLocked(func() {
		m.detector = detector
		if m.shadow != nil {
			m.shadow = newShadowTotals(m.shadow.modelID)
		}
		for _, lfRate := range detector.lfRates {
			m.counters[newSeries(votesTotal, lfRate.name)] += 0
		}
		m.counters[series{metric: triagedTotal}] += 0
	})
	return func(batch []*stages.Record) {
		counts := batchCounts{
			lfCounts: make([]int, len(detector.lfRates)), labelCounts: make([]int, len(detector.labelRates)),
			indexByLabel: indexByLabel, statusCounts: map[stages.Status]int{}, parentCounts: map[string]int{},
		}
		for _, record := range batch {
			if record.State != nil {
				counts.addRecord(record)
			}
		}
		m.runLocked(func() { m.mergeCounts(detector, &counts) })
	}
}

// batchCounts accumulates one batch, so that the mutex is locked once per batch.
type batchCounts struct {
	lfCounts, labelCounts                                   []int
	indexByLabel, parentCounts                              map[string]int
	statusCounts                                            map[stages.Status]int
	recordCount, exampleCount, triagedCount, truncatedCount int
}

func (c *batchCounts) addRecord(record *stages.Record) {
	c.recordCount++
	if record.Result.Truncated {
		c.truncatedCount++
	}
	for i, classification := range record.Result.ListClassifications() {
		votes := record.ListClassExamples()[i].ListAllVotes()
		for j, vote := range votes {
			if label.IsFirstVoteOfLF(votes, j) {
				c.lfCounts[vote.LF]++
			}
		}
		c.exampleCount++
		c.statusCounts[classification.Status]++
		if classification.Triaged {
			c.triagedCount++
		}
		for _, name := range classification.ListLabels() {
			c.labelCounts[c.indexByLabel[name]]++
		}
		for _, name := range classification.ListParents() {
			c.parentCounts[name]++
		}
	}
	votes := record.GetDocumentExample().Spans // grouped by LF
	for i, vote := range votes {
		if i == 0 || votes[i-1].LF != vote.LF {
			c.lfCounts[vote.LF]++
		}
	}
	for _, span := range record.Result.Spans {
		c.labelCounts[c.indexByLabel[span.Label]]++
	}
}

// mergeCounts adds a batch to the counters and to the detector's window. The caller holds the mutex.
func (m *Monitor) mergeCounts(detector *driftDetector, batch *batchCounts) {
	addCounts := func(metric *metric, rates []rate, counts []int) {
		for i, count := range counts {
			if count > 0 {
				rates[i].windowCount += count
				m.counters[newSeries(metric, rates[i].name)] += float64(count)
			}
		}
	}
	addCounts(votesTotal, detector.lfRates, batch.lfCounts)
	addCounts(labelsTotal, detector.labelRates, batch.labelCounts)
	for name, count := range batch.parentCounts {
		m.counters[newSeries(parentsTotal, name)] += float64(count)
	}
	for status, count := range batch.statusCounts {
		m.counters[newSeries(statusesTotal, string(status))] += float64(count)
	}
	m.counters[series{metric: triagedTotal}] += float64(batch.triagedCount)
	m.counters[series{metric: truncatedTotal}] += float64(batch.truncatedCount)
	detector.recordCount += batch.recordCount
	detector.exampleCount += batch.exampleCount
	if detector.recordCount < WindowSize {
		return
	}
	driftedRates := detector.closeWindow()
	if driftedRates == nil {
		return
	}
	event := m.driftLog.Warn()
	if event.Enabled() {
		event.Str("model", detector.modelID).
			Float64("lf_drift", computeDistance(detector.lfRates)).Float64("label_drift", computeDistance(detector.labelRates)).
			Msgf("the stream has drifted from the training data: %s; inspect recent records, and fit again if they have changed", formatRates(driftedRates))
	}
}

// closeWindow updates the recent rates, and returns those whose change is both statistically significant and large.
func (d *driftDetector) closeWindow() (driftedRates []rate) {
	const minZScore, minChange, minFactor, largeChange = 5, 0.02, 2, 0.15
	for _, rates := range [][]rate{d.lfRates, d.labelRates} {
		for i := range rates {
			current := &rates[i]
			sampleSize := float64(d.recordCount)
			if current.isPerExample {
				sampleSize = float64(max(1, d.exampleCount))
			}
			current.recent = float64(current.windowCount) / sampleSize
			current.windowCount = 0
			low, high := min(current.recent, current.baseline), max(current.recent, current.baseline)
			change := high - low
			standardError := math.Sqrt((low + high) / 2 * (1/sampleSize + 1/float64(d.trainingRowCount)))
			if change > minZScore*standardError && change > minChange && (high > minFactor*low || change > largeChange*max(1, high)) {
				driftedRates = append(driftedRates, *current)
			}
		}
	}
	d.recordCount, d.exampleCount = 0, 0
	d.hasCompleteWindow = true
	return driftedRates
}

// formatRates sorts rates by descending absolute change, and formats a bounded prefix.
func formatRates(rates []rate) string {
	const maxListedCount = 4
	slices.SortStableFunc(rates, func(a, b rate) int { return cmp.Compare(math.Abs(b.recent-b.baseline), math.Abs(a.recent-a.baseline)) })
	var parts []string
	for _, rate := range rates[:min(maxListedCount, len(rates))] {
		parts = append(parts, fmt.Sprintf("%q from %.1f to %.1f in 100 records", rate.name, 100*rate.baseline, 100*rate.recent))
	}
	return strings.Join(parts, ", ")
}

// computeDistance returns the Bray-Curtis dissimilarity, which for class distributions is the total variation distance.
func computeDistance(rates []rate) float64 {
	change := 0.0
	total := 1e-12 // avoids 0/0
	for _, rate := range rates {
		change += math.Abs(rate.recent - rate.baseline)
		total = total + rate.recent + rate.baseline
	}
	return math.Round(1e4*change/total) / 1e4
}

func (d *driftDetector) collectGauges(addGauge func(*metric, float64, ...string)) {
	addGauge(modelInfo, 1, d.modelID)
	collectRates := func(metric *metric, rates []rate, groupName string) {
		for _, rate := range rates {
			addGauge(metric, rate.baseline, rate.name, "fit")
			if d.hasCompleteWindow {
				addGauge(metric, rate.recent, rate.name, "stream")
			}
		}
		if d.hasCompleteWindow {
			addGauge(driftDistance, computeDistance(rates), groupName)
		}
	}
	collectRates(firingRate, d.lfRates, "lfs")
	collectRates(labelRate, d.labelRates, "labels")
}
