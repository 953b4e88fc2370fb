package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/connector/kafka/embedded"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
	"github.com/weakstream/weakstream/stages"
)

const (
	partitionCount = 3
	testTimeout    = time.Minute
)

var baseTime = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// A fixture is an embedded cluster with the topics in, out and dead, and the client under test. The embedded
// Cluster produces the inputs and reads the outputs with franz-go, an independent client.
type fixture struct {
	*kafkatest.Cluster
	t      *testing.T
	broker *kfake.Cluster
	client *Client
}

func startBroker(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	broker, err := embedded.StartCluster(partitionCount, []string{"in", "out", "dead"}, options...)
	testutil.RequireNoError(t, err)
	t.Cleanup(broker.Close)
	return broker
}

// newFixture also marks the test as parallel.
func newFixture(t *testing.T, options ...kfake.Opt) *fixture {
	t.Parallel()
	broker := startBroker(t, options...)
	f := &fixture{Cluster: kafkatest.ConnectCluster(t, broker.ListenAddrs()), t: t, broker: broker}
	f.Timeout = testTimeout
	var err error
	f.client, err = ConnectCluster(t.Context(), Connection{Brokers: f.Brokers}, zerolog.Nop())
	testutil.RequireNoError(t, err)
	t.Cleanup(f.client.Close)
	return f
}

func newTimeoutContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	return ctx
}

// injectError fails the next count requests of one type, or all of them if count is -1.
func (f *fixture) injectError(key kmsg.Key, err *kerr.Error, count int) *kfake.FaultHandle {
	return f.broker.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: err, Count: count})
}

// newInputs returns one record per value, for partition 0 of the topic in.
func newInputs(values ...string) (records []*kgo.Record) {
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: "in", Value: []byte(value)})
	}
	return records
}

// readUntilEOF returns the records of source, which it closes, and the first error other than io.EOF.
func (f *fixture) readUntilEOF(source *Source) (records []*stages.Record, err error) {
	defer source.Close()
	ctx := newTimeoutContext(f.t)
	for err == nil {
		var batch []*stages.Record
		batch, err = source.Read(ctx)
		records = append(records, batch...)
	}
	if errors.Is(err, io.EOF) {
		return records, nil
	}
	return records, err
}

func (f *fixture) readTopic(topic string, from, to Position) []*stages.Record {
	f.t.Helper()
	ranges, err := f.client.ResolveRanges(newTimeoutContext(f.t), []string{topic}, from, to)
	testutil.RequireNoError(f.t, err)
	records, err := f.readUntilEOF(f.client.NewSource(ranges))
	testutil.RequireNoError(f.t, err)
	return records
}

// formatRecords returns "OFFSET=VALUE" for each message, and the kind in place of the value for other records.
func formatRecords(records []*stages.Record) (lines []string) {
	kindNames := map[stages.Kind]string{stages.Tombstone: "<tombstone>", stages.Gap: "<gap>", stages.Reset: "<reset>"}
	for _, record := range records {
		lines = append(lines, fmt.Sprintf("%d=%s%s", record.Origin.Offset, record.Value, kindNames[record.Kind]))
	}
	return lines
}

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s: actual %#v, expected %#v", description, actual, expected)
	}
}

func assertHintedError(t *testing.T, err error, expectedCode hint.Code, expectedParts ...string) {
	t.Helper()
	testutil.AssertErrorContains(t, err, expectedParts...)
	assertEqual(t, fmt.Sprintf("hint of %q", err), hint.FindCode(err), expectedCode)
}
