package service

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/pipeline"
)

func TestRunConsumer_SlowRecordDelaysOnlyItsPartition(t *testing.T) {
	const recordsPerPartition = 500 // greatly exceeds MaxInflightItems, so the blocked partition is paused
	for _, isExactlyOnce := range []bool{false, true} {
		t.Run(fmt.Sprint("exactly once ", isExactlyOnce), func(t *testing.T) {
			cluster, input := startCluster(t)
			records := kafkatest.GenerateTickets("in", partitionCount, 0, 2*partitionCount*recordsPerPartition)
			unblocked := make(chan struct{})
			unblockRecord := sync.OnceFunc(func() { close(unblocked) })
			defer unblockRecord()
			resources := &model.Resources{Funcs: map[string]label.Func{"slow": {Version: "1", Match: func(text label.Text) bool {
				if text.Source == "refund order 0 in Reno" {
					<-unblocked
				}
				return false
			}}}}
			labelModel := modeltest.NewMajorityModel(t, modeltest.ClassTask+"  - {name: slow, label: billing, keywords: [unused]}")
			labelModel.Task = modeltest.CompileTask(t, resources, modeltest.ClassTask+`  - {name: slow, label: billing, func: slow, version: "1"}`)
			input.Runner.Limits = pipeline.Limits{WorkerCount: 2, MaxInflightItems: 200, MaxBatchItems: 20}
			daemon := startDaemon(t, func(ctx context.Context, _ ModelSource, _ zerolog.Logger) error {
				_, err := RunConsumer(ctx, ConsumerConfig{
					Model: NewFixedModelSource(labelModel), Input: input, Topics: kafka.Topics{Labels: "out"},
					Subscription: kafka.Subscription{Group: "group", ExactlyOnce: isExactlyOnce},
				})
				return err
			})
			outputs := cluster.StartTopicReader("out")
			cluster.ProduceRecords(records[:len(records)/2]...)
			outputs.WaitForDistinctIDs((partitionCount - 1) * recordsPerPartition)
			cluster.ProduceRecords(records[len(records)/2:]...)
			outputs.WaitForDistinctIDs(2 * (partitionCount - 1) * recordsPerPartition)
			testutil.AssertEqual(t, "result count", outputs.GetDistinctIDCount(), 2*(partitionCount-1)*recordsPerPartition)
			unblockRecord()
			testutil.AssertEqual(t, "duplicate count", outputs.VerifyLabels(records), 0)
			testutil.RequireNoError(t, daemon.stopDaemon())
			testutil.AssertEqual(t, "lag", cluster.GetLag("group", "in"), 0)
		})
	}
}
