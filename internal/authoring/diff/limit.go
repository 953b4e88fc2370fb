package diff

import (
	"errors"
	"fmt"
)

// CheckChangedFraction returns an error if more than maxFraction of the compared records changed, or if none was compared.
func (r *Report) CheckChangedFraction(maxFraction float64) error {
	if r.RowCount == 0 {
		return errors.New("no record was compared; expected records that both models can label")
	}
	fraction := float64(r.ChangedCount) / float64(r.RowCount)
	if fraction > maxFraction {
		return fmt.Errorf("%d of %d records changed, a fraction of %.6g, expected at most %v", r.ChangedCount, r.RowCount, fraction, maxFraction)
	}
	return nil
}
