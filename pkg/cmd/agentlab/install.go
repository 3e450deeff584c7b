package agentlab

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentlab/agentlab/pkg/cmd/agentlab/internal/target"
	"github.com/agentlab/agentlab/pkg/lab"
	"github.com/agentlab/agentlab/pkg/lab/addon"
	"github.com/agentlab/agentlab/pkg/lab/config"
)

func newInstall(io streams) *cobra.Command {
	return newAddonChange(io, "install", "Turn an add-on on", func(name string) lab.Wish { return lab.Wish{Install: name} })
}

func newUninstall(io streams) *cobra.Command {
	return newAddonChange(io, "uninstall", "Turn an add-on off, and keep your objects", func(name string) lab.Wish { return lab.Wish{Uninstall: name} })
}

func newAddonChange(io streams, verb, short string, wish func(name string) lab.Wish) *cobra.Command {
	names := addon.Names()
	cmd := &cobra.Command{Use: verb + " NAME", Short: short, Long: short + ". The lab remembers it.\n\nAdd-ons:", Args: cobra.ExactArgs(1), ValidArgs: names}
	for _, name := range names {
		cmd.Long += fmt.Sprintf("\n  %-14s %s", name, addon.All()[name].Summary)
		cmd.Example = fmt.Sprintf("  kubectl agentlab %s %s", verb, name)
	}
	flags := target.Add(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		found, err := flags.Open()
		if err != nil {
			return err
		}
		options, err := changeOptions(io, flags)
		if err != nil {
			return err
		}
		options.Wish = wish(args[0])
		announceChange(io, found.Folder, nil)
		outcome, err := lab.Reload(cmd.Context(), found.Folder, options, false)
		if err != nil {
			return err
		}
		if err := recordAddons(io, outcome.Lab); err != nil {
			return err
		}
		status, err := reportChange(cmd.Context(), io, outcome)
		if err != nil {
			return err
		}
		return printFields(io.Out, endpointFields(status))
	}
	return cmd
}

// recordAddons updates a file that lists the add-ons, which would otherwise undo
// the change at the next up.
func recordAddons(io streams, changed *lab.Lab) error {
	if changed.Source == "" {
		return nil
	}
	file, err := config.Load(changed.Source)
	if err != nil {
		warn(io, "the lab remembers the change, but its file was not updated: "+err.Error())
		return nil
	}
	if file.Config().Addons == nil {
		return nil
	}
	if err := file.Set("addons", append([]string{}, changed.Config.Addons...)); err != nil {
		return err
	}
	return file.Save()
}
