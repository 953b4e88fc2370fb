// Package onnx implements embed.Backend with ONNX Runtime. It requires cgo; in other builds, CheckSupport
// and OpenBackend return an error.
//
// Each text is a separate inference call, because an int8 graph computes its activation scales over the
// entire batch, which would make a vector depend on other texts. To retain the cache locality of batching,
// the graph is split into layers, and a batch is executed one layer at a time.
//
//	backend, err := onnx.OpenBackend("libonnxruntime.so", "model.onnx", "last_hidden_state")
//	encoder, err := embed.NewEncoder(tokenizer, backend, identity)
package onnx

// MinRuntimeVersion is the oldest ONNX Runtime release with the C API version that onnxruntime_go
// requests (ORT_API_VERSION in its onnxruntime_c_api.h).
const MinRuntimeVersion = "1.31"
