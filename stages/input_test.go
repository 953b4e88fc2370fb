package stages_test

import (
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

func TestInput_ScoresVotedRecordsAndClosesOnce(t *testing.T) {
	config := newChainConfig(t, false)
	voteConfig := config
	voteConfig.Scorer = nil
	records := processTexts(t, voteConfig, "down", "\xff", "refund")
	input := stages.NewMemoryInput(records, pipeline.Limits{})
	closeCount := 0
	input.CloseSource = func() { closeCount++ }
	counts, err := input.ProcessRecords(t.Context(), config, &stages.MemorySink{})
	testutil.RequireNoError(t, err)
	input.Close()
	testutil.AssertEqual(t, "counts", counts, stages.Counts{Labeled: 2, Rejected: 1})
	testutil.AssertEqual(t, "labels", records[0].Result.Label+" "+records[2].Result.Label, "outage billing")
	testutil.AssertEqual(t, "close count", closeCount, 1)
}
