package cli

import (
	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/task"
)

// goldFieldFlags name the fields that contain gold labels.
type goldFieldFlags struct{ classField, spansField string }

func (g *goldFieldFlags) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&g.classField, "gold-field", "", "`field` with the gold class (default: label), or with the spans if the task has no classes")
	flags.StringVar(&g.spansField, "gold-spans-field", "", "`field` with the gold spans or BIO tags (default: spans or tags)")
}

func (g *goldFieldFlags) newGoldReader(t *task.Compiled, in *pipelineFlags) *eval.GoldReader {
	reader := eval.NewGoldReader(t, g.classField, g.spansField)
	in.extraFields = reader.ListFields()
	return reader
}
