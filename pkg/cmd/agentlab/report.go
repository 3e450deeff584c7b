package agentlab

import (
	"github.com/agentlab/agentlab/pkg/check"
	"github.com/agentlab/agentlab/pkg/cmd/agentlab/internal/report"
	"github.com/agentlab/agentlab/pkg/cmd/internal/cli"
)

// printReport returns cli.ErrFound if a check failed.
func printReport(io streams, output cli.Output, checks check.Report) error {
	return report.Checks(io.Out, report.Format(output), checks)
}
