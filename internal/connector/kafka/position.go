package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Position is a topic position in text form: earliest, latest, an RFC 3339 time, one offset for all
// partitions, or comma-separated PARTITION:OFFSET pairs. With several topics, each pair starts with "TOPIC:".
type Position string

// The symbolic positions.
const (
	Earliest Position = "earliest"
	Latest   Position = "latest"
)

// A parsedPosition has at most one field set.
type parsedPosition struct {
	symbol    Position // Earliest or Latest
	timestamp *time.Time
	offsets   map[TopicPartition]int64 // a key may have no topic, and then also allPartitions
}

const allPartitions = -1

func (p parsedPosition) findOffset(partition TopicPartition) (offset int64, isFound bool) {
	for _, key := range []TopicPartition{partition, {Partition: partition.Partition}, {Partition: allPartitions}} {
		if offset, isFound = p.offsets[key]; isFound {
			break
		}
	}
	return offset, isFound
}

// checkTopics returns an error for an offset of another topic, or one whose topic is ambiguous.
func (p parsedPosition) checkTopics(topics []string) error {
	for _, key := range slices.SortedFunc(maps.Keys(p.offsets), compareTopicPartitions) {
		if key.Topic != "" && !slices.Contains(topics, key.Topic) {
			return fmt.Errorf("a position names the topic %q, expected one of the input topics %q", key.Topic, topics)
		}
		if key.Topic == "" && key.Partition != allPartitions && len(topics) > 1 {
			return fmt.Errorf("the position of partition %d is ambiguous with several topics, expected TOPIC:PARTITION:OFFSET", key.Partition)
		}
	}
	return nil
}

func parsePosition(position Position) (parsedPosition, error) {
	if position == "" || position == Earliest || position == Latest {
		return parsedPosition{symbol: position}, nil
	}
	text := string(position)
	if timestamp, err := time.Parse(time.RFC3339, text); err == nil {
		return parsedPosition{timestamp: &timestamp}, nil
	}
	if offset, err := strconv.ParseUint(text, 10, 63); err == nil {
		return parsedPosition{offsets: map[TopicPartition]int64{{Partition: allPartitions}: int64(offset)}}, nil
	}
	offsets := map[TopicPartition]int64{}
	for pair := range strings.SplitSeq(text, ",") {
		topic, pair := "", strings.TrimSpace(pair)
		if strings.Count(pair, ":") > 1 {
			topic, pair, _ = strings.Cut(pair, ":")
		}
		partitionText, offsetText, _ := strings.Cut(pair, ":")
		partition, partitionErr := strconv.ParseUint(partitionText, 10, 31)
		offset, offsetErr := strconv.ParseUint(offsetText, 10, 63)
		if partitionErr != nil || offsetErr != nil {
			return parsedPosition{}, fmt.Errorf("invalid topic position %q: expected earliest, latest, an RFC 3339 time such as "+
				"2027-01-02T09:30:00Z, an offset or comma-separated PARTITION:OFFSET pairs (TOPIC:PARTITION:OFFSET with several topics)", text)
		}
		offsets[TopicPartition{Topic: topic, Partition: int(partition)}] = int64(offset)
	}
	return parsedPosition{offsets: offsets}, nil
}

// FormatPosition returns the ranges' start offsets as a position, or their end offsets if useEndOffsets is set.
func FormatPosition(ranges []Range, useEndOffsets bool) Position {
	var pairs []string
	hasSeveralTopics := slices.ContainsFunc(ranges, func(offsets Range) bool { return offsets.Topic != ranges[0].Topic })
	for _, offsets := range ranges {
		offset := offsets.From
		if useEndOffsets {
			offset = offsets.To
		}
		pair := fmt.Sprintf("%d:%d", offsets.Partition, offset)
		if hasSeveralTopics {
			pair = offsets.Topic + ":" + pair
		}
		pairs = append(pairs, pair)
	}
	return Position(strings.Join(pairs, ","))
}

// ErrInvertedRange marks a range whose start position is after its end position.
var ErrInvertedRange = errors.New("the start of the range is after its end")

func newInvertedRangeError(from, to Position) error {
	return fmt.Errorf("%w: from %s to %s", ErrInvertedRange, cmp.Or(from, Earliest), cmp.Or(to, Latest))
}

// ValidateRange returns an error if a position is malformed or does not apply to the input topics, or if from is
// after to whatever the topics contain.
func ValidateRange(from, to Position, topics ...string) error {
	start, startErr := parsePosition(from)
	end, endErr := parsePosition(to)
	if err := cmp.Or(startErr, endErr, start.checkTopics(topics), end.checkTopics(topics)); err != nil {
		return err
	}
	isInverted := from == Latest && to == Earliest || start.timestamp != nil && end.timestamp != nil && start.timestamp.After(*end.timestamp)
	for startKey, startOffset := range start.offsets {
		for endKey, endOffset := range end.offsets {
			hasSameTopic := startKey.Topic == endKey.Topic || startKey.Topic == "" || endKey.Topic == ""
			isSamePartition := hasSameTopic && startKey.Partition == endKey.Partition || startKey.Partition == allPartitions || endKey.Partition == allPartitions
			isInverted = isInverted || isSamePartition && startOffset > endOffset
		}
	}
	if isInverted {
		return newInvertedRangeError(from, to)
	}
	return nil
}
