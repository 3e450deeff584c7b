package authconfig

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
)

// celFields are the members of "identity" and "request". Each is also declared
// under its dotted name, which CEL prefers: that gives it a type to check, and
// spares building a map for each request.
func celFields() map[string]*cel.Type {
	return map[string]*cel.Type{
		"identity.subject": cel.StringType,
		"identity.source":  cel.StringType,
		"identity.claims":  cel.MapType(cel.StringType, cel.DynType),
		"request.method":   cel.StringType,
		"request.host":     cel.StringType,
		"request.path":     cel.StringType,
		"request.query":    cel.StringType,
		"request.tenantId": cel.StringType,
		"request.headers":  cel.MapType(cel.StringType, cel.StringType),
	}
}

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	object := cel.MapType(cel.StringType, cel.DynType)
	options := []cel.EnvOption{
		cel.Variable("identity", object), cel.Variable("request", object), cel.Variable("context", object),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), limitCopies,
	}
	for name, fieldType := range celFields() {
		options = append(options, cel.Variable(name, fieldType))
	}
	return cel.NewEnv(options...)
})

type celRule struct {
	program  cel.Program
	baseCost int64
	reads    []keyField
}

func (r celRule) inputs() []keyField { return r.reads }

func newCEL(module Module, compiling *celMeter) (authorizer, error) {
	var settings struct {
		Expression string `json:"expression"`
	}
	if err := decodeConfig(module, &settings); err != nil {
		return nil, err
	}
	if strings.TrimSpace(settings.Expression) == "" {
		return nil, errors.New("expression is required")
	}
	rule, err := compileCEL(settings.Expression, compiling)
	if err != nil {
		return nil, fmt.Errorf("expression: %w", err)
	}
	return rule, nil
}

func compileCEL(expression string, compiling *celMeter) (authorizer, error) {
	env, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	checked, err := checkCEL(env, expression, compiling)
	if err != nil {
		return nil, err
	}
	if result := checked.GetType(checked.Expr().ID()); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("its result is %s, not bool", result)
	}
	if err := checkCELFields(checked); err != nil {
		return nil, err
	}
	rule := celRule{reads: celInputs(checked)}
	rule.program, rule.baseCost, err = planCEL(env, checked, compiling)
	return rule, err
}

// checkCELFields finds a misspelt field now, and not at each request.
func checkCELFields(checked *ast.AST) error {
	fields := celFields()
	for _, node := range ast.MatchDescendants(ast.NavigateAST(checked), ast.KindMatcher(ast.SelectKind)) {
		object := node.AsSelect().Operand().AsIdent()
		name := object + "." + node.AsSelect().FieldName()
		if (object == "identity" || object == "request") && fields[name] == nil {
			return fmt.Errorf("there is no %s; the fields are %s", name, strings.Join(sortedKeys(fields), ", "))
		}
	}
	return nil
}

func (r celRule) authorize(_ context.Context, request *canonicalRequest, identity *Identity, _ *trace) error {
	if err := request.celCost.charge(r.baseCost); err != nil {
		return unavailable("the expression failed: %w", err)
	}
	result, _, err := r.program.Eval(&celVariables{request: request, identity: identity})
	switch {
	case err != nil:
		return unavailable("the expression failed: %.500v", err)
	case result == types.True:
		return nil
	case result == types.False:
		return errors.New("the expression is false")
	default:
		return unavailable("the expression's result is %s, not bool", result.Type().TypeName())
	}
}

// celVariables implements cel.Activation.
type celVariables struct {
	request  *canonicalRequest
	identity *Identity
}

func (*celVariables) Parent() cel.Activation { return nil }

func (v *celVariables) ResolveName(name string) (any, bool) {
	switch name {
	case celMeterName:
		return &v.request.celCost, true
	case "identity.subject":
		return v.identity.Subject, true
	case "identity.source":
		return v.identity.Source, true
	case "identity.claims":
		return v.identity.Claims, true
	case "request.method":
		return v.request.Method, true
	case "request.host":
		return v.request.Host, true
	case "request.path":
		return v.request.Path, true
	case "request.query":
		return v.request.query, true
	case "request.tenantId":
		return v.request.Tenant, true
	case "request.headers":
		return map[string]string(v.request.Headers), true
	case "context":
		return v.request.Context, true
	case "identity", "request":
		object := map[string]any{}
		for dotted := range celFields() {
			if field, ok := strings.CutPrefix(dotted, name+"."); ok {
				object[field], _ = v.ResolveName(dotted)
			}
		}
		return object, true
	default:
		return nil, false
	}
}
