package kafka

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weakstream/weakstream/stages"
)

// unboundedOffset is the Range.To of a partition that is read indefinitely.
const unboundedOffset = math.MaxInt64

// A Source reads the committed records in ranges of partitions, each partition in offset order.
// It retries after transport errors. It implements pipeline.Source. Set its fields before the first Read.
type Source struct {
	// OnLostOffset is where a partition resumes if its next offset is lost. If it is empty, Read fails.
	OnLostOffset Position
	// ReportReset, if set, is called for each application of OnLostOffset.
	ReportReset func(OffsetReset)
	// MaxRecordBytes is the size up to which records must be loaded. A much larger one is returned with a fault.
	MaxRecordBytes int
	// Shard selects the records to return. The offsets of the others are gaps.
	Shard Shard

	client           *Client
	deletedTopicIDs  map[string]bool
	pausedPartitions sync.Map // of bool, by cursor.rangeIndex

	cursors        []*cursor        // least recently read first
	fetchedCursors []*cursor        // those with a decoder
	records        []*stages.Record // the result of the current Read
	reader         *bufio.Reader
	activeFetches  map[fetchKey]bool
	results        chan fetchResult
	fetchers       sync.WaitGroup
	fetchContext   context.Context //nolint:containedctx // a fetch continues after the Read that started it returns
	cancelFetches  context.CancelFunc
}

// A cursor is the read state of one partition.
type cursor struct {
	Range         // From advances with each decoded record
	rangeIndex    int
	isFetching    bool
	decoder       *partitionDecoder // of the last response, until all its records are returned
	highWatermark int64
	backoff       backoff
	retryTime     time.Time
}

func (c *cursor) scheduleRetry() { c.retryTime = time.Now().Add(c.backoff.increaseDelay()) }

// A fetchKey identifies a sequence of fetch requests, of which one is in flight at a time.
type fetchKey struct {
	topic string
	// target is the leader's broker ID, or -1 - partition if a partition is retried in a separate request.
	target int
}

// A fetchResult is the outcome of one fetch request.
type fetchResult struct {
	key          fetchKey
	cursors      []*cursor
	partitions   []partitionResult // parallel to cursors
	throttleTime time.Duration
}

// NewSource returns a source for the ranges. The caller must close it.
func (c *Client) NewSource(ranges []Range) *Source {
	source := &Source{
		client: c, deletedTopicIDs: map[string]bool{}, reader: bufio.NewReaderSize(nil, 32<<10),
		activeFetches: map[fetchKey]bool{}, results: make(chan fetchResult),
	}
	source.fetchContext, source.cancelFetches = context.WithCancel(context.Background())
	for i, offsets := range ranges {
		source.cursors = append(source.cursors, &cursor{Range: offsets, rangeIndex: i})
	}
	return source
}

// Close cancels the in-flight fetches and waits for their goroutines.
func (s *Source) Close() error {
	s.cancelFetches()
	s.fetchers.Wait()
	return nil
}

// SetPaused stops or resumes the reading of a range. It may be called concurrently with Read.
func (s *Source) SetPaused(rangeIndex int, isPaused bool) {
	s.pausedPartitions.Store(rangeIndex, isPaused)
}

func (s *Source) isPaused(cursor *cursor) bool {
	isPaused, _ := s.pausedPartitions.Load(cursor.rangeIndex)
	return isPaused == true
}

// Read implements pipeline.Source. It returns at most about maxFetchBytes of decompressed records, plus one record.
func (s *Source) Read(ctx context.Context) ([]*stages.Record, error) {
	err := s.readRecords(ctx)
	records := s.records
	s.records = nil
	return records, err
}

