package stages

import (
	"fmt"
	"strconv"
	"time"
)

// An Origin is a record's position in its source.
type Origin struct {
	Name       string // of the topic or file
	IsTopic    bool
	IsRowBased bool // the file has rows instead of lines
	// RangeIndex is the index of the partition among those that a topic source reads, which may be of several topics.
	RangeIndex int32
	Partition  int
	Offset     int64 // in a file, the number of the record's first line, or of its row
	Time       time.Time
	Log        LogVersion // zero for a file
}

// A TopicPartition identifies one partition of a topic.
type TopicPartition struct {
	Topic     string
	Partition int
}

// GetTopicPartition returns the record's partition.
func (o *Origin) GetTopicPartition() TopicPartition { return TopicPartition{o.Name, o.Partition} }

// A LogVersion identifies the log that an offset belongs to. A re-created topic or a truncated partition
// reuses offsets for other records.
type LogVersion struct {
	TopicID string `json:"topic_id"`
	// LeaderEpoch is -1 if it is unknown.
	LeaderEpoch int32 `json:"leader_epoch"`
}

// String formats the position for an error message.
func (o Origin) String() string {
	if o.IsTopic {
		return fmt.Sprintf("topic %s, partition %d, offset %d", o.Name, o.Partition, o.Offset)
	}
	if o.IsRowBased {
		return fmt.Sprintf("%s, row %d", o.Name, o.Offset)
	}
	return fmt.Sprintf("%s, line %d", o.Name, o.Offset)
}

// formatID returns the id of a record that has no id field.
func (o Origin) formatID() string {
	offset := strconv.FormatInt(o.Offset, 10)
	if o.IsTopic {
		return o.Name + ":" + strconv.Itoa(o.Partition) + ":" + offset
	}
	return offset
}
