package label

// FormatVote returns the text of the LF's vote for labelName in outputs and reports. For a negative LF it is "not CLASS".
func (lf *LF) FormatVote(labelName string) string {
	if lf.IsNegative() {
		return "not " + lf.NotLabel
	}
	return labelName
}

// IsCorrect reports whether a vote of the LF is true of a record or token that has goldLabel.
func (lf *LF) IsCorrect(votedLabel, goldLabel int) bool {
	switch {
	case lf.IsSpanLevel:
		return votedLabel == goldLabel
	case lf.IsNegative():
		return !lf.parents.HasCommonClass(lf.labelIndex, goldLabel)
	}
	return lf.parents.HasCommonClass(votedLabel, goldLabel)
}

// HaveConflict reports whether two votes on one record or token cannot both be correct. Their LF indexes refer to ListAllLFs.
func (s *Set) HaveConflict(a, b Vote) bool {
	first, second := &s.allLFs[a.LF], &s.allLFs[b.LF]
	switch {
	case first.IsNegative() && second.IsNegative():
		return false
	case first.IsSpanLevel && !s.config.EntityLayers.shareLayer(a.Class, b.Class):
		return false
	case second.IsNegative():
		return s.HaveConflict(b, a)
	case first.IsNegative():
		isNarrower := first.labelIndex < len(s.config.Classes) && b.Class >= len(s.config.Classes) // the parent has other classes
		return !isNarrower && !first.IsCorrect(a.Class, b.Class)
	}
	return (first.IsSpanLevel || !s.config.IsMultiLabel) && !first.IsCorrect(a.Class, b.Class)
}
