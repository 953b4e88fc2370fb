package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/stages"
)

// LabelPlaceholder is replaced by a label in Topics.Labels.
const LabelPlaceholder = "{label}"

// Topics configures the output topics of a Sink.
type Topics struct {
	// Labels receives the results. With LabelPlaceholder it names one topic for each of LabelNames.
	Labels string
	// LabelNames are the model's classes, or its entities if it has no classes.
	LabelNames []string
	// Unlabeled, if set, receives the results without a label instead of Labels.
	Unlabeled string
	// DeadLetters receives the records that have a fault. If it is empty, they are skipped.
	DeadLetters string
	// KeepTimestamp copies each input's timestamp to its output. The default is the write time, because
	// retention could otherwise delete a replay's outputs immediately.
	KeepTimestamp bool
	// Compression is one of CompressionNames, or empty for DefaultCompression.
	Compression string
}

// ErrInvalidTopics marks topic names that are malformed or that conflict.
var ErrInvalidTopics = errors.New("invalid topic")

func (t Topics) formatTopic(labelName string) string {
	return strings.ReplaceAll(t.Labels, LabelPlaceholder, labelName)
}

// HasPlaceholder reports whether the destinations depend on LabelNames.
func (t Topics) HasPlaceholder() bool { return strings.Contains(t.Labels, LabelPlaceholder) }

// ListDestinations returns the distinct topics that can receive a result. Each receives every tombstone.
func (t Topics) ListDestinations() []string {
	topics := []string{t.Unlabeled}
	for _, name := range t.LabelNames {
		topics = append(topics, t.formatTopic(name))
	}
	if !t.HasPlaceholder() {
		topics = append(topics, t.Labels)
	}
	return deleteEmptyNames(slices.Compact(slices.Sorted(slices.Values(topics))))
}

// ListTopics returns the destinations and the dead-letter topic.
func (t Topics) ListTopics() []string {
	return deleteEmptyNames(append(t.ListDestinations(), t.DeadLetters))
}

func deleteEmptyNames(topics []string) []string {
	return slices.DeleteFunc(topics, func(topic string) bool { return topic == "" })
}

// NewRouter returns nil if every result has the same destination.
func (t Topics) NewRouter() *stages.Router {
	if !t.HasPlaceholder() && t.Unlabeled == "" {
		return nil
	}
	return stages.NewRouter(t.LabelNames, t.formatTopic, t.Unlabeled)
}

// topicNamePattern has the characters and the length that Kafka accepts.
var topicNamePattern = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func isValidTopicName(name string) bool {
	return topicNamePattern.MatchString(name) && name != "." && name != ".."
}

// ValidateNames returns ErrInvalidTopics if a name is malformed, or if one topic has two of the roles input,
// destination and dead-letter topic. It sends no request.
func (t Topics) ValidateNames(inputTopics []string) error {
	const rule = "at most 249 ASCII letters, digits, dots, underscores and hyphens"
	if t.Labels != "" && !isValidTopicName(t.formatTopic("a")) {
		return fmt.Errorf("%w %q: expected %s, and optionally %s", ErrInvalidTopics, t.Labels, rule, LabelPlaceholder)
	}
	for _, name := range t.LabelNames {
		if topic := t.formatTopic(name); t.Labels != "" && !isValidTopicName(topic) {
			return fmt.Errorf("%w %q for the label %q: expected %s; rename the label in the task and fit again, or use an output topic without %s",
				ErrInvalidTopics, topic, name, rule, LabelPlaceholder)
		}
	}
	topics := slices.Concat(t.ListTopics(), inputTopics)
	for i, topic := range topics {
		if !isValidTopicName(topic) {
			return fmt.Errorf("%w %q: expected %s", ErrInvalidTopics, topic, rule)
		}
		if slices.Contains(topics[:i], topic) {
			return fmt.Errorf("%w configuration: duplicate topic %q: the input, output and dead-letter topics must be distinct", ErrInvalidTopics, topic)
		}
	}
	return nil
}

// DescribeDestinations returns the names of the destinations as they were configured, for logs and errors.
func (t Topics) DescribeDestinations() string {
	return strings.Join(deleteEmptyNames([]string{t.Labels, t.Unlabeled}), " and ")
}

// A TopicPartition identifies one partition.
type TopicPartition = stages.TopicPartition

func compareTopicPartitions(a, b TopicPartition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

// groupByTopic returns the partition IDs of each topic.
func groupByTopic(partitions []TopicPartition) map[string][]int {
	idsByTopic := map[string][]int{}
	for _, partition := range partitions {
		idsByTopic[partition.Topic] = append(idsByTopic[partition.Topic], partition.Partition)
	}
	return idsByTopic
}
