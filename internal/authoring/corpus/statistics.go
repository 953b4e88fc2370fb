package corpus

// ComputeFraction returns count / totalCount. It treats a totalCount of 0 as 1, because JSON cannot encode NaN.
func ComputeFraction(count, totalCount int) float64 {
	return float64(count) / float64(max(1, totalCount))
}

// SampleEvenly returns at most maxCount evenly spaced items, starting with the first.
func SampleEvenly[T any](items []T, maxCount int) (sample []T) {
	count := min(maxCount, len(items))
	for i := range count {
		sample = append(sample, items[i*len(items)/count])
	}
	return sample
}
