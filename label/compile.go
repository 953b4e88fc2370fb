package label

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/spelling"
)

// A CompileContext has the task's Config, and the caches that its LFs share during compilation.
type CompileContext struct {
	Config
	predicates map[string]*tokenPredicate // equal token tests share a predicate, which is evaluated once per record
	gazetteers map[string]*phraseSet
	exprCount  int
}

// CompileSet validates and compiles specs. An error in one of them is a *SpecError.
func CompileSet(config Config, specs []Spec) (*Set, error) {
	c := &CompileContext{Config: config, predicates: map[string]*tokenPredicate{}, gazetteers: map[string]*phraseSet{}}
	set := &Set{config: config, fitSet: &Set{config: config}}
	if config.IsSentenceLevel {
		set.features |= SentencesFeature
	}
	if len(config.Entities) > 0 {
		set.features |= TokensFeature
	}
	seenNames := map[string]bool{}
	for i := range specs {
		lf, err := c.compileLF(&specs[i])
		if err == nil && seenNames[lf.Name] {
			err = newSpecError("name", "another LF has the same name; LF names must be unique")
		}
		if err != nil {
			specErr, ok := errors.AsType[*SpecError](err)
			if !ok {
				specErr = &SpecError{Err: err}
			}
			specErr.Index = i
			specErr.Name = specs[i].Name
			return nil, specErr
		}
		seenNames[lf.Name] = true
		set.fields = append(set.fields, lf.fields...)
		if lf.IsFitOnly {
			set.fitSet.addLF(lf)
		} else {
			set.addLF(lf)
		}
	}
	if config.DefaultClass != "" {
		set.lfs = append(set.lfs, LF{Name: DefaultLFName, Label: config.DefaultClass, labelIndex: slices.Index(config.Classes, config.DefaultClass)})
	}
	set.indexLFs(c)
	set.fitSet.indexLFs(c)
	set.allLFs = slices.Concat(set.lfs, set.fitSet.lfs)
	return set, nil
}

func compareLFNames(a, b LF) int { return cmp.Compare(a.Name, b.Name) }

// indexLFs sorts the LFs and builds the state that depends on their indexes.
func (s *Set) indexLFs(c *CompileContext) {
	slices.SortFunc(s.lfs, compareLFNames)
	s.defaultLFIndex = slices.IndexFunc(s.lfs, func(lf LF) bool { return lf.Name == DefaultLFName })
	s.predicateCount = len(c.predicates)
	s.exprCount = c.exprCount
	s.prefilter = newPrefilter(s.lfs)
}

// addLF appends lf, and adds its requirements to those of the set.
func (s *Set) addLF(lf LF) {
	s.lfs = append(s.lfs, lf)
	s.hasNegativeLFs = s.hasNegativeLFs || lf.IsNegative()
	if lf.matcher != nil {
		s.features |= lf.scope.features | lf.matcher.GetRequiredFeatures()
	}
	s.capabilities |= lf.capabilities
}

func (c *CompileContext) compileLF(spec *Spec) (LF, error) {
	switch spec.Name {
	case "":
		return LF{}, errors.New("name is missing; add one, such as `name: refund`")
	case DefaultLFName:
		return LF{}, newSpecError("name", "name %q is reserved for the LF that default_class adds; use another name", DefaultLFName)
	}
	kind, err := selectKind(spec)
	if err != nil {
		return LF{}, err
	}
	lf := LF{
		Name: spec.Name, Label: spec.Label, NotLabel: spec.NotLabel, IsFitOnly: spec.IsFitOnly(),
		Phrases: spec.SimilarTo, Prompt: spec.Prompt, parents: c.Parents, MaxRowCount: cmp.Or(spec.MaxRows, DefaultPromptRowCount), capabilities: kind.Capabilities,
	}
	switch {
	case kind.Capabilities.HasAny(SetsLabel) && spec.Labels != nil:
		err = newSpecError("labels", "a %s LF chooses its labels for each record; remove label", kind.Key)
	case spec.Labels != nil:
		lf.Label = strings.Join(spec.Labels, ", ")
		lf.labelIndexes, err = c.resolveLabelList(spec)
	case kind.Capabilities.HasAny(SetsLabel):
		lf.IsSpanLevel = kind.IsSpanLevel(&c.Config, spec)
	case lf.IsNegative():
		lf.labelIndex = c.FindLabelIndex(spec.NotLabel)
		lf.labelIndexes, err = c.resolveNotLabel(spec)
	default:
		lf.labelIndex, lf.IsSpanLevel, err = c.resolveLabel(spec.Label)
	}
	if err != nil {
		return LF{}, err
	}
	if err := c.setAuthority(&lf, spec); err != nil {
		return LF{}, err
	}
	if lf.scope, err = c.compileScope(spec); err != nil {
		return LF{}, err
	}
	lf.matcher, err = kind.Compile(c, spec)
	if err != nil {
		return LF{}, err
	}
	if reader, ok := lf.matcher.(FieldReader); ok {
		lf.fields = reader.ListFields()
	}
	if field, ok := lf.matcher.(*fieldMatcher); ok && lf.IsFitOnly {
		lf.matcher, lf.fitField = nil, field
	}
	return lf, nil
}

// resolveLabel returns the Vote.Class of a class or parent name, or the SpanVote.Label of an entity name or O.
func (c *CompileContext) resolveLabel(name string) (labelIndex int, isSpanLevel bool, err error) {
	if class := c.FindLabelIndex(name); class >= 0 {
		return class, false, nil
	}
	if spanLabel := c.findSpanLabel(name); spanLabel >= 0 {
		return spanLabel, true, nil
	}
	names := slices.Concat(c.listLabelNames(), c.Entities)
	if name == "" {
		return 0, false, errors.New("label is missing; add `label:` with one of " + spelling.FormatList(names))
	}
	return 0, false, newSpecError("label", "label %q is not among the classes or entities; %s", name, spelling.SuggestName(name, names))
}
