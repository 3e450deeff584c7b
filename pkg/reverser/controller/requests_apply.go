package controller

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/agentlab/agentlab/pkg/reverser/api"
	"github.com/agentlab/agentlab/pkg/reverser/applier"
)

// awaitApply is commitrequest.Options.Apply.
func (c *controller) awaitApply(ctx context.Context, target string, now bool) (revision string, err error) {
	pushed, asked, earlier := time.Now(), false, ""
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(context.Context) (bool, error) {
		t := c.plan.Load().GitTargets[nameOf(target)]
		if t == nil || c.keeperOf(t) == nil {
			return true, nil
		}
		keeper := c.keeperOf(t)
		if !asked {
			if asked, earlier = true, keeper.State().Operation.Token; now {
				keeper.Want(api.ForCatchUp)
			}
		}
		switch state, delay := keeper.State(), keeper.Plan().CatchUpAfter; {
		case state.AppliedUpTo.After(pushed):
			revision = state.Applied
			return true, nil
		case state.ApplyErr != nil && state.Operation.Token != earlier && !applier.Applying(state.Operation):
			return false, state.ApplyErr
		case time.Since(pushed) > delay+15*time.Minute:
			return false, errors.New("no apply has ended")
		default:
			return !now && delay == 0, nil
		}
	})
	return revision, err
}
