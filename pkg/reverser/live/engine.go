package live

import (
	"context"
	"errors"

	"github.com/agentlab/agentlab/pkg/reverser/gitstore"
)

var errUnbuilt = errors.New("the running mirror is not built yet")

// Engine runs the mirrors. Any goroutine may call its methods, also before Run.
// Only Run, Flush, FlushBranch and Save wait for anything.
type Engine struct{}

// New starts nothing.
func New(Options) (*Engine, error) { return &Engine{}, nil }

// Run works until ctx ends. Then it pushes what is pending, and returns.
func (e *Engine) Run(ctx context.Context) error { <-ctx.Done(); return nil }

// SetCluster adds a cluster, or updates it.
func (e *Engine) SetCluster(Cluster) error { return errUnbuilt }

// RemoveCluster stops the flow from a cluster at once, and drops what is pending.
func (e *Engine) RemoveCluster(string) {}

// SetBranch adds a branch, or updates it.
func (e *Engine) SetBranch(Branch) error { return errUnbuilt }

// RemoveBranch stops the flow to a branch at once, and drops what is pending.
func (e *Engine) RemoveBranch(string) {}

// SetTarget adds a target, or updates it; an equal one changes nothing. What it
// no longer selects stops flowing at once, pending writes included. If it fails
// Validate, the target is removed and that *Problem returned.
func (e *Engine) SetTarget(Target) error { return errUnbuilt }

// RemoveTarget stops a target at once, and drops what is pending.
func (e *Engine) RemoveTarget(string) {}

// Validate returns a *Problem for a target that cannot run.
func (t Target) Validate() error { return errUnbuilt }

// ClusterState returns false for a key that is not set.
func (e *Engine) ClusterState(string) (ClusterState, bool) { return ClusterState{}, false }

// BranchState returns false for a key that is not set.
func (e *Engine) BranchState(string) (BranchState, bool) { return BranchState{}, false }

// TargetState returns false for a key that is not set.
func (e *Engine) TargetState(string) (TargetState, bool) { return TargetState{}, false }

// Resolve says which types a collection stands for in a cluster, whether or not
// they could be encrypted. ClusterChanged follows each change of the answer.
func (e *Engine) Resolve(string, Collection) CollectionState { return CollectionState{} }

// Subscribe has listen called with each event, in order, until cancel is called.
// It may call the engine, but must not wait for anything.
func (e *Engine) Subscribe(func(Event)) (cancel func()) { return func() {} }

// Look hints that a branch, given by its key, has moved. However many hints
// come, there is one fetch in each cooldown, and one after the last hint.
func (e *Engine) Look(string) {}

// Flush closes the target's window, waits until all that it has seen is on the
// remote, and returns the branch's tip, freshly read.
func (e *Engine) Flush(context.Context, string) (commit string, err error) { return "", errUnbuilt }

// FlushBranch flushes each target of a branch.
func (e *Engine) FlushBranch(context.Context, string) error { return errUnbuilt }

// Save waits until the request has an outcome, and its commit is on the remote.
func (e *Engine) Save(context.Context, Save) (Saved, error) { return Saved{}, errUnbuilt }

// Probe checks that the credentials, nil for none, can read the repository, or
// with push that they can open a push session. It changes nothing.
func Probe(_ context.Context, _ string, _ *gitstore.Credentials, _ bool) error { return errUnbuilt }
