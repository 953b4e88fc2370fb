package kafkatest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// TopicReader continuously reads the committed records of topics, from the earliest offset.
type TopicReader struct {
	// ListExpectedTopics returns all topics that must have a copy of an output. It defaults to the output's topic.
	ListExpectedTopics func(output *kgo.Record) []string

	cluster *Cluster
	topics  []string

	mutex       sync.Mutex
	records     []*kgo.Record
	ids         map[string]bool
	nextOffsets map[TopicPartition]int64
}

// A TopicPartition identifies one partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// A Label contains the output fields that the assertions use.
type Label struct {
	ID, Model string
	Source    struct {
		TopicPartition
		Offset int64
	}
}

// ParseLabel decodes a record's value. It returns the zero Label if the value is not a JSON object.
func ParseLabel(record *kgo.Record) (label Label) {
	_ = json.Unmarshal(record.Value, &label)
	return label
}

// StartTopicReader starts a reader for topics. It runs until test cleanup.
func (c *Cluster) StartTopicReader(topics ...string) *TopicReader {
	reader := &TopicReader{cluster: c, topics: topics, ids: map[string]bool{}, nextOffsets: map[TopicPartition]int64{}}
	reader.ListExpectedTopics = func(output *kgo.Record) []string { return []string{output.Topic} }
	client := c.NewClient(kgo.ConsumeTopics(topics...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(250*time.Millisecond))
	ctx, cancel := context.WithCancel(c.t.Context())
	var poller sync.WaitGroup
	poller.Go(func() {
		for ctx.Err() == nil {
			client.PollFetches(ctx).EachRecord(reader.addRecord)
		}
	})
	c.t.Cleanup(func() {
		cancel()
		poller.Wait()
	})
	return reader
}

func (r *TopicReader) addRecord(record *kgo.Record) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	// The client may refetch offsets after a leader change on the embedded broker. A duplicate in the topic
	// has a higher offset, so it is not skipped here.
	partition := TopicPartition{record.Topic, record.Partition}
	if record.Offset < r.nextOffsets[partition] {
		return
	}
	r.nextOffsets[partition] = record.Offset + 1
	if !record.Attrs.IsControl() {
		r.records = append(r.records, record)
		r.ids[ParseLabel(record).ID] = true
	}
}

// GetDistinctIDCount returns the number of distinct IDs read so far.
func (r *TopicReader) GetDistinctIDCount() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.ids)
}

// WaitForDistinctIDs blocks until at least minCount distinct IDs have been read.
func (r *TopicReader) WaitForDistinctIDs(minCount int) {
	r.cluster.t.Helper()
	r.cluster.WaitUntil(fmt.Sprint(minCount, " records on ", r.topics), func() bool { return r.GetDistinctIDCount() >= minCount })
}

// ReadAllRecords returns every committed record below the topics' current end offsets.
func (r *TopicReader) ReadAllRecords() (records []*kgo.Record) {
	cluster := r.cluster
	cluster.t.Helper()
	var endOffsets kadm.ListedOffsets
	cluster.WaitUntil(fmt.Sprint("the end offsets of ", r.topics), func() bool {
		if endOffsets == nil || endOffsets.Error() != nil {
			endOffsets, _ = cluster.Admin.ListEndOffsets(cluster.t.Context(), r.topics...)
			return false
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		isComplete := true
		endOffsets.Each(func(endOffset kadm.ListedOffset) {
			isComplete = isComplete && r.nextOffsets[TopicPartition{endOffset.Topic, endOffset.Partition}] >= endOffset.Offset
		})
		if isComplete {
			records = slices.Clone(r.records)
		}
		return isComplete
	})
	return records
}

// VerifyLabels asserts that each input has a label in exactly its expected topics, that there are no other records, and that
// the first copies from each source partition are in offset order. It returns the number of duplicates.
func (r *TopicReader) VerifyLabels(inputs []*kgo.Record) (duplicateCount int) {
	t := r.cluster.t
	t.Helper()
	inputsByID := map[string]*kgo.Record{}
	for _, input := range inputs {
		inputsByID[ParseLabel(input).ID] = input
	}
	r.WaitForDistinctIDs(len(inputsByID))
	outputsByID := map[string][]*kgo.Record{}    // the first copy in each topic
	lastOffsets := map[[2]TopicPartition]int64{} // by source partition and output partition
	for _, output := range r.ReadAllRecords() {
		label := ParseLabel(output)
		input, source := inputsByID[label.ID], label.Source
		partitions := [2]TopicPartition{source.TopicPartition, {output.Topic, output.Partition}}
		switch {
		case input == nil || source.TopicPartition != TopicPartition{input.Topic, input.Partition} || input.Offset != source.Offset || string(input.Key) != string(output.Key):
			t.Fatalf("topic %s has an output that matches no committed input: %s", output.Topic, output.Value)
		case slices.ContainsFunc(outputsByID[label.ID], func(firstCopy *kgo.Record) bool { return firstCopy.Topic == output.Topic }):
			duplicateCount++
		case source.Offset < lastOffsets[partitions]:
			t.Fatalf("topic %s: the output of %+v follows that of offset %d", output.Topic, source, lastOffsets[partitions])
		default:
			outputsByID[label.ID] = append(outputsByID[label.ID], output)
			lastOffsets[partitions] = source.Offset
		}
	}
	if len(outputsByID) != len(inputsByID) {
		t.Fatalf("topics %v have labels for %d records, expected %d", r.topics, len(outputsByID), len(inputsByID))
	}
	for id, outputs := range outputsByID {
		var actual []string
		for _, output := range outputs {
			actual = append(actual, output.Topic)
		}
		slices.Sort(actual)
		if expected := slices.Sorted(slices.Values(r.ListExpectedTopics(outputs[0]))); !slices.Equal(actual, expected) {
			t.Fatalf("record %s is in the topics %v, expected %v", id, actual, expected)
		}
	}
	return duplicateCount
}
