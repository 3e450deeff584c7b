package agentlab

import "github.com/spf13/cobra"

// addonCommands returns the commands that add-ons bring.
func addonCommands(streams) []*cobra.Command {
	return nil
}
