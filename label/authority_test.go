package label_test

import (
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func TestCompileSet_RejectsAuthoritativeLFThatCannotDecide(t *testing.T) {
	for expected, spec := range map[string]label.Spec{"fit-only": {Label: "yes", FitOnly: true}, "against a class": {NotLabel: "yes"}} {
		spec.Name, spec.Keywords, spec.Authoritative = "a", values{"a"}, true
		_, err := label.CompileSet(newConfig(), []label.Spec{spec})
		testutil.AssertErrorContains(t, err, expected, "remove authoritative")
	}
}
