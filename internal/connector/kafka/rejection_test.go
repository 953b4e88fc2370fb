package kafka

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// runForEachSink runs test with the idempotent sink and with the transactional one. Both write to out and dead.
func runForEachSink(t *testing.T, test func(f *fixture, sink stages.Sink)) {
	t.Parallel()
	for _, isTransactional := range []bool{false, true} {
		t.Run(fmt.Sprint("transactional=", isTransactional), func(t *testing.T) {
			f := newFixture(t)
			sink := f.newSinkForTopics(Topics{Labels: "out", DeadLetters: "dead", KeepTimestamp: true})
			if !isTransactional {
				test(f, sink)
				return
			}
			f.runOneGeneration(Subscription{ExactlyOnce: true}, func(_ context.Context, assignment *Assignment) { test(f, assignment.WrapSink(sink)) })
		})
	}
}

func generateIncompressibleText(length int) string {
	text := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	return string(text)
}

func (f *fixture) setMaxMessageBytes(topic string, limit int) {
	_, err := f.Admin.AlterTopicConfigs(f.t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(fmt.Sprint(limit))}}, topic)
	testutil.RequireNoError(f.t, err)
}

// rejectRecords makes the broker reject each batch for topic that has a matching record.
func (f *fixture) rejectRecords(topic string, brokerErr *kerr.Error, isRejected func(key []byte, timestamp time.Time) bool) {
	for partition := range int32(partitionCount) {
		f.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Partitions: []int32{partition}, Err: brokerErr, Count: -1,
			When: func(request kmsg.Request) bool {
				for _, requestTopic := range request.(*kmsg.ProduceRequest).Topics {
					for _, requestPartition := range requestTopic.Partitions {
						if requestTopic.Topic == topic && requestPartition.Partition == partition {
							fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{},
								&kmsg.FetchResponseTopicPartition{RecordBatches: requestPartition.Records}, kgo.DefaultDecompressor(), nil)
							return slices.ContainsFunc(fetched.Records, func(record *kgo.Record) bool { return isRejected(record.Key, record.Timestamp) })
						}
					}
				}
				return false
			}})
	}
}

// listDeadLetters returns "OFFSET REASON" for each dead letter, in the order of each partition.
func (f *fixture) listDeadLetters() (descriptions []string) {
	for _, record := range f.StartTopicReader("dead").ReadAllRecords() {
		descriptions = append(descriptions, findHeader(record, "weakstream-source-offset")+" "+findHeader(record, "weakstream-reason"))
	}
	return descriptions
}

func findHeader(record *kgo.Record, key string) string {
	for _, header := range record.Headers {
		if header.Key == key {
			return string(header.Value)
		}
	}
	return ""
}

func TestSink_AppliesChangedSizeLimit(t *testing.T) {
	for _, isDescribable := range []bool{true, false} {
		t.Run(fmt.Sprint("describable=", isDescribable), func(t *testing.T) {
			runForEachSink(t, func(f *fixture, sink stages.Sink) {
				if !isDescribable {
					f.injectError(kmsg.DescribeConfigs, kerr.TopicAuthorizationFailed, -1)
				}
				medium, large := generateIncompressibleText(1500), generateIncompressibleText(3000)
				records := newOutputRecords("a", large, "b", large, "c", medium, "d", large, "", medium, "e")
				records[8].Fault = &stages.Fault{Reason: "no_text"}
				f.setMaxMessageBytes("out", 2000)
				f.writeRecords(sink, records[:3]...)
				f.setMaxMessageBytes("out", 4000)
				f.writeRecords(sink, records[3:5]...)
				f.setMaxMessageBytes("out", 2000)
				f.writeRecords(sink, records[5:]...)
				assertEqual(f.t, "outputs are as expected", slices.Equal(f.readOutputValues(), []string{"a", "b", large, "c", medium, "d", medium, "e"}), true)
				assertEqual(f.t, "dead letters", f.listDeadLetters(), []string{"1 output_too_large", "7 output_too_large", "8 no_text"})
			})
		})
	}
}

