package label

import (
	"errors"
	"slices"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/label/internal/regex"
	"github.com/weakstream/weakstream/tokenize"
)

// A Matcher finds the text ranges that one LF votes on. It must be deterministic and safe for concurrent use.
// It may also implement LiteralMatcher and FieldReader, which CompileSet detects once.
type Matcher interface {
	// GetRequiredFeatures returns the analyses that AppendMatches reads.
	GetRequiredFeatures() Features
	// AppendMatches appends the matches in doc to dst, ordered by start offset. doc is the record's text or a part of it.
	// With firstOnly set, the caller uses only the existence and the label of the first match, so the matcher may
	// return early and report any range. An error is a fault of this record only.
	AppendMatches(dst []Match, state *MatchState, doc *tokenize.Doc, firstOnly bool) ([]Match, error)
}

// A LiteralMatcher is a Matcher that the prefilter can skip for texts that do not contain its required literals.
type LiteralMatcher interface {
	// ListRequiredLiterals returns clauses in conjunctive normal form: every matching text contains at least one literal of
	// each clause. Literals are case-folded and in the form of regex.AppendSpacedText. isPadded is set if the matcher
	// reads the same text as the prefilter, which adds a space at each end. A nil result disables prefiltering.
	ListRequiredLiterals(isPadded bool) [][]string
}

// A FieldReader is a Matcher that reads record fields, which column-oriented input formats must then decode.
type FieldReader interface {
	// ListFields returns the paths of the fields.
	ListFields() []string
}

// A Match is a byte range of the record's text.
type Match struct {
	tokenize.Range
	// Label is numbered as Vote.Class or SpanVote.Label. Only a kind with SetsLabel sets it.
	Label int
}

// A MatchState is the record that is being labeled, with the caches that its LFs share. It is valid only during AppendMatches.
type MatchState struct {
	Input *Input

	recordNumber uint64          // identifies the record in caches that outlive it; never 0
	done         <-chan struct{} // closed when the caller's context is done
	tokenCache   tokenCache
	regexText    regex.Text
	exprEnvs     []*exprEnv
	fieldValues  map[string]jsonpath.Value // by path, for Go functions
}

// errCanceled ends a matcher early. ApplyLFs replaces it with the context's error.
var errCanceled = errors.New("the context has ended")

func (s *MatchState) isCanceled() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func sortMatches(matches []Match) {
	slices.SortStableFunc(matches, func(a, b Match) int { return a.Start - b.Start })
}
