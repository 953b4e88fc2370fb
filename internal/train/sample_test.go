package train

import (
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

func TestSampler_DependsOnlyOnPositionsAndSeed(t *testing.T) {
	const partitionCount, offsetCount = 2, 100
	chain := stages.BuildChain(modeltest.NewMajorityModel(t, modeltest.ClassTask).Task.GetChainConfig())
	samplePositions := func(seed uint64, text string, isInterleaved bool) (positions []int) {
		records := modeltest.ParseRecords(strings.Repeat(formatRecords(text, 1), partitionCount*offsetCount))
		for i, record := range records {
			record.Origin = stages.Origin{Name: "topic", Partition: i / offsetCount, Offset: int64(i % offsetCount)}
		}
		if isInterleaved {
			slices.SortStableFunc(records, func(a, b *stages.Record) int { return int(a.Origin.Offset - b.Origin.Offset) })
		}
		testutil.RequireNoError(t, stages.ApplyChain(t.Context(), chain, records...))
		sampler := Sampler{Seed: seed, MaxRowCount: 20, RetainRecords: true}
		_, err := sampler.Write(t.Context(), records)
		testutil.RequireNoError(t, err)
		for _, record := range sampler.ListRecords() {
			positions = append(positions, record.Origin.Partition*offsetCount+int(record.Origin.Offset))
		}
		return positions
	}
	expected := samplePositions(1, "refund", false)
	if len(expected) != 20 || !slices.IsSorted(expected) {
		t.Errorf("positions = %v, expected 20 in source order", expected)
	}
	if actual := samplePositions(1, "down", true); !slices.Equal(actual, expected) {
		t.Errorf("positions with other texts and interleaving = %v, expected %v", actual, expected)
	}
	if slices.Equal(samplePositions(2, "refund", false), expected) {
		t.Error("seeds 1 and 2 select the same sample")
	}
}

func TestSampler_IsUniform(t *testing.T) {
	job := newJob(t, modeltest.ClassTask+"model: {classes: majority}", formatRecords("refund", 5000)+formatRecords("down", 5000))
	job.MaxRowCount = 1000
	summary := requireFit(t, job).Summary
	// The count from the second half is hypergeometric, with mean 500 and standard deviation 15.
	if matchCount := summary.LFs[0].Matches; summary.Rows != 1000 || summary.RowsRead != 10000 || matchCount < 450 || matchCount > 550 {
		t.Errorf("summary = %+v, expected 1000 of 10000 rows and 450 to 550 matches", summary)
	}
}
