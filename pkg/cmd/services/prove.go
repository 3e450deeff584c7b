package services

import (
	"context"
	"encoding/json"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/agentlab/agentlab/pkg/cmd/services/handoff"
	"github.com/agentlab/agentlab/pkg/platform/agents/agentsproof"
	"github.com/agentlab/agentlab/pkg/platform/mcp/mcpproof"
	"github.com/agentlab/agentlab/pkg/platform/portal/portalproof"
	"github.com/agentlab/agentlab/pkg/platform/proof"
)

// proofTimeout leaves room for a few turns of a real model.
const proofTimeout = 5 * time.Minute

func prove(ctx context.Context, job handoff.Proof, streams genericiooptions.IOStreams) (err error) {
	if job.Admin, err = (&serviceFlags{kubeconfig: job.Kubeconfig, context: job.Context}).cluster(); err != nil {
		return err
	}
	job.Admin.QPS = -1
	ctx, cancel := context.WithTimeout(ctx, proofTimeout)
	defer cancel()
	return json.NewEncoder(streams.Out).Encode(proof.Run(ctx, &job.Target,
		agentsproof.Stage(),
		mcpproof.Stage(),
		portalproof.Stage(),
	))
}
