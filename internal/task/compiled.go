package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// Compiled is a task with compiled LFs. It is safe for concurrent use.
type Compiled struct {
	*Task
	LFSet    *label.Set
	Analyzer *tokenize.Analyzer
	// Where is nil without input.where.
	Where *label.Predicate
}

// CompileTask compiles the LFs and reads their gazetteers. Tasks that share an analyzer load its tagger only once.
func (t *Task) CompileTask(analyzer *tokenize.Analyzer, funcs map[string]label.Func) (*Compiled, error) {
	config := t.GetLabelConfig()
	config.Funcs = funcs
	config.AllowsUnmatchableLFs = t.isStored
	config.ReadGazetteer = t.readGazetteer
	where, err := t.compileWhere(config)
	if err != nil {
		return nil, err
	}
	set, err := label.CompileSet(config, t.LFs)
	if specErr, ok := errors.AsType[*label.SpecError](err); ok {
		return nil, t.locateError(slices.Concat([]string{"lfs", fmt.Sprint(specErr.Index)}, specErr.Keys), specErr)
	}
	return &Compiled{Task: t, LFSet: set, Analyzer: analyzer, Where: where}, err
}

// GetSchema returns the classes, entities and LFs that the indexes in votes refer to.
func (c *Compiled) GetSchema() infer.Schema {
	return infer.Schema{
		Classes: c.Classes, Parents: c.Parents, IsMultiLabel: c.IsMultiLabel,
		Entities: c.Entities, EntityLayers: c.EntityLayers, LFs: c.LFSet.ListLFs(), FitLFs: c.LFSet.ListFitLFs(),
	}
}

// GetChainConfig returns the configuration of the chain from decode to vote.
func (c *Compiled) GetChainConfig() stages.ChainConfig {
	return stages.ChainConfig{Analyzer: c.Analyzer, FieldPaths: c.GetFieldPaths(), Where: c.Where, LFSet: c.LFSet}
}

// ListInputFields returns the paths of all the fields that are read from a record, gold fields included.
func (c *Compiled) ListInputFields() []string {
	paths := c.GetFieldPaths()
	fields := slices.Concat(paths.Text, []string{paths.ID, paths.Tokens, paths.POS}, paths.Pair, c.Output.Fields, c.Where.ListFields(), c.LFSet.ListFields(), label.ListGoldFields())
	return slices.DeleteFunc(fields, func(name string) bool { return name == "" })
}

// ReleaseResources frees the text of the gazetteers, which only CompileTask and SerializeTask read.
func (c *Compiled) ReleaseResources() { c.readGazetteer = nil }
