package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/agentlab/agentlab/pkg/check"
)

const (
	// parallel is how many requests are under way at once.
	parallel = 32
	// mostQuestions is about five minutes of work for a lab.
	mostQuestions = 1_000_000
	// mostDetails bounds the grants that one result lists.
	mostDetails = 5
)

// Identities returns a configuration whose only credential is the subject's.
type Identities func(ctx context.Context, subject string) (*rest.Config, error)

type ask struct {
	subject string
	Question
}

type scope struct{ subject, namespace string }

// scopeOf is where to read the rules that bear on q. Those of any namespace
// include the cluster-wide ones.
func scopeOf(subject string, q Question) scope {
	return scope{subject, cmp.Or(q.Namespace, metav1.NamespaceDefault)}
}

// Run checks expectations, and returns one result for each. A question that
// several share is asked once.
func Run(ctx context.Context, as Identities, expectations []Expectation) ([]check.Result, error) {
	subjects, scopes, total := map[string]bool{}, map[scope]bool{}, 0
	for _, e := range expectations {
		if total += 1 + len(e.AlsoIn); total > mostQuestions {
			return nil, fmt.Errorf("these checks need more than the limit of %d questions; a cannot with -A asks one for each namespace", mostQuestions)
		}
		subjects[e.Subject] = true
		for _, q := range e.questions() {
			if !e.Allowed && q.canNarrow() {
				scopes[scopeOf(e.Subject, q)] = true
			}
		}
	}
	askers, err := each(ctx, subjects, func(ctx context.Context, subject string) (asker, error) {
		config, err := as(ctx, subject)
		if err != nil {
			return asker{}, err
		}
		return newAsker(config)
	})
	if err != nil {
		return nil, err
	}
	rules, err := each(ctx, scopes, func(ctx context.Context, s scope) (ruleList, error) {
		return askers[s.subject].rules(ctx, s.namespace)
	})
	if err != nil {
		return nil, fmt.Errorf("reading a subject's rules: %w", err)
	}

	questions, asks, expected := make([][]Question, len(expectations)), map[ask]bool{}, map[ask]bool{}
	for i, e := range expectations {
		if e.Allowed {
			expected[ask{e.Subject, e.Question}] = true
		}
		if questions[i], err = e.widened(rules); err != nil {
			return nil, err
		}
		for _, q := range questions[i] {
			asks[ask{e.Subject, q}] = true
		}
	}
	answers, err := each(ctx, asks, func(ctx context.Context, a ask) (answer, error) {
		answer, err := askers[a.subject].ask(ctx, a.Question)
		if err != nil {
			err = fmt.Errorf("asking whether %s can %s: %w", a.subject, a.Question, err)
		}
		return answer, err
	})
	if err != nil {
		return nil, err
	}
	results := make([]check.Result, len(expectations))
	for i, e := range expectations {
		results[i] = e.judge(questions[i], answers, expected)
	}
	return results, nil
}

func (e Expectation) widened(rules map[scope]ruleList) ([]Question, error) {
	questions := e.questions()
	for _, q := range questions {
		if e.Allowed || !q.canNarrow() {
			continue
		}
		known := rules[scopeOf(e.Subject, q)]
		if known.Incomplete && q.isWildcard() {
			return nil, fmt.Errorf("this cluster cannot list all that %s may do, so a cannot with * is not provable; name the verbs and resources", e.Subject)
		}
		questions = append(questions, narrower(q, known.ResourceRules)...)
	}
	if e.Ignore != nil {
		questions = slices.DeleteFunc(questions, e.Ignore)
	}
	return questions, nil
}

// judge counts a grant on a single object against a cannot, unless another check
// expects just that grant.
func (e Expectation) judge(questions []Question, answers map[ask]answer, expected map[ask]bool) check.Result {
	result := check.Result{Subject: e.Subject, Rule: e.Rule, Source: e.Source, Claim: e.Claim, Passed: true}
	detail := func(text string) {
		if text != "" && len(result.Details) < mostDetails && !slices.Contains(result.Details, text) {
			result.Details = append(result.Details, text)
		}
	}
	if e.Allowed {
		result.Finding = "can " + e.Question.String()
		if a := answers[ask{e.Subject, e.Question}]; !a.allowed {
			result.Passed, result.Finding = false, "must be able to "+e.Question.String()+", but cannot"
			detail(a.reason)
		}
		return result
	}
	result.Finding = "cannot " + e.Question.String()
	for _, q := range questions {
		a := answers[ask{e.Subject, q}]
		switch {
		case !a.allowed:
		case q.Name != e.Question.Name && (expected[ask{e.Subject, q}] || expected[ask{e.Subject, q.clusterWide()}]):
			if result.Passed {
				detail("except to " + q.String() + ", as another line expects")
			}
		case result.Passed:
			result.Passed, result.Finding, result.Details = false, "must not "+q.String()+", but can", nil
			fallthrough
		default:
			detail(a.reason)
		}
	}
	return result
}

// each calls do for every key, a bounded number at once, and stops at an error.
func each[K comparable, V any](ctx context.Context, keys map[K]bool, do func(context.Context, K) (V, error)) (map[K]V, error) {
	values := make(map[K]V, len(keys))
	var mu sync.Mutex
	group, running := errgroup.WithContext(ctx)
	work := make(chan K)
	for range min(parallel, len(keys)) {
		group.Go(func() error {
			for key := range work {
				value, err := do(running, key)
				if err != nil {
					return err
				}
				mu.Lock()
				values[key] = value
				mu.Unlock()
			}
			return nil
		})
	}
	for key := range keys {
		select {
		case work <- key:
		case <-running.Done():
		}
	}
	close(work)
	return values, cmp.Or(group.Wait(), ctx.Err())
}
