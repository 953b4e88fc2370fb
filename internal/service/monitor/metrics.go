package monitor

import (
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A metric is a Prometheus metric family.
type metric struct {
	desc       *prometheus.Desc
	labelCount int
}

func newMetric(name, help string, labels ...string) *metric {
	return &metric{prometheus.NewDesc("weakstream_"+name, help, labels, nil), len(labels)}
}

// A series identifies one time series of a metric with up to two labels.
type series struct {
	*metric
	labelValues [2]string
}

func newSeries(metric *metric, labelValue string) series {
	return series{metric, [2]string{labelValue}}
}

const lagHelp = "Offsets of an assigned partition that are not yet delivered."

// docs/operations.md documents each of these metrics, which a test verifies.
var (
	recordsTotal   = newMetric("records_total", "Records delivered, by outcome.", "outcome")
	faultsTotal    = newMetric("faults_total", "Records that could not be labeled.", "reason", "stage")
	waitSeconds    = newMetric("stage_wait_seconds_total", "Time that batches waited for a stage.", "stage")
	workSeconds    = newMetric("stage_work_seconds_total", "Time that a stage spent processing batches.", "stage")
	votesTotal     = newMetric("lf_votes_total", "Records or sentences on which an LF voted.", "lf")
	labelsTotal    = newMetric("labels_total", "Predicted classes and spans.", "label")
	parentsTotal   = newMetric("parents_total", "Predicted parents of a class hierarchy.", "parent")
	statusesTotal  = newMetric("statuses_total", "Records or sentences classified, by status.", "status")
	triagedTotal   = newMetric("triaged_total", "Records or sentences classified without the encoder.")
	truncatedTotal = newMetric("truncated_total", "Records truncated to the encoder's maximum length.")
	reloadsTotal   = newMetric("model_reloads_total", "Attempts to load a new model.", "result")
	resetsTotal    = newMetric("offset_resets_total", "Times that a partition resumed at another offset because its next one was lost.", "reason")
	skippedTotal   = newMetric("skipped_offsets_total", "Offsets that those resets skipped.")
	requestsTotal  = newMetric("http_requests_total", "Label requests, by response status.", "code")

	modelInfo         = newMetric("model_info", "The model in use; always 1.", "model")
	groupMember       = newMetric("group_member", "1 while the consumer is a member of its group, otherwise 0.")
	lagRecords        = newMetric("lag_records", lagHelp, "partition")
	lagRecordsByTopic = newMetric("lag_records", lagHelp, "partition", "topic")
	inflight          = newMetric("inflight_records", "Records read and not yet delivered.")
	oldestSeconds     = newMetric("oldest_unacknowledged_seconds", "Time since the oldest undelivered record was read.")
	firingRate        = newMetric("lf_firing_rate", "Fraction of records on which an LF votes, in the training data and in the last window.", "lf", "data")
	labelRate         = newMetric("label_rate", "Fraction of a class, or spans of an entity per record, in the training data and in the last window.", "label", "data")
	driftDistance     = newMetric("drift", "Distance of the last window from the training data: 0 is identical and 1 is disjoint.", "of")

	shadowRecordsTotal = newMetric("shadow_records_total", "Records sampled for the shadow model, by outcome.", "outcome")
	shadowModelInfo    = newMetric("shadow_model_info", "The shadow model in use; always 1.", "model")
	shadowAgreement    = newMetric("shadow_agreement", "Fraction of the scored sample with equal labels and spans, since either model was loaded.")
	shadowLabelRate    = newMetric("shadow_label_rate", "Classes or spans per record of the scored sample, since either model was loaded.", "label", "role")
)

// A collector is an unchecked prometheus.Collector: it sends no descriptors, because the series change with the model and the assignment.
type collector struct{ *Monitor }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(output chan<- prometheus.Metric) {
	var samples []prometheus.Metric // buffered, so that no send blocks while the mutex is held
	addSample := func(metric *metric, valueType prometheus.ValueType, value float64, labelValues ...string) {
		samples = append(samples, prometheus.MustNewConstMetric(metric.desc, valueType, value, labelValues[:metric.labelCount]...))
	}
	addGauge := func(metric *metric, value float64, labelValues ...string) {
		addSample(metric, prometheus.GaugeValue, value, labelValues...)
	}
	c.runLocked(func() {
		for key, value := range c.counters {
			addSample(key.metric, prometheus.CounterValue, value, key.labelValues[:]...)
		}
		lagMetric := lagRecords
		if c.HasSeveralTopics {
			lagMetric = lagRecordsByTopic
		}
		for partition, offsets := range c.partitions {
			addGauge(lagMetric, float64(max(0, offsets.end-offsets.next)), fmt.Sprint(partition.Partition), partition.Topic)
		}
		if c.isConsumer {
			addGauge(groupMember, map[bool]float64{true: 1}[c.isMember])
		}
		var recordCount int
		var maxAge time.Duration
		for _, batches := range c.pendingBatches {
			for _, batch := range batches {
				recordCount += batch.recordCount
			}
			maxAge = max(maxAge, time.Since(batches[0].readTime))
		}
		addGauge(inflight, float64(recordCount))
		addGauge(oldestSeconds, maxAge.Seconds())
		if c.detector != nil {
			c.detector.collectGauges(addGauge)
		}
		if c.shadow != nil {
			c.shadow.collectGauges(addGauge)
		}
	})
	for _, sample := range samples {
		output <- sample
	}
}
