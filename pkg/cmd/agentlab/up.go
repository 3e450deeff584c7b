package agentlab

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentlab/agentlab/pkg/cmd/agentlab/internal/target"
	"github.com/agentlab/agentlab/pkg/cmd/internal/cli"
	"github.com/agentlab/agentlab/pkg/lab"
	"github.com/agentlab/agentlab/pkg/lab/manifest"
)

func newUp(io streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a lab, and add its contexts to your kubeconfig",
		Long: `Start a lab: etcd, kube-apiserver and Dex in one background process. It returns when
everybody can sign in and RBAC is in force. The lab has no nodes: pods are stored, not run.

A lab remembers its configuration, so a second, plain up changes nothing.`,
		Example: `  kubectl agentlab up --tenants
  kubectl agentlab up --lab review --apply ./rbac`,
		Args: cobra.NoArgs,
	}
	flags := addConfigFlags(cmd, target.AddForChange(cmd))
	tenants := cmd.Flags().Bool("tenants", false, "Add two organizations and their people")
	paths := cmd.Flags().StringArray("apply", nil, "Also apply this file, folder or kustomization, or - for standard input (repeatable)")
	var output cli.Output
	output.AddFlag(cmd.Flags())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, file, err := flags.load(false)
		if err != nil {
			return err
		}
		options, err := changeOptions(io, flags.Flags)
		if err != nil {
			return err
		}
		options.File, options.Tenants = file, *tenants
		if options.Objects, err = manifest.Read(*paths, cli.Interruptible(cmd.Context(), io.In)); err != nil {
			return err
		}
		announceChange(io, dir, file)
		outcome, err := lab.Up(cmd.Context(), dir, options)
		if outcome != nil && err != nil {
			return fmt.Errorf("%w\nThe lab is running. Mend this and run up again", err)
		}
		if err != nil {
			return err
		}
		if outcome.Merged.Current != dir.Name() {
			warn(io, fmt.Sprintf("the current context stays %q; the administrator's is --context %s", outcome.Merged.Current, dir.Name()))
		}
		status, err := reportChange(cmd.Context(), io, outcome)
		if err != nil {
			return err
		}
		return output.Print(io.Out, status, func() error {
			fmt.Fprintf(io.Out, "\nLab %q is up at %s. Its contexts are in %s:\n\n", status.Name, status.APIServer, outcome.Merged.Path)
			return printPeople(io.Out, status)
		})
	}
	return cmd
}
