package weakstream_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream"
	"github.com/weakstream/weakstream/internal/connector/kafka/embedded"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

func newFitJob(t *testing.T) weakstream.FitJob {
	t.Helper()
	directory := t.TempDir()
	const records = `{"text":"refund in Reno"}` + "\n" + `{"text":"it is down"}` + "\ninvalid\n" + `{"text":"refund, it is down"}`
	return weakstream.FitJob{
		Task:   testutil.WriteFile(t, directory, "task.yaml", modeltest.SmallTask+"model: {classes: majority, spans: majority}"),
		Inputs: []string{testutil.WriteFile(t, directory, "records.jsonl", records)},
		Out:    filepath.Join(directory, "test.model"),
	}
}

func requireFit(t *testing.T, job weakstream.FitJob) *weakstream.Summary {
	t.Helper()
	summary, err := weakstream.Fit(t.Context(), job, weakstream.Options{})
	testutil.RequireNoError(t, err)
	return summary
}

func openModel(t *testing.T) *weakstream.Model {
	t.Helper()
	job := newFitJob(t)
	summary := requireFit(t, job)
	model, err := weakstream.Open(t.Context(), job.Out, weakstream.Options{})
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, model.Close()) })
	if model.ID() != summary.Model {
		t.Errorf("model id = %s, expected %s", model.ID(), summary.Model)
	}
	return model
}

func TestFit_AppliesJobSettings(t *testing.T) {
	job := newFitJob(t)
	defaultID := requireFit(t, job).Model
	job.Seed = 1
	if actual := requireFit(t, job).Model; actual != defaultID {
		t.Errorf("model id with seed 1 = %s, expected %s", actual, defaultID)
	}
	job.MaxRows = 2
	job.Gold = []string{testutil.WriteFile(t, t.TempDir(), "gold.jsonl", `{"text":"a","label":"outage"}`)}
	if summary := requireFit(t, job); summary.Rows != 2 || summary.RowsRead != 3 || summary.Rejected != 1 || summary.GoldRows != 1 {
		t.Errorf("summary = %+v, expected 2 of 3 rows, 1 rejected and 1 gold", summary)
	}
}

func TestFit_WritesNothingOnError(t *testing.T) {
	job := newFitJob(t)
	canceledContext, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := weakstream.Fit(canceledContext, job, weakstream.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, expected context.Canceled", err)
	}
	if _, err := os.Stat(job.Out); err == nil {
		t.Error("a canceled fit wrote the model file")
	}
	for _, inputPath := range []string{job.Task, job.Inputs[0]} {
		job.Out = inputPath
		_, err := weakstream.Fit(t.Context(), job, weakstream.Options{})
		testutil.AssertErrorContains(t, err, inputPath)
	}
}

func TestOpen_RejectsInvalidFile(t *testing.T) {
	path := newFitJob(t).Task
	_, err := weakstream.Open(t.Context(), path, weakstream.Options{})
	testutil.AssertErrorContains(t, err, path, "not a model file")
}

func TestModel_LabelMethodsAgreeConcurrently(t *testing.T) {
	model := openModel(t)
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			text := fmt.Sprintf("é%d refund in Reno", i)
			record := fmt.Appendf(nil, `{"text":%q}`, text)
			recordResult, recordErr := model.Label(t.Context(), record)
			textResult, textErr := model.LabelText(t.Context(), text)
			output, outputErr := model.LabelJSON(t.Context(), record)
			if err := errors.Join(recordErr, textErr, outputErr); err != nil {
				t.Error(err)
				return
			}
			for _, result := range []*weakstream.Result{recordResult, textResult} {
				if result.Text != text || result.Label != "billing" || len(result.Spans) != 1 || result.Spans[0].Start != 13 {
					t.Errorf("result = %+v, expected %q as billing with a span at character 13", result, text)
				}
			}
			testutil.AssertContains(t, string(output), text, `"label":"billing"`, `"start":13,"end":17`, `"model":"`+model.ID())
		})
	}
	callers.Wait()
}

func TestModel_LabelReturnsFaultForInvalidRecord(t *testing.T) {
	model := openModel(t)
	for record, expectedReason := range map[string]string{`{"text":`: "undecodable", `{"body":"a"}`: "no_text"} {
		_, labelErr := model.Label(t.Context(), []byte(record))
		_, outputErr := model.LabelJSON(t.Context(), []byte(record))
		for _, err := range []error{labelErr, outputErr} {
			if fault, isFault := errors.AsType[*weakstream.Fault](err); !isFault || fault.Reason != expectedReason {
				t.Errorf("%s: error = %v, expected a fault with reason %s", record, err, expectedReason)
			}
		}
	}
}

func TestModel_ConsumeStopsAtFaultAndResumesWithDeadLetters(t *testing.T) {
	model := openModel(t)
	_, err := model.Consume(t.Context(), weakstream.Consumer{Topic: "in"})
	testutil.AssertErrorContains(t, err, `Group ""`)

	broker, err := embedded.StartCluster(1, []string{"in", "out", "dead"})
	testutil.RequireNoError(t, err)
	t.Cleanup(broker.Close)
	cluster := kafkatest.ConnectCluster(t, broker.ListenAddrs())
	records := kafkatest.GenerateTickets("in", 1, 0, 10)
	cluster.ProduceRecords(records[:4]...)
	cluster.ProduceRecords(&kgo.Record{Topic: "in", Value: []byte("invalid")})
	cluster.ProduceRecords(records[4:]...)
	consumer := weakstream.Consumer{Connection: weakstream.Connection{Brokers: broker.ListenAddrs()}, Topic: "in", Group: "group", OutTopic: "out"}
	counts, err := model.Consume(t.Context(), consumer)
	testutil.AssertErrorContains(t, err, "offset 4")
	if counts.Labeled != 4 {
		t.Errorf("counts = %+v, expected 4 labeled", counts)
	}

	consumer.DeadLetterTopic = "dead"
	consumer.ExactlyOnce = true
	ctx, stopConsumer := context.WithCancel(t.Context())
	var background sync.WaitGroup
	defer background.Wait()
	defer stopConsumer()
	background.Go(func() {
		if counts, err := model.Consume(ctx, consumer); err != nil || counts.Labeled != 6 || counts.Rejected != 1 {
			t.Errorf("counts = %+v with error %v, expected 6 labeled and 1 rejected", counts, err)
		}
	})
	duplicateCount := cluster.StartTopicReader("out").VerifyLabels(records)
	if deadLetterCount := len(cluster.StartTopicReader("dead").ReadAllRecords()); duplicateCount != 0 || deadLetterCount != 1 {
		t.Errorf("%d duplicates and %d dead letters, expected 0 and 1", duplicateCount, deadLetterCount)
	}
}
