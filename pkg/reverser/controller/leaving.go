package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/agentlab/agentlab/pkg/reverser/api"
	"github.com/agentlab/agentlab/pkg/reverser/controller/plan"
	"github.com/agentlab/agentlab/pkg/reverser/live"
)

// leaving holds the GitBranches and GitTargets that were deleted while they ran.
// Each stays in the plan until its pending writes are pushed, so it keeps its
// claim, and a grant that is revoked meanwhile still stops it. A finalizer would
// do the same, but would block deletion whenever the controller is away.
type leaving struct {
	objects  map[types.UID]*departure
	flushing sync.WaitGroup
}

type departure struct{ flushed atomic.Bool }

func (c *controller) keepLeaving(in *plan.Input) {
	before := c.planner.leaving.objects
	c.planner.leaving.objects = map[types.UID]*departure{}
	stays := func(o api.Object, flush func(ctx context.Context, key string) error) bool {
		if _, exists := c.planner.ranks.seen[o.GetUID()]; exists {
			return false
		}
		d := before[o.GetUID()]
		if d == nil {
			d = c.depart(o, flush)
		}
		c.planner.leaving.objects[o.GetUID()] = d
		return !d.flushed.Load()
	}
	for _, b := range in.Previous.GitBranches {
		if b.Writer && stays(b.Object, c.engine.FlushBranch) {
			in.GitBranches = keep(in.GitBranches, b.Object)
		}
	}
	flushTarget := func(ctx context.Context, key string) error { _, err := c.engine.Flush(ctx, key); return err }
	for _, t := range in.Previous.GitTargets {
		if t.Runs && stays(t.Object, flushTarget) {
			in.GitTargets = keep(in.GitTargets, t.Object)
			// Its rules are usually deleted with it, which would drop their pending writes.
			for _, rule := range t.Rules {
				if _, exists := c.planner.ranks.seen[rule.Object.GetUID()]; exists {
					continue
				}
				switch o := rule.Object.(type) {
				case *api.WatchRule:
					in.WatchRules = keep(in.WatchRules, o)
				case *api.ClusterWatchRule:
					in.ClusterWatchRules = keep(in.ClusterWatchRules, o)
				}
			}
		}
	}
}

func (c *controller) depart(o api.Object, flush func(ctx context.Context, key string) error) *departure {
	d := &departure{}
	c.planner.leaving.flushing.Go(func() {
		ctx, cancel := context.WithTimeout(c.planner.life, flushTimeout)
		defer cancel()
		if err := flush(ctx, plan.Name(o).String()); err != nil && !errors.Is(err, live.ErrNoTarget) {
			c.log.Warn("deleted before its last changes could be pushed", "object", plan.Name(o).String(), "error", err)
		}
		d.flushed.Store(true)
		c.replan()
	})
	return d
}

// keep puts a deleted object first, in the place of any new one with its name.
func keep[T api.Object](objects []T, deleted T) []T {
	return slices.Insert(slices.DeleteFunc(objects, func(o T) bool { return plan.Name(o) == plan.Name(deleted) }), 0, deleted)
}
