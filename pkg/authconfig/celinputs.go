package authconfig

import (
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// celInputs returns a key field for each variable that an expression reads.
// Where it reads a map only at a fixed name, the field is that member, so that
// a request id among the headers does not make each request a new one.
func celInputs(checked *ast.AST) (fields []keyField) {
	type input struct{ variable, member string }
	seen := map[input]bool{}
	for _, node := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.IdentKind)) {
		read := input{variable: strings.TrimPrefix(node.AsIdent(), "."), member: fixedMember(node)}
		if seen[read] {
			continue
		}
		seen[read] = true
		fields = append(fields, func(request *canonicalRequest, identity *Identity) string {
			value, _ := (&celVariables{request: request, identity: identity}).ResolveName(read.variable)
			switch members := value.(type) {
			case map[string]string:
				return memberText(members, read.member)
			case map[string]any:
				return memberText(members, read.member)
			default:
				return keyText(value)
			}
		})
	}
	return fields
}

// fixedMember returns the NAME in m.NAME, m.?NAME, m["NAME"], m[?"NAME"] and
// "NAME" in m. For any other use of m, it returns "".
func fixedMember(m ast.NavigableExpr) string {
	parent, ok := m.Parent()
	if !ok {
		return ""
	}
	if parent.Kind() == ast.SelectKind {
		return parent.AsSelect().FieldName()
	}
	var name types.String
	switch call := parent.AsCall(); call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		name, _ = call.Args()[1].AsLiteral().(types.String)
	case operators.In:
		name, _ = call.Args()[0].AsLiteral().(types.String)
	}
	return string(name)
}

// memberText stands for one member, or for them all if name is empty.
func memberText[V any](members map[string]V, name string) string {
	if name == "" {
		return keyText(members)
	}
	if member, ok := members[name]; ok {
		return keyText(member)
	}
	return ""
}
