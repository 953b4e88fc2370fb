package service

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/service/server"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
	"github.com/weakstream/weakstream/stages"
)

// A testDaemon runs RunServer or RunConsumer in a goroutine. Its first model has the id "old".
type testDaemon struct {
	t             *testing.T
	logLines      chan string
	models        chan *model.Model // the results of the next loads; nil is a failure
	reloadSignals chan os.Signal
	// stopDaemon cancels the daemon and returns its error.
	stopDaemon func() error
}

func startDaemon(t *testing.T, runDaemon func(context.Context, ModelSource, zerolog.Logger) error) *testDaemon {
	const maxLogLineCount = 1000 // exceeds the log line count of any test, so logging never blocks
	daemon := &testDaemon{t: t, logLines: make(chan string, maxLogLineCount), models: make(chan *model.Model, 1), reloadSignals: make(chan os.Signal)}
	daemon.models <- newModel(t, "old")
	source := ModelSource{ReloadSignals: daemon.reloadSignals, LoadModel: func(context.Context) (*model.Model, error) {
		if labelModel := <-daemon.models; labelModel != nil {
			return labelModel, nil
		}
		return nil, errors.New("corrupt model")
	}}
	ctx, cancel := context.WithCancel(t.Context())
	exitErrors := make(chan error, 1)
	go func() { exitErrors <- runDaemon(ctx, source, zerolog.New(daemon)) }()
	daemon.stopDaemon = sync.OnceValue(func() error {
		cancel()
		return <-exitErrors
	})
	t.Cleanup(func() { testutil.RequireNoError(t, daemon.stopDaemon()) })
	return daemon
}

func newModel(t *testing.T, id string) *model.Model {
	labelModel := modeltest.NewMajorityModel(t, modeltest.SmallTask)
	labelModel.Manifest.ID = id
	return labelModel
}

func (d *testDaemon) Write(line []byte) (int, error) {
	d.logLines <- string(line)
	return len(line), nil
}

// waitForLog consumes log lines until one matches pattern, and returns the last group of the match.
func (d *testDaemon) waitForLog(pattern string) string {
	d.t.Helper()
	timeout := time.After(time.Minute)
	for {
		select {
		case line := <-d.logLines:
			if groups := regexp.MustCompile(pattern).FindStringSubmatch(line); groups != nil {
				return groups[len(groups)-1]
			}
		case <-timeout:
			d.t.Fatalf("timeout: no log line matches %q", pattern)
		}
	}
}

func (d *testDaemon) waitForURL() string { return "http://" + d.waitForLog(`"listen":"([^"]+)"`) }

func (d *testDaemon) reloadModel(labelModel *model.Model, expectedLog string) {
	d.t.Helper()
	d.models <- labelModel
	d.reloadSignals <- os.Interrupt
	d.waitForLog(expectedLog)
}

func sendRequest(t *testing.T, method, url, body string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	testutil.RequireNoError(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testutil.RequireNoError(t, err)
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	testutil.RequireNoError(t, err)
	return string(responseBody)
}

func TestRunServer_MatchesLabelInputAndReloads(t *testing.T) {
	daemon := startDaemon(t, func(ctx context.Context, source ModelSource, log zerolog.Logger) error {
		limits := server.Limits{MaxBodyBytes: 1024, MaxRecordCount: 10, MaxRequestCount: 2, WorkerCount: 1, Timeout: time.Minute}
		return RunServer(ctx, ServerConfig{Model: source, ListenAddress: "127.0.0.1:0", Limits: limits, Runner: stages.Runner{Log: log}})
	})
	url := daemon.waitForURL()
	assertModelInUse := func(id string) {
		t.Helper()
		const record = `{"id":"1","text":"refund in Reno"}`
		expected, _ := labelLines(t, newModel(t, id), record)
		if actual := sendRequest(t, http.MethodPost, url+"/v1/label", record); actual != expected {
			t.Errorf("response = %s, expected %s", actual, expected)
		}
	}
	assertModelInUse("old")
	daemon.reloadModel(nil, "corrupt model")
	assertModelInUse("old")
	for addition, expectedLog := range map[string]string{
		"input: {text: body}":               `input.text of the new model is .*body.*, expected .*text`,
		"input: {text: [text, body]}":       "input.text",
		"input: {id: key}":                  "input.id",
		"input: {tokens: words}":            "input.tokens",
		"input: {pair: [a, b]}":             "input.pair",
		"  - {name: vote, field: upstream}": "additional fields .*upstream",
	} {
		daemon.reloadModel(modeltest.NewMajorityModel(t, modeltest.ClassTask+addition), "the old model remains in use: .*"+expectedLog)
	}
	assertModelInUse("old")
	daemon.reloadModel(modeltest.NewMajorityModel(t, strings.ReplaceAll(modeltest.ClassTask, "outage", "incident")),
		`"added":\["incident"\],"removed":\["outage","PLACE"\]`)
	daemon.waitForLog("reloaded the model")
	daemon.reloadModel(newModel(t, "new"), "reloaded the model")
	assertModelInUse("new")
	testutil.AssertContains(t, sendRequest(t, http.MethodGet, url+"/metrics", ""),
		`records_total{outcome="labeled"} 4`, `model_info{model="new"} 1`, `reloads_total{result="failed"} 7`, `reloads_total{result="ok"} 2`)
}

func TestRunConsumer_SwitchesModelAtOneOffsetWithoutDuplicates(t *testing.T) {
	cluster, input := startCluster(t)
	var counts stages.Counts
	daemon := startDaemon(t, func(ctx context.Context, source ModelSource, log zerolog.Logger) (err error) {
		input.Runner.Log = log
		input.Runner.Limits.MaxInflightBytes = 2000 // small batches ensure that records are unread at the reload
		counts, err = RunConsumer(ctx, ConsumerConfig{
			Model: source, Input: input, Subscription: kafka.Subscription{Group: "group"}, Topics: kafka.Topics{Labels: "out"},
			ListenAddress: "127.0.0.1:0", StallTimeout: time.Minute,
		})
		return err
	})
	url := daemon.waitForURL()
	outputs := cluster.StartTopicReader("out")
	records := kafkatest.GenerateTickets("in", partitionCount, 0, 3000)
	cluster.ProduceRecords(records[:2000]...)
	outputs.WaitForDistinctIDs(10)
	daemon.reloadModel(newModel(t, "new"), "reloaded the model")
	testutil.AssertContains(t, sendRequest(t, http.MethodGet, url+"/metrics", ""), `model_info{model="new"} 1`, `stage_work_seconds_total{stage="vote"}`)
	cluster.ProduceRecords(records[2000:]...)
	duplicateCount := outputs.VerifyLabels(records)
	testutil.RequireNoError(t, daemon.stopDaemon())
	if lag := cluster.GetLag("group", "in"); duplicateCount != 0 || lag != 0 || counts.Labeled != 3000 {
		t.Errorf("%d duplicates, lag %d and counts %+v, expected 0, 0 and 3000 labeled", duplicateCount, lag, counts)
	}

	hasSwitched := map[[2]int32]bool{} // by input partition and output partition
	countByModel := map[string]int{}
	for _, output := range outputs.ReadAllRecords() {
		result := kafkatest.ParseLabel(output)
		route := [2]int32{result.Source.Partition, output.Partition}
		if hasSwitched[route] && result.Model != "new" {
			t.Fatalf("the old model labeled record %s after the new model was used", result.ID)
		}
		hasSwitched[route] = result.Model == "new"
		countByModel[result.Model]++
	}
	if len(countByModel) != 2 {
		t.Errorf("outputs by model = %v, expected both models", countByModel)
	}
}
