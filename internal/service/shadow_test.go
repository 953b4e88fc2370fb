package service

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/service/monitor"
	"github.com/weakstream/weakstream/internal/service/server"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// A shadowFixture is a daemon's chain whose shadow scorer runs only in scoreQueue.
type shadowFixture struct {
	t *testing.T
	*reloadableModel
}

func newShadowFixture(t *testing.T, primaryTask, shadowTask string, sampleRate float64) shadowFixture {
	metrics := monitor.NewMonitor(monitor.Options{})
	config := ShadowConfig{LoadModel: NewFixedModelSource(modeltest.NewMajorityModel(t, shadowTask)).LoadModel, SampleRate: sampleRate}
	shadow, err := newShadowScorer(t.Context(), config, metrics, stages.Runner{})
	testutil.RequireNoError(t, err)
	fixture := shadowFixture{t, &reloadableModel{monitor: metrics, shadow: shadow}}
	fixture.setModel(modeltest.NewMajorityModel(t, primaryTask))
	return fixture
}

func (f shadowFixture) labelLines(lines string) (output string) {
	records := modeltest.ParseRecords(lines)
	testutil.RequireNoError(f.t, stages.ApplyChain(f.t.Context(), f.current.chain, records...))
	return string(records[len(records)-1].Output)
}

func (f shadowFixture) scoreQueue() {
	for len(f.shadow.queue) > 0 {
		_ = f.shadow.compareModels(f.t.Context(), <-f.shadow.queue) // the metrics count the errors
	}
}

func (f shadowFixture) getMetrics() string {
	response := httptest.NewRecorder()
	f.monitor.NewRouter().ServeHTTP(response, httptest.NewRequestWithContext(f.t.Context(), http.MethodGet, "/metrics", nil))
	return response.Body.String()
}

func TestShadow_ExportsAgreementAndLabelRates(t *testing.T) {
	shadowTask := strings.NewReplacer("[refund]", "[refund, charged]", "New York", "York").Replace(modeltest.SmallTask)
	fixture := newShadowFixture(t, modeltest.SmallTask+"output: {redact: [PLACE]}", shadowTask+"input: {where: text != 'down'}\noutput: {offsets: bytes}", 1)
	fixture.labelLines(`{"text":"é refund in Reno"}
{"text":"hello"}
{"text":"charged"}
{"text":"New York"}
{"text":"down"}
{}`)
	fixture.scoreQueue()
	metrics := fixture.getMetrics()
	testutil.AssertContains(t, metrics, `shadow_records_total{outcome="agreed"} 2`, `shadow_records_total{outcome="disagreed"} 2`,
		`shadow_records_total{outcome="rejected"} 1`, "shadow_agreement 0.4\n", `shadow_model_info{model="test"} 1`,
		`shadow_label_rate{label="billing",role="primary"} 0.2`, `shadow_label_rate{label="billing",role="shadow"} 0.4`,
		`shadow_label_rate{label="outage",role="shadow"} 0`+"\n", `shadow_label_rate{label="PLACE",role="shadow"} 0.4`)

	// A sample of the replaced model is excluded from the gauges of its successor.
	fixture.labelLines(`{"text":"charged"}`)
	fixture.setModel(newModel(t, "new"))
	fixture.labelLines(`{"text":"refund"}`)
	fixture.scoreQueue()
	testutil.AssertContains(t, fixture.getMetrics(), "shadow_agreement 1\n", `shadow_records_total{outcome="disagreed"} 3`)
}

func TestShadow_ComparesLabelSetsAndParents(t *testing.T) {
	for _, testCase := range [][4]string{ // primary task, shadow task, text, expected outcome
		{modeltest.MultiLabelTask, strings.Replace(modeltest.MultiLabelTask, "[refund, invoice]", "[invoice, refund]", 1), "twice", "agreed"},
		{modeltest.MultiLabelTask, strings.Replace(modeltest.MultiLabelTask, "[down]", "[offline]", 1), "twice down", "disagreed"},
		{modeltest.HierarchyTask, strings.Replace(modeltest.HierarchyTask, "[charged]", "[paid]", 1), "charged", "disagreed"},
	} {
		fixture := newShadowFixture(t, testCase[0], testCase[1], 1)
		fixture.labelLines(`{"text":"` + testCase[2] + `"}`)
		fixture.scoreQueue()
		testutil.AssertContains(t, fixture.getMetrics(), `shadow_records_total{outcome="`+testCase[3]+`"} 1`)
	}
}

func TestShadow_DropsSamplesInsteadOfBlocking(t *testing.T) {
	const line = `{"id":"1","text":"refund"}` + "\n"
	fixture := newShadowFixture(t, modeltest.SmallTask, modeltest.HierarchyTask, 1)
	expected, _ := labelLines(t, newModel(t, "test"), line)
	testutil.AssertEqual(t, "output", fixture.labelLines(strings.Repeat(line, maxShadowQueueLength+7))+"\n", expected)
	testutil.AssertContains(t, fixture.getMetrics(), `shadow_records_total{outcome="dropped"} 7`+"\n")

	fixture = newShadowFixture(t, modeltest.ClassTask, modeltest.ClassTask, 1)
	fixture.labelLines(strings.Repeat(`{"text":"a","padding":"`+strings.Repeat("a", 1<<19)+"\"}\n", 19)) // 16 of these fill the queue
	testutil.AssertContains(t, fixture.getMetrics(), `shadow_records_total{outcome="dropped"} 3`+"\n")
}

func TestShadow_SamplesAtRate(t *testing.T) {
	fixture := newShadowFixture(t, modeltest.ClassTask, modeltest.ClassTask, 0.25)
	fixture.labelLines(strings.Repeat(`{"text":"a"}`+"\n", 2000))
	if sampleCount := len(fixture.shadow.queue); sampleCount < 350 || sampleCount > 650 { // over 7 standard deviations
		t.Errorf("%d samples, expected about 500", sampleCount)
	}
}

func TestRunServer_ReloadsShadowModel(t *testing.T) {
	shadowModels := make(chan *model.Model, 3)
	shadowModels <- newModel(t, "first")
	shadowModels <- nil
	shadowModels <- newModel(t, "second")
	shadow := ShadowConfig{SampleRate: 1, LoadModel: func(context.Context) (*model.Model, error) {
		if labelModel := <-shadowModels; labelModel != nil {
			return labelModel, nil
		}
		return nil, errors.New("corrupt model")
	}}
	daemon := startDaemon(t, func(ctx context.Context, source ModelSource, log zerolog.Logger) error {
		limits := server.Limits{MaxBodyBytes: 1024, MaxRecordCount: 1, MaxRequestCount: 1, WorkerCount: 1, Timeout: time.Minute}
		return RunServer(ctx, ServerConfig{Model: source, Shadow: shadow, ListenAddress: "127.0.0.1:0", Limits: limits, Runner: stages.Runner{Log: log}})
	})
	url := daemon.waitForURL()
	daemon.reloadModel(newModel(t, "new"), "the old shadow model remains in use: .*corrupt model")
	testutil.AssertContains(t, sendRequest(t, http.MethodGet, url+"/metrics", ""), `shadow_model_info{model="first"} 1`)
	daemon.reloadModel(nil, `"shadow_model":"second"`)
	testutil.AssertContains(t, sendRequest(t, http.MethodGet, url+"/metrics", ""), `shadow_model_info{model="second"} 1`)
	testutil.AssertContains(t, sendRequest(t, http.MethodGet, url+"/v1/model", ""), `{"id":"new",`)
}
