// Command kubectl-agentlab is the plugin `kubectl agentlab`.
package main

import (
	"os"

	"github.com/agentlab/agentlab/pkg/cmd/agentlab"
)

func main() { os.Exit(agentlab.Main()) }
