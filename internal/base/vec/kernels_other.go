//go:build !amd64 || purego

package vec

var kernels []kernel

func addScaledPrefix([]float32, float32, []float32) int { return 0 }
func computeExpPrefix(_, _ []float32) int               { return 0 }
func scalePrefix([]float32, float32) int                { return 0 }
