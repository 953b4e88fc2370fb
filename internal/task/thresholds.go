package task

// WithThresholds returns a shallow copy of the task with another model.thresholds.
func (c *Compiled) WithThresholds(thresholds map[string]float64) *Compiled {
	taskCopy, compiledCopy := *c.Task, *c
	taskCopy.Model.Thresholds = thresholds
	compiledCopy.Task = &taskCopy
	return &compiledCopy
}
