package kafka

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math/bits"
	"strconv"
	"strings"

	"github.com/weakstream/weakstream/stages"
)

// A Shard is one of Count disjoint subsets of all records. The zero Shard contains every record.
//
// A record's shard depends on nothing but that record, so processes agree whatever range each has resolved.
// Records with one key are in one shard, which preserves their order: otherwise an older result could be
// written after a newer one or after the key's tombstone.
type Shard struct{ Index, Count uint64 }

// ParseShard parses "INDEX/COUNT".
func ParseShard(text string) (Shard, error) {
	indexText, countText, _ := strings.Cut(text, "/")
	index, indexErr := strconv.ParseUint(indexText, 10, 31)
	count, countErr := strconv.ParseUint(countText, 10, 31)
	if indexErr != nil || countErr != nil || index >= count {
		return Shard{}, errors.New("expected I/N with I from 0 to N-1, such as 0/4 to 3/4")
	}
	return Shard{index, count}, nil
}

// String returns the text that ParseShard accepts, or "" for the zero Shard.
func (s Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// containsRecord must not change between releases, since checkpoints and concurrent shards depend on it.
func (s Shard) containsRecord(record *stages.Record, partition int) bool {
	if s.Count <= 1 {
		return true
	}
	value := uint64(record.Origin.Offset) + uint64(partition)
	if len(record.Key) > 0 {
		hash := fnv.New64a()
		_, _ = hash.Write(record.Key) // cannot fail
		value = hash.Sum64()
	}
	// Fibonacci hashing also balances offsets with a constant stride, as between transaction markers.
	const inverseGoldenRatio = 0x9e3779b97f4a7c15
	index, _ := bits.Mul64(value*inverseGoldenRatio, s.Count)
	return index == s.Index
}
