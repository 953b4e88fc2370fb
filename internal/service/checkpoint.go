package service

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/stages"
)

// ErrCheckpointMismatch marks a checkpoint file that another replay wrote.
var ErrCheckpointMismatch = errors.New("not the checkpoint of this replay")

// A checkpoint is the progress of a replay. If it has a path it is saved periodically, so that the same
// job can resume after any interruption.
type checkpoint struct {
	// Job identifies the model, the range and the outputs.
	Job             []string      `json:"job"`
	Ranges          []kafka.Range `json:"ranges"`
	RemainingRanges []kafka.Range `json:"left"`
	Counts          stages.Counts `json:"counts"`
	SkippedCount    int64         `json:"skipped_offsets,omitempty"`
	// FaultStops prevent a resumed replay from passing the limit on consecutive faults.
	FaultStops []stages.FaultStop `json:"fault_stops,omitempty"`
	// FileSizes are the sizes of the partial output files that correspond to RemainingRanges.
	FileSizes  map[string]int64 `json:"sizes"`
	IsComplete bool             `json:"done"`

	path         string
	lastSaveTime time.Time
}

// loadCheckpoint returns the checkpoint at path, or a new one if path is empty or does not exist.
func loadCheckpoint(path string, job ...string) (*checkpoint, error) {
	progress := &checkpoint{Job: job, FileSizes: map[string]int64{}, path: path}
	data, err := os.ReadFile(path)
	if path == "" || errors.Is(err, fs.ErrNotExist) {
		return progress, nil
	}
	if err != nil {
		return nil, err
	}
	progress.Job = nil
	err = json.Unmarshal(data, progress)
	if err != nil || !slices.Equal(progress.Job, job) || len(progress.RemainingRanges) != len(progress.Ranges) || progress.FileSizes == nil {
		return nil, fmt.Errorf("%s is %w: the model, topics, range, shard or outputs differ; remove it to start again, or use another path", path, ErrCheckpointMismatch)
	}
	return progress, nil
}

// setDefaultTopic completes the checkpoint of an earlier release, whose single topic is only in Job.
func (c *checkpoint) setDefaultTopic(topic string) {
	for i := range c.Ranges {
		c.Ranges[i].Topic = cmp.Or(c.Ranges[i].Topic, topic)
		c.RemainingRanges[i].Topic = c.Ranges[i].Topic
	}
	for i := range c.FaultStops {
		c.FaultStops[i].Topic = cmp.Or(c.FaultStops[i].Topic, topic)
	}
}

// checkOutputsExist returns an error if an output file of the finished replay has been deleted or truncated.
func (c *checkpoint) checkOutputsExist(paths ...string) error {
	for _, path := range paths {
		expectedSize, isFile := c.FileSizes[fileio.GetPartialPath(path)]
		if !isFile {
			continue
		}
		info, err := os.Stat(path)
		if err == nil && info.Size() < expectedSize {
			err = fmt.Errorf("%s has %d bytes, expected %d", path, info.Size(), expectedSize)
		}
		if err != nil {
			return fmt.Errorf("the checkpoint %s is of a finished replay, but its output is missing or incomplete (%w); remove the checkpoint to replay again", c.path, err)
		}
	}
	return nil
}

// updateFaultStops removes the stops that the replay has passed, and adds that of runErr, if any.
func (c *checkpoint) updateFaultStops(runErr error) {
	limitErr, isLimitError := errors.AsType[*stages.FaultLimitError](runErr)
	c.FaultStops = slices.DeleteFunc(c.FaultStops, func(stop stages.FaultStop) bool {
		isReplaced := isLimitError && stop.GetTopicPartition() == limitErr.Record.Origin.GetTopicPartition()
		return isReplaced || slices.ContainsFunc(c.RemainingRanges, func(offsets kafka.Range) bool {
			return offsets.GetTopicPartition() == stop.GetTopicPartition() && offsets.From > stop.Offset
		})
	})
	if isLimitError {
		c.FaultStops = append(c.FaultStops, limitErr.GetStop())
	}
}

// saveCheckpointAndOutputs syncs the outputs first, so that the checkpoint never covers records that are absent from them.
func (c *checkpoint) saveCheckpointAndOutputs(outputs *files.OutputSet) error {
	if c.path == "" {
		return nil
	}
	c.updateFaultStops(nil)
	if err := outputs.FlushFiles(); err != nil {
		return err
	}
	return c.saveFile()
}

func (c *checkpoint) saveFile() error {
	if c.path == "" {
		return nil
	}
	file, err := fileio.CreateAtomicFile(c.path)
	if err != nil {
		return err
	}
	defer file.DiscardFile()
	if err := json.NewEncoder(file).Encode(c); err != nil {
		return fmt.Errorf("writing the checkpoint %s: %w", c.path, err)
	}
	c.lastSaveTime = time.Now()
	return file.CommitFile()
}
