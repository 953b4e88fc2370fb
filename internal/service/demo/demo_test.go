package demo

import (
	"fmt"
	"testing"

	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

func TestStreamRecords_ReturnsOneOutputPerValue(t *testing.T) {
	var values [][]byte
	for i := range 7 {
		values = append(values, fmt.Appendf(nil, `{"text":"refund %d"}`, i))
	}
	outputs, _, err := StreamRecords(t.Context(), modeltest.NewMajorityModel(t, modeltest.ClassTask), values, stages.Runner{}, nil)
	if err != nil || len(outputs) != len(values) {
		t.Fatalf("%d outputs with error %v, expected %d", len(outputs), err, len(values))
	}
	var allOutputs []byte
	for _, output := range outputs {
		allOutputs = append(allOutputs, output.Value...)
	}
	for i := range values {
		testutil.AssertContains(t, string(allOutputs), fmt.Sprintf(`"text":"refund %d","label":"billing"`, i))
	}
}
