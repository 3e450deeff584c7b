package authconfig

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/parser"
)

// celToll is paid on a value's way to whatever uses it.
type celToll func(*celMeter, ref.Val) ref.Val

const tollFunction = "@toll"

// tollSetter puts a toll wherever the work can depend on more than the
// expression's own length: on each turn of a loop, and on operands.
type tollSetter struct {
	*celTree
	tolls map[int64]celToll
}

// setTolls returns the cost of evaluating e once, apart from its tolls.
func (t tollSetter) setTolls(e ast.Expr, loops int64) int64 {
	// A variable is looked for in each enclosing loop.
	cost, parts := 1+loops/4, celParts(e)
	toll := func(int) celToll { return wholeToll }
	switch e.Kind() {
	case ast.LiteralKind:
		switch value := e.AsLiteral().(type) {
		case types.String:
			return textCost(len(value))
		case types.Bytes:
			return textCost(len(value))
		}
	case ast.IdentKind:
		if name := e.AsIdent(); name == "identity" || name == "request" || name == ".identity" || name == ".request" {
			cost += 30 // The map is made for each use.
		}
		cost += textCost(len(e.AsIdent())) - 1
	case ast.SelectKind:
		return textCost(len(e.AsSelect().FieldName())) + t.setTolls(parts[0], loops)
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		cost += t.setTolls(loop.IterRange(), loops) + t.setTolls(loop.AccuInit(), loops) + t.setTolls(loop.Result(), loops+1)
		turn := t.setTolls(loop.LoopCondition(), loops+1) + t.setTolls(loop.LoopStep(), loops+1)
		t.setOnOperand(loop.IterRange(), rangeToll)
		t.set(loop.LoopCondition(), func(m *celMeter, value ref.Val) ref.Val {
			m.spend(turn)
			return value
		})
		return cost
	case ast.StructKind:
		cost += 30 // A message is made by reflection.
	case ast.CallKind:
		function := e.AsCall().FunctionName()
		toll = func(i int) celToll { return operandToll(function, parts, i) }
		if key, ok := constantLookup(function, parts); ok {
			parts, toll = []ast.Expr{key}, func(int) celToll { return wholeToll }
		}
		if len(parts) == 2 && strings.HasPrefix(function, "get") {
			cost += 500 // getHours and its kin read their time zone from disk.
		}
	}
	for i, part := range parts {
		cost += t.setTolls(part, loops)
		t.setOnOperand(part, toll(i))
	}
	return cost
}

func (t tollSetter) set(e ast.Expr, toll celToll) {
	t.wrap(e, tollFunction)
	t.tolls[e.ID()] = toll
}

// setOnOperand passes over what is small, or was paid for as it was made.
func (t tollSetter) setOnOperand(e ast.Expr, toll celToll) {
	switch t.GetType(e.ID()).Kind() {
	case types.BoolKind, types.IntKind, types.UintKind, types.DoubleKind, types.TimestampKind, types.DurationKind:
		return
	}
	writtenOut := isLiteral(e) || e.Kind() == ast.ListKind || e.Kind() == ast.MapKind
	if toll != nil && !writtenOut && e.AsIdent() != parser.HiddenAccumulatorName {
		t.set(e, toll)
	}
}

// operandToll is nil where a function's work is known not to grow with that
// operand. Any function that is not named here pays for the whole of each.
func operandToll(function string, operands []ast.Expr, i int) celToll {
	switch function {
	case operators.Conditional, operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.NotStrictlyFalse,
		overloads.TypeConvertDyn, "hasValue", "value", "or", "orValue":
		return nil
	case operators.Index, operators.OptIndex, operators.OptSelect, overloads.StartsWith, overloads.EndsWith, overloads.Matches:
		if i == 0 {
			return nil
		}
	case operators.Equals, operators.NotEquals:
		if isLiteral(operands[1-i]) {
			return nil
		}
	case operators.In:
		if i == 1 {
			return searchToll
		}
	case overloads.Size:
		return sizeToll
	case operators.Add:
		return addendToll
	}
	return wholeToll
}

// constantLookup returns the key of a look-up in a table that cel-go builds
// once, and searches by hash.
func constantLookup(function string, operands []ast.Expr) (key ast.Expr, ok bool) {
	switch function {
	case operators.Index, operators.OptIndex:
		return operands[1], isConstant(operands[0])
	case operators.In:
		table := operands[1]
		hashed := table.Kind() == ast.MapKind || !slices.ContainsFunc(celParts(table), func(item ast.Expr) bool {
			return !isLiteral(item) || item.AsLiteral().Type() != types.StringType && item.AsLiteral().Type() != types.IntType
		})
		return operands[0], hashed && isConstant(table)
	}
	return nil, false
}

func wholeToll(m *celMeter, value ref.Val) ref.Val {
	m.weigh(value)
	return value
}

func searchToll(m *celMeter, value ref.Val) ref.Val {
	if _, hashed := value.(traits.Mapper); hashed {
		return value
	}
	return wholeToll(m, value)
}

// sizeToll is for a string's characters, which are counted each time.
func sizeToll(m *celMeter, value ref.Val) ref.Val {
	if text, ok := value.(types.String); ok {
		m.spend(textCost(len(text)))
	}
	return value
}

// rangeToll is for a map's keys, which are copied before the first turn.
func rangeToll(m *celMeter, value ref.Val) ref.Val {
	if members, ok := value.(traits.Mapper); ok {
		m.spend(int64(members.Size().(types.Int)))
	}
	return value
}

// addendToll hands + a copy of a list. cel-go would chain lists, and make each
// read of the sum slower, or in optMap add to one in place, which can put it
// inside itself.
func addendToll(m *celMeter, value ref.Val) ref.Val {
	m.weigh(value)
	list, ok := value.(traits.Lister)
	if !ok {
		return value
	}
	items := make([]ref.Val, list.Size().(types.Int))
	for i := range items {
		items[i] = list.Get(types.Int(i))
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}
