package monitor

import (
	"testing"

	"github.com/weakstream/weakstream/internal/model/modeltest"
)

func TestMonitor_CountsEachLabelAndParent(t *testing.T) {
	monitor := NewMonitor(Options{})
	watchModel(t, monitor, modeltest.NewMajorityModel(t, modeltest.MultiLabelTask))(`{"text":"twice"}` + "\n" + `{"text":"charged"}`)
	assertSamples(t, monitor,
		`labels_total{label="refund"} 1`, `labels_total{label="invoice"} 1`, `parents_total{parent="billing"} 2`,
		`lf_votes_total{lf="twice"} 1`, `lf_votes_total{lf="money"} 1`)
}
