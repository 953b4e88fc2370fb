package embed

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// AllLayers is the layer count that runs the entire network.
const AllLayers = -1

// ErrLayerCount indicates that a graph cannot be run with the requested layer count.
var ErrLayerCount = errors.New("unsupported layer count")

// A LayerLimit is the number of leading transformer layers that an encoder runs. With 0 layers, a hidden state is
// the token's input embedding. The zero value runs all layers, so that a stored Identity omits it.
type LayerLimit struct {
	layerCount int
	isSet      bool
}

// NewLayerLimit returns the limit for layerCount, which is AllLayers or non-negative.
func NewLayerLimit(layerCount int) LayerLimit {
	if layerCount == AllLayers {
		return LayerLimit{}
	}
	return LayerLimit{layerCount: layerCount, isSet: true}
}

// GetLayerCount returns the argument of NewLayerLimit.
func (l LayerLimit) GetLayerCount() int {
	if !l.isSet {
		return AllLayers
	}
	return l.layerCount
}

// MarshalJSON returns the layer count.
func (l LayerLimit) MarshalJSON() ([]byte, error) {
	return []byte(strconv.Itoa(l.GetLayerCount())), nil
}

// UnmarshalJSON accepts a non-negative layer count.
func (l *LayerLimit) UnmarshalJSON(data []byte) error {
	var layerCount uint16
	if err := json.Unmarshal(data, &layerCount); err != nil {
		return fmt.Errorf("invalid layer count: %w", err)
	}
	*l = NewLayerLimit(int(layerCount))
	return nil
}
