package label

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/vm/runtime"
)

// Work is counted instead of timed, so that a record has the same outcome on every machine. A unit is the work of
// searching one byte, about 0.1 ns.
const (
	maxExprWork  = 1 << 34 // per LF and record
	scanByteCost = 32
	elementCost  = 128
	nodeCost     = 256 // one node of a predicate, for one element
)

var (
	errMissingValue = errors.New("a value is missing")
	errWorkLimit    = errors.New("the expression exceeds the work limit of one record, because it scans the text or a list " +
		"for each token, sentence or element; use a token test or a keyword LF, or split the text into shorter records")
)

// An operandRule describes how an operation uses an operand, which must not be missing.
type operandRule struct {
	// isNumeric makes a placeholder such as NA count as missing. It is otherwise an ordinary string.
	isNumeric bool
	// byteCost is the work per byte of a string, and elementCost per element of a list.
	byteCost, elementCost int
	// isRecursive applies the costs to the members of lists and maps too.
	isRecursive bool
}

var (
	presentRule   = operandRule{}
	numberRule    = operandRule{isNumeric: true}
	lengthRule    = operandRule{byteCost: scanByteCost}
	searchRule    = operandRule{byteCost: 1, elementCost: elementCost}
	scanRule      = operandRule{byteCost: scanByteCost, elementCost: elementCost, isRecursive: true}
	aggregateRule = operandRule{isNumeric: true, elementCost: elementCost, isRecursive: true}
)

func (r *operandRule) hasCost() bool { return r.byteCost > 0 || r.elementCost > 0 }

// missingNumberPlaceholders are the strings that pandas, R, spreadsheets and databases write for a missing number.
var missingNumberPlaceholders = []string{"", "na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", `\n`}

func (r *operandRule) isMissing(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case float64:
		return math.IsNaN(value)
	case string:
		return r.isNumeric && slices.ContainsFunc(missingNumberPlaceholders, func(placeholder string) bool {
			return strings.EqualFold(strings.TrimSpace(value), placeholder)
		})
	case []any:
		return r.isNumeric && r.isRecursive && slices.ContainsFunc(value, r.isMissing)
	}
	return false
}

func (r *operandRule) computeCost(value any) (cost int64) {
	switch value := value.(type) {
	case string:
		return int64(len(value) * r.byteCost)
	case []int:
		return int64(len(value) * r.elementCost)
	case []string:
		return computeListCost(r, value)
	case []any:
		return computeListCost(r, value)
	case map[string]any:
		if r.isRecursive {
			for key, member := range value {
				cost += int64(r.elementCost+len(key)*r.byteCost) + r.computeCost(member)
			}
		}
	}
	return cost
}

func computeListCost[T any](rule *operandRule, list []T) int64 {
	cost := int64(len(list) * rule.elementCost)
	if rule.isRecursive {
		for _, element := range list {
			cost += rule.computeCost(element)
		}
	}
	return cost
}

// A cacheSlot has the value of a term. The value of a reserved slot is not stored if the term used a missing value.
type cacheSlot struct {
	value                any
	isReserved, isStored bool
}

// The names of the functions that exprRewriter inserts.
const (
	guardIntrinsic     = "$guard"
	getMemberIntrinsic = "$getMember"
	reserveIntrinsic   = "$reserve"
	storeIntrinsic     = "$store"
	loadIntrinsic      = "$load"
)

var exprIntrinsics = conf.FunctionsTable{
	guardIntrinsic: {Name: guardIntrinsic, Func: func(args ...any) (any, error) {
		return args[1], args[0].(*exprEnv).guardOperand(args[1], args[2].(*operandRule))
	}},
	getMemberIntrinsic: {Name: getMemberIntrinsic, Func: func(args ...any) (any, error) { return getMember(args[0], args[1]), nil }},
	reserveIntrinsic: {Name: reserveIntrinsic, Func: func(args ...any) (any, error) {
		slot := getCacheSlot(args)
		wasUnreserved := !slot.isReserved
		slot.isReserved = true
		return wasUnreserved, nil
	}},
	storeIntrinsic: {Name: storeIntrinsic, Func: func(args ...any) (any, error) {
		slot := getCacheSlot(args)
		slot.value, slot.isStored = args[2], true
		return slot.value, nil
	}},
	loadIntrinsic: {Name: loadIntrinsic, Func: func(args ...any) (any, error) {
		slot := getCacheSlot(args)
		if !slot.isStored {
			return nil, errMissingValue
		}
		return slot.value, nil
	}},
}

func getCacheSlot(args []any) *cacheSlot { return &args[0].(*exprEnv).cache[args[1].(int)] }

// guardOperand returns an error if value is missing, or if the evaluation must not continue with the work on it.
func (env *exprEnv) guardOperand(value any, rule *operandRule) error {
	if rule.hasCost() {
		env.work += rule.computeCost(value)
		if env.work > maxExprWork {
			return errWorkLimit
		}
		if env.state.isCanceled() {
			return errCanceled
		}
	}
	if rule.isMissing(value) {
		return errMissingValue
	}
	return nil
}

// getMember returns nil if container has no member key, regardless of its type.
func getMember(container, key any) any {
	name, isName := key.(string)
	switch container := container.(type) {
	case map[string]any:
		if !isName {
			return nil
		}
		return container[name]
	case nil, bool, int, float64:
		return nil
	case string, []any, []string, []int:
		if isName {
			return nil
		}
		if index, length := runtime.ToInt(key), runtime.Len(container); index < -length || index >= length {
			return nil
		}
	}
	return runtime.Fetch(container, key)
}