func (s *Source) readRecords(ctx context.Context) error {
	const retryPollInterval = 25 * time.Millisecond
	if err := s.initTopicIDs(ctx); err != nil {
		return err
	}
	for {
		hasBacklog := s.decodeResponses()
		if len(s.fetchedCursors) > 0 {
			return nil
		}
		s.cursors = slices.DeleteFunc(s.cursors, func(cursor *cursor) bool { return cursor.From >= cursor.To })
		if len(s.cursors) == 0 {
			return io.EOF
		}
		// With a backlog, the next fetches start before these records are returned. Without one, a prefetch
		// would return only one or two records and delay the subsequent ones.
		if len(s.records) > 0 && !hasBacklog {
			return nil
		}
		hasPendingRetry, err := s.startFetches(ctx)
		if len(s.records) > 0 || err != nil {
			return err
		}
		var retryTimer <-chan time.Time
		if hasPendingRetry {
			retryTimer = time.After(retryPollInterval)
		}
		select {
		case result := <-s.results:
			if err := s.applyFetchResult(ctx, result); err != nil {
				return err
			}
		case <-retryTimer:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// initTopicIDs binds the ranges without a topic ID, such as those of an older checkpoint, to the current topic.
func (s *Source) initTopicIDs(ctx context.Context) (err error) {
	idByTopic := map[string]string{}
	for _, cursor := range s.cursors {
		if cursor.Log.TopicID != "" {
			continue
		}
		if idByTopic[cursor.Topic] == "" {
			if idByTopic[cursor.Topic], err = s.client.lookUpTopicID(ctx, cursor.Topic); err != nil {
				return err
			}
		}
		cursor.Log = stages.LogVersion{TopicID: idByTopic[cursor.Topic], LeaderEpoch: noLeaderEpoch}
	}
	return nil
}

// decodeResponses appends records of fetchedCursors to s.records, up to the size limit of a Read. It reports
// whether a partition has records after its decoded response.
func (s *Source) decodeResponses() (hasBacklog bool) {
	const recordOverheadBytes, maxReadBytes = 64, 2 * maxFetchBytes
	// The remainder of a paused partition's response is fetched again later, since its decompressed size is unbounded.
	s.fetchedCursors = slices.DeleteFunc(s.fetchedCursors, func(cursor *cursor) bool {
		if s.isPaused(cursor) {
			cursor.decoder.closeDecompressor()
			cursor.decoder = nil
		}
		return cursor.decoder == nil
	})
	for byteCount := 0; len(s.fetchedCursors) > 0 && byteCount < maxReadBytes; {
		cursor := s.fetchedCursors[0]
		record, err := cursor.decoder.readRecord()
		if record != nil {
			s.records = append(s.records, record)
			byteCount += recordOverheadBytes + record.GetSize()
			continue
		}
		if err != nil {
			s.scheduleRetry(cursor, err)
		} else {
			cursor.backoff = backoff{}
		}
		hasBacklog = hasBacklog || cursor.From < cursor.highWatermark
		cursor.decoder.closeDecompressor()
		cursor.decoder = nil
		s.fetchedCursors = s.fetchedCursors[1:]
	}
	return hasBacklog
}

// startFetches sends one request per topic to each idle broker that is the leader of an idle partition. It reports
// whether a partition is in backoff or paused.
func (s *Source) startFetches(ctx context.Context) (hasPendingRetry bool, err error) {
	cursorsByTopic := map[string][]*cursor{}
	for _, cursor := range s.cursors {
		cursorsByTopic[cursor.Topic] = append(cursorsByTopic[cursor.Topic], cursor)
	}
	for topic, cursors := range cursorsByTopic {
		topicHasPendingRetry, err := s.startTopicFetches(ctx, topic, cursors)
		if err != nil {
			return false, err
		}
		hasPendingRetry = hasPendingRetry || topicHasPendingRetry
	}
	return hasPendingRetry, nil
}

func (s *Source) startTopicFetches(ctx context.Context, topic string, topicCursors []*cursor) (hasPendingRetry bool, err error) {
	partitions, metadataErr := s.client.getCachedPartitions(ctx, topic)
	cursorsByKey := map[fetchKey][]*cursor{}
	now := time.Now()
	for _, cursor := range topicCursors {
		leader := findLeader(partitions, cursor.Partition)
		switch {
		case cursor.isFetching:
		case now.Before(cursor.retryTime), s.isPaused(cursor):
			hasPendingRetry = true
		case metadataErr != nil || leader == noLeader:
			hasPendingRetry = true
			cause := kafka.LeaderNotAvailable
			if cursor.Partition >= len(partitions) {
				cause = kafka.UnknownTopicID // the topic may have been re-created with fewer partitions
			}
			if err := s.handleFetchError(ctx, cursor, cmp.Or(metadataErr, error(cause))); err != nil {
				return false, err
			}
		default:
			// A partition whose last fetch failed is requested separately, so that it cannot block the others.
			// So is one with another topic ID than the request's.
			key := fetchKey{topic, leader}
			if leaderCursors := cursorsByKey[key]; cursor.backoff.delay > 0 || leaderCursors != nil && leaderCursors[0].Log.TopicID != cursor.Log.TopicID {
				key.target = -1 - cursor.Partition
			}
			if !s.activeFetches[key] {
				cursorsByKey[key] = append(cursorsByKey[key], cursor)
			}
		}
	}
	for key, cursors := range cursorsByKey {
		s.startFetch(key, cursors)
	}
	return hasPendingRetry, nil
}

func (s *Source) startFetch(key fetchKey, cursors []*cursor) {
	s.activeFetches[key] = true
	var ranges []Range
	for _, cursor := range cursors {
		cursor.isFetching = true
		ranges = append(ranges, cursor.Range)
	}
	s.fetchers.Go(func() {
		result := fetchResult{key: key, cursors: cursors}
		result.partitions, result.throttleTime = s.client.fetchPartitions(s.fetchContext, key.topic, ranges)
		select {
		case s.results <- result:
		case <-s.fetchContext.Done():
		}
	})
}

// applyFetchResult queues the responses for decoding, and handles the errors.
func (s *Source) applyFetchResult(ctx context.Context, result fetchResult) error {
	delete(s.activeFetches, result.key)
	for i, cursor := range result.cursors {
		cursor.isFetching = false
		switch partition := result.partitions[i]; {
		case errors.Is(partition.err, errPartitionOmitted) && result.throttleTime > 0: // a throttled response is empty
		case partition.err != nil:
			if err := s.handleFetchError(ctx, cursor, partition.err); err != nil {
				return err
			}
		case len(partition.response.RecordBatches) == 0:
			cursor.backoff = backoff{}
		default:
			cursor.decoder, cursor.highWatermark = s.newDecoder(cursor, partition.response), partition.response.HighWatermark
			s.fetchedCursors = append(s.fetchedCursors, cursor)
		}
		if result.throttleTime > 0 {
			cursor.retryTime = time.Now().Add(result.throttleTime)
		}
	}
	// A broker fills its response in request order. Moving these cursors to the end prevents starvation.
	s.cursors = slices.DeleteFunc(s.cursors, func(cursor *cursor) bool { return cursor.decoder != nil })
	s.cursors = append(s.cursors, s.fetchedCursors...)
	return nil
}

// handleFetchError schedules a retry, or returns the error that Read fails with.
func (s *Source) handleFetchError(ctx context.Context, cursor *cursor, err error) error {
	switch {
	case errors.Is(err, kafka.OffsetOutOfRange), errors.Is(err, errLogTruncated):
		return s.handleLostOffset(ctx, cursor)
	case isNonRetriable(err):
		return fmt.Errorf("%s: %w", cursor.describeRead(), err)
	}
	s.scheduleRetry(cursor, err)
	if errors.Is(err, kafka.UnknownTopicID) || errors.Is(err, kafka.InconsistentTopicID) {
		return s.handleUnknownTopicID(ctx, cursor)
	}
	return nil
}

func (s *Source) scheduleRetry(cursor *cursor, err error) {
	cursor.scheduleRetry()
	s.client.logRetry(cursor.describeRead(), err, cursor.backoff.delay)
}

func (c *cursor) describeRead() string {
	return fmt.Sprintf("reading topic %s, partition %d", c.Topic, c.Partition)
}

// newOrigin returns the position of an offset in the cursor's current log.
func (c *cursor) newOrigin(offset int64, timestamp time.Time) stages.Origin {
	return stages.Origin{Name: c.Topic, IsTopic: true, RangeIndex: int32(c.rangeIndex), Partition: c.Partition, Offset: offset, Time: timestamp, Log: c.Log}
}