func TestSink_WritesNothingAfterRejectedRecordWithStopAtFault(t *testing.T) {
	for name, testCase := range map[string]struct {
		brokerErr       *kerr.Error
		modifyRecord    func(*stages.Record)
		expectedMessage string
	}{
		"key":    {kerr.InvalidRecord, func(record *stages.Record) { record.Key = nil }, "compacted"},
		"past":   {kerr.InvalidTimestamp, func(record *stages.Record) { record.Origin.Time = time.Now().AddDate(0, 0, -3) }, "timestamp hint"},
		"future": {kerr.InvalidTimestamp, func(record *stages.Record) { record.Origin.Time = time.Now().AddDate(0, 0, 3) }, "timestamp hint"},
	} {
		t.Run(name, func(t *testing.T) {
			runForEachSink(t, func(f *fixture, sink stages.Sink) {
				f.rejectRecords("out", testCase.brokerErr, func(key []byte, timestamp time.Time) bool {
					return key == nil || time.Since(timestamp).Abs() > 24*time.Hour
				})
				records := newOutputRecords("a", "b", "c", "d", "e", "f", "g")
				for _, record := range records {
					record.Key = record.Output
				}
				testCase.modifyRecord(records[3])
				policySink := stages.Runner{StopAtFault: true, Hints: hint.Table{hint.KeepTimestamp: "timestamp hint"}}.NewPolicySink(sink)
				var err error
				for writtenCount := 0; err == nil && len(records) > 0; records = records[writtenCount:] {
					writtenCount, err = policySink.Write(newTimeoutContext(f.t), records)
				}
				testutil.AssertErrorContains(f.t, err, "topic in, partition 0, offset 3", testCase.expectedMessage)
				assertEqual(f.t, "counts", policySink.Counts, stages.Counts{Labeled: 3})
				assertEqual(f.t, "outputs", slices.Sorted(slices.Values(f.readOutputValues())), []string{"a", "b", "c"})
			})
		})
	}
}

func TestSink_IsolatesUnpredictableRejections(t *testing.T) {
	runForEachSink(t, func(f *fixture, sink stages.Sink) {
		f.rejectRecords("out", kerr.InvalidRecord, func(key []byte, _ time.Time) bool { return string(key) == "13" || string(key) == "27" })
		var values []string
		for i := range 40 {
			values = append(values, fmt.Sprintf("%02d", i))
		}
		records := newOutputRecords(values...)
		for _, record := range records {
			record.Key = record.Output
		}
		f.writeRecords(sink, records...)
		assertEqual(f.t, "outputs", slices.Sorted(slices.Values(f.readOutputValues())), slices.Concat(values[:13], values[14:27], values[28:]))
		assertEqual(f.t, "dead letters", slices.Sorted(slices.Values(f.listDeadLetters())), []string{"13 output_rejected", "27 output_rejected"})
	})
}

func TestSink_ReducesDeadLetterUntilAccepted(t *testing.T) {
	runForEachSink(t, func(f *fixture, sink stages.Sink) {
		f.setMaxMessageBytes("dead", 1000)
		f.rejectRecords("dead", kerr.InvalidRecord, func(key []byte, _ time.Time) bool { return key == nil })
		large := []byte(generateIncompressibleText(2000))
		records := newOutputRecords("", "", "", "", "")
		for _, record := range records {
			record.Key, record.Value, record.Fault = []byte("key"), []byte("value"), &stages.Fault{Reason: "undecodable"}
		}
		records[1].Value = large
		records[2].Key = large
		records[3].Headers = []stages.Header{{Key: "trace", Value: large}}
		records[4].Key = nil
		f.writeRecords(sink, records...)
		var actual []string
		for _, record := range f.StartTopicReader("dead").ReadAllRecords() {
			assertEqual(f.t, "the value is null", record.Value == nil, false)
			actual = append(actual, fmt.Sprintf("%s %s %q %s", findHeader(record, "weakstream-source-offset"), record.Key, record.Value, findHeader(record, "weakstream-omitted")))
		}
		assertEqual(f.t, "dead letters", slices.Sorted(slices.Values(actual)), []string{
			`0 key "value" `, `1 key "" value`, `2 in:0:2 "" value,key,headers`, `3 in:0:3 "" value,key,headers`, `4 in:0:4 "value" `,
		})
	})
}

func TestSink_RepartitionsAfterTopicIsRecreated(t *testing.T) {
	runForEachSink(t, func(f *fixture, sink stages.Sink) {
		records := newOutputRecords("a", "b", "c", "d", "e", "f", "g", "h")
		for _, record := range records {
			record.Key = record.Output
		}
		f.writeRecords(sink, records[0])
		testutil.RequireNoError(f.t, f.broker.DeleteTopic("out"))
		testutil.RequireNoError(f.t, f.broker.CreateTopic("out", 1, nil))
		f.writeRecords(sink, records[1:]...)
		assertEqual(f.t, "outputs", slices.Sorted(slices.Values(f.readOutputValues())), []string{"b", "c", "d", "e", "f", "g", "h"})
	})
}

func TestSink_ReturnsNonRetriableErrors(t *testing.T) {
	runForEachSink(t, func(f *fixture, sink stages.Sink) {
		for brokerErr, expectedHint := range map[*kerr.Error]hint.Code{kerr.PolicyViolation: hint.None, kerr.UnsupportedCompressionType: hint.Compression} {
			fault := f.injectError(kmsg.Produce, brokerErr, -1)
			_, err := sink.Write(newTimeoutContext(f.t), newOutputRecords("a"))
			assertHintedError(f.t, err, expectedHint, "topic out", fmt.Sprintf("[%d]", brokerErr.Code))
			assertEqual(f.t, "request count", fault.Hits(), 1)
			fault.Remove()
		}
	})
}
