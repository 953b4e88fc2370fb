package nn

// ImportDense sets the parameters to those of dense, which must have the shape that ExportDense returns.
func (h *HiddenLayer) ImportDense(dense Dense) {
	copy(h.bias.Data, dense.Bias)
	for _, weights := range h.weights {
		dense.Weights = dense.Weights[copy(weights.Data, dense.Weights):]
	}
}

// ImportDense sets the parameters to those of dense. The hidden layer must have no batch normalization.
func (o *OutputLayer) ImportDense(dense Dense) {
	copy(o.bias.Data, dense.Bias)
	copy(o.weights.Data, dense.Weights)
}
