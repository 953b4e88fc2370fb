package kafka

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

func TestShard_IsDisjointAndBalancedOnOnePartition(t *testing.T) {
	const recordCount = 4000
	for name, newRecord := range map[string]func(int) *stages.Record{
		"consecutive offsets": func(i int) *stages.Record { return &stages.Record{Origin: stages.Origin{Offset: int64(i)}} },
		"every fourth offset": func(i int) *stages.Record { return &stages.Record{Origin: stages.Origin{Offset: int64(4 * i)}} },
		"numbered keys":       func(i int) *stages.Record { return &stages.Record{Key: fmt.Append(nil, "user", i)} },
	} {
		for _, shardCount := range []uint64{1, 2, 4, 7} {
			counts := make([]int, shardCount)
			for i := range recordCount {
				matchCount := 0
				for index := range shardCount {
					if (Shard{index, shardCount}).containsRecord(newRecord(i), 0) {
						counts[index]++
						matchCount++
					}
				}
				assertEqual(t, "shards of one record", matchCount, 1)
			}
			if 4*slices.Max(counts) > 5*slices.Min(counts) {
				t.Errorf("%s: the shard sizes are %v, expected a difference of at most 25%%", name, counts)
			}
		}
	}
}

func TestParseShard_RejectsInvalidText(t *testing.T) {
	for _, text := range []string{"", "1", "4/4", "0/0", "-1/4", "1/4/2", "a/b", "0.5/2"} {
		_, err := ParseShard(text)
		testutil.AssertErrorContains(t, err, "0/4 to 3/4")
	}
}
