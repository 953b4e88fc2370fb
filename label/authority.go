package label

// setAuthority sets lf.IsAuthoritative, and rejects it for an LF whose vote cannot decide a label.
func (c *CompileContext) setAuthority(lf *LF, spec *Spec) error {
	lf.IsAuthoritative = spec.Authoritative
	switch {
	case !lf.IsAuthoritative:
		return nil
	case lf.IsFitOnly:
		return newSpecError("authoritative", "a fit-only LF does not vote when labeling, so it cannot be authoritative; remove authoritative")
	case lf.IsNegative():
		return newSpecError("authoritative", "a vote against a class does not decide the label; remove authoritative, or use label instead of not_label")
	case !lf.IsSpanLevel && c.FindLabelIndex(spec.Label) >= len(c.Classes):
		return newSpecError("authoritative", "a vote for the parent %q does not decide the label; remove authoritative, or name one of its classes", spec.Label)
	}
	return nil
}
