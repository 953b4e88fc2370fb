package stages_test

import (
	"context"
	"errors"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

func TestVoteStage_CancellationIsNotARecordFault(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	funcs := map[string]label.Func{"cancel": {Match: func(label.Text) bool {
		cancel()
		return false
	}}}
	config := newChainConfig(t, false)
	var err error
	config.LFSet, err = label.CompileSet(label.Config{Classes: []string{"billing", "outage"}, Funcs: funcs},
		[]label.Spec{{Name: "first", Label: "billing", Func: "cancel"}, {Name: "second", Label: "outage", Expr: "len(text) > 0"}})
	testutil.RequireNoError(t, err)
	record := &stages.Record{Value: []byte("refund"), IsPlainText: true}
	if err := stages.ApplyChain(ctx, stages.BuildChain(config), record); !errors.Is(err, context.Canceled) || record.Fault != nil {
		t.Errorf("error is %v and fault is %v, expected context.Canceled and no fault", err, record.Fault)
	}
}
