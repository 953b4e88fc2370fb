package model

import (
	"fmt"

	"github.com/weakstream/weakstream/infer"
)

// A Baseline contains the rates of the training data, against which a stream's drift is measured.
type Baseline struct {
	// LFCoverages has each LF's coverage, in the order of the LFs' names.
	LFCoverages []float64 `json:"firing"`
	// Classes has each class's fraction of the records, and Entities each entity's mean span count per record.
	Classes  []LabelRate `json:"classes,omitempty"`
	Entities []LabelRate `json:"entities,omitempty"`
}

// A LabelRate is the frequency of one label.
type LabelRate struct {
	Label string  `json:"label"`
	Value float64 `json:"value"`
}

// InitModel checks that a stored baseline has one rate for each LF and label of the schema.
func (b *Baseline) InitModel(schema infer.Schema) error {
	actual := [3]int{len(b.LFCoverages), len(b.Classes), len(b.Entities)}
	expected := [3]int{len(schema.LFs), len(schema.Classes), len(schema.Entities)}
	if actual != expected {
		return fmt.Errorf("firing, classes and entities have the lengths %v, expected %v", actual, expected)
	}
	return nil
}
