package monitor

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// assertResponse checks the status and the body of a GET request, and returns the body.
func assertResponse(t *testing.T, monitor *Monitor, path string, expectedStatus int, expectedParts ...string) string {
	t.Helper()
	response := httptest.NewRecorder()
	monitor.NewRouter().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	if response.Code != expectedStatus {
		t.Errorf("%s: status = %d, expected %d: %s", path, response.Code, expectedStatus, response.Body)
	}
	testutil.AssertContains(t, response.Body.String(), expectedParts...)
	return response.Body.String()
}

func assertSamples(t *testing.T, monitor *Monitor, samples ...string) string {
	t.Helper()
	for i, sample := range samples {
		samples[i] = "\nweakstream_" + sample + "\n"
	}
	return assertResponse(t, monitor, "/metrics", http.StatusOK, samples...)
}

// watchModel returns a function that labels JSON Lines with labelModel and reports the results to monitor.
func watchModel(t *testing.T, monitor *Monitor, labelModel *model.Model) func(lines string) {
	config := labelModel.GetChainConfig()
	config.ObserveResults = monitor.WatchModel(labelModel.Manifest.ID, labelModel.Scorer.Schema, labelModel.Baseline, labelModel.Manifest.RowCount)
	return func(lines string) {
		records := modeltest.ParseRecords(lines)
		testutil.RequireNoError(t, stages.ApplyChain(t.Context(), stages.BuildChain(config), records...))
		monitor.ObserveDelivery(records)
	}
}

func TestMonitor_LivenessFailsOnlyWhenPendingWorkStalls(t *testing.T) {
	for name, setPending := range map[string]func(*Monitor){
		"read":    func(monitor *Monitor) { monitor.ObserveRead(newRecords(0)) },
		"lag":     func(monitor *Monitor) { monitor.SetEndOffset(stages.TopicPartition{}, 1) },
		"fencing": func(monitor *Monitor) { monitor.SetFencing(true) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				monitor := NewMonitor(Options{StallTimeout: time.Minute})
				monitor.SetAssignment(map[stages.TopicPartition]int64{{}: 0})
				time.Sleep(time.Hour)
				assertResponse(t, monitor, "/healthz", http.StatusOK)
				setPending(monitor)
				time.Sleep(time.Minute)
				assertResponse(t, monitor, "/healthz", http.StatusOK)
				time.Sleep(time.Second)
				assertResponse(t, monitor, "/healthz", http.StatusServiceUnavailable, "work is pending", "1m1s")
				monitor.SetFencing(false)
				monitor.ObserveDelivery([]*stages.Record{{}})
				time.Sleep(time.Hour)
				assertResponse(t, monitor, "/healthz", http.StatusOK)
			})
		})
	}
}

func TestMonitor_ReadinessRequiresModelAndBroker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		monitor := NewMonitor(Options{ContactTimeout: time.Minute})
		assertResponse(t, monitor, "/readyz", http.StatusServiceUnavailable, "the model is loading")
		watchModel(t, monitor, modeltest.NewMajorityModel(t, modeltest.ClassTask))
		monitor.SetEndOffset(stages.TopicPartition{}, 0)
		assertResponse(t, monitor, "/readyz", http.StatusOK)
		time.Sleep(time.Minute + time.Second)
		assertResponse(t, monitor, "/readyz", http.StatusServiceUnavailable, "no broker has responded")
		monitor.SetStoppingState()
		assertResponse(t, monitor, "/readyz", http.StatusServiceUnavailable, "stopping")
	})
}

func TestMonitor_TracksLagAndRecordsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		monitor := NewMonitor(Options{})
		monitor.SetAssignment(map[stages.TopicPartition]int64{{}: 10, {Partition: 1}: 0})
		monitor.SetEndOffset(stages.TopicPartition{}, 20)
		monitor.SetEndOffset(stages.TopicPartition{Partition: 1}, 5)
		monitor.ObserveRead(newRecords(0, 0))
		time.Sleep(3 * time.Second)
		monitor.ObserveRead(newRecords(0, 1, 1, 1))
		time.Sleep(2 * time.Second)
		assertSamples(t, monitor, "inflight_records 6", "oldest_unacknowledged_seconds 5", `lag_records{partition="0"} 10`)
		monitor.ObserveDelivery([]*stages.Record{
			{Origin: stages.Origin{Offset: 10}}, {Origin: stages.Origin{Offset: 11}}, {Origin: stages.Origin{Partition: 1}, Kind: stages.Tombstone},
		})
		assertSamples(t, monitor, "inflight_records 3", "oldest_unacknowledged_seconds 2", `lag_records{partition="0"} 8`, `lag_records{partition="1"} 4`,
			`records_total{outcome="labeled"} 2`, `records_total{outcome="tombstone"} 1`, `records_total{outcome="rejected"} 0`)
		time.Sleep(time.Second)
		monitor.ObserveRead(newRecords(1))
		monitor.ObserveDelivery(newRecords(1, 1, 1))
		assertSamples(t, monitor, "inflight_records 1", "oldest_unacknowledged_seconds 3")
	})
}

func newRecords(partitions ...int) (records []*stages.Record) {
	for _, partition := range partitions {
		records = append(records, &stages.Record{Origin: stages.Origin{Partition: partition}})
	}
	return records
}

func TestMonitor_ReportsDocumentedMetricsAndLogsDriftOnce(t *testing.T) {
	var log strings.Builder
	monitor := NewMonitor(Options{Log: zerolog.New(&log)})
	labelModel := modeltest.NewMajorityModel(t, modeltest.SmallTask)
	labelModel.Baseline.Classes[0].Value, labelModel.Baseline.Classes[1].Value = 0.5, 0.5
	labelModel.Baseline.LFCoverages = []float64{0.5, 0.005, 0.5} // down, places, refund
	labelLines := watchModel(t, monitor, labelModel)
	for range 2 {
		labelLines(strings.Repeat(`{"text":"refund in Reno or New York"}`+"\n", WindowSize) + "invalid")
	}
	monitor.SetAssignment(map[stages.TopicPartition]int64{{}: 0})
	monitor.ObserveStage("vote", time.Second, 2*time.Second)
	monitor.ObserveReload(true)
	monitor.ObserveResponse(http.StatusOK)
	body := assertSamples(t, monitor,
		`model_info{model="test"} 1`, `faults_total{reason="undecodable",stage="decode"} 2`, `statuses_total{status="labeled"} 2000`,
		`lf_votes_total{lf="places"} 2000`, `lf_votes_total{lf="down"} 0`, `labels_total{label="PLACE"} 4000`,
		`lf_firing_rate{data="fit",lf="places"} 0.005`, `lf_firing_rate{data="stream",lf="places"} 1`, `label_rate{data="stream",label="PLACE"} 2`,
		`drift{of="labels"} 0.75`, // (0.5 + 0.5 + 2) / (1.5 + 0.5 + 2)
		`stage_wait_seconds_total{stage="vote"} 1`, `stage_work_seconds_total{stage="vote"} 2`,
		`model_reloads_total{result="ok"} 1`, `model_reloads_total{result="failed"} 0`, `http_requests_total{code="200"} 1`)
	testutil.AssertContains(t, log.String(), `\"PLACE\" from 0.0 to 200.0 in 100 records, \"places\" from 0.5 to 100.0 in 100 records`)
	if warningCount := strings.Count(log.String(), "has drifted"); warningCount != 1 {
		t.Errorf("%d drift warnings, expected 1:\n%s", warningCount, &log)
	}

	documentation, err := os.ReadFile("../../../docs/operations.md")
	testutil.RequireNoError(t, err)
	for _, groups := range regexp.MustCompile(`(?m)^# TYPE weakstream_(\w+)`).FindAllStringSubmatch(body, -1) {
		testutil.AssertContains(t, string(documentation), "`"+groups[1])
	}
}

func TestDriftDetector_RequiresSignificantAndLargeChange(t *testing.T) {
	for name, testCase := range map[string]struct {
		baseline, recent float64
		trainingRowCount int
		isDrift          bool
	}{
		"tripled":                 {baseline: 0.05, recent: 0.15, trainingRowCount: 100_000, isDrift: true},
		"large absolute change":   {baseline: 0.7, recent: 0.5, trainingRowCount: 100_000, isDrift: true},
		"small training sample":   {baseline: 0.05, recent: 0.15, trainingRowCount: 100}, // z = 0.1 / sqrt(0.1 * 0.011) = 3
		"small relative change":   {baseline: 0.2, recent: 0.3, trainingRowCount: 100_000},
		"below the minimum delta": {baseline: 0, recent: 0.019, trainingRowCount: 100_000},
	} {
		detector := driftDetector{trainingRowCount: testCase.trainingRowCount, recordCount: WindowSize}
		detector.lfRates = []rate{{baseline: testCase.baseline, windowCount: int(testCase.recent * WindowSize)}}
		if driftedRates := detector.closeWindow(); (driftedRates != nil) != testCase.isDrift {
			t.Errorf("%s: drifted rates = %v, expected drift %t", name, driftedRates, testCase.isDrift)
		}
	}
}
