package agentlab

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentlab/agentlab/pkg/access"
	"github.com/agentlab/agentlab/pkg/check"
	"github.com/agentlab/agentlab/pkg/cmd/agentlab/internal/target"
	"github.com/agentlab/agentlab/pkg/cmd/internal/cli"
	"github.com/agentlab/agentlab/pkg/lab/config"
	"github.com/agentlab/agentlab/pkg/tenancy"
)

func newTest(io streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Check what each person can and cannot do",
		Long: `Sign in as each person in an expectations file, and ask the API server with their own token.
Without a file, check the lab's people against what their groups promise.

  expect:
    - user: dev
      can: ["get,create deployments.apps -n demo", "get /version"]
      cannot: ["list secrets -A", "create pods --subresource exec -n kube-system"]

Exit 0: all checks hold. Exit 1: one failed. Exit 2: the file is wrong, or there was no answer.`,
		Example: `  kubectl agentlab test -f access.yaml`,
		Args:    cobra.NoArgs,
	}
	flags := target.Add(cmd)
	paths := cmd.Flags().StringArrayP("filename", "f", nil, "An expectations file, or - for standard input (repeatable)")
	var output cli.Output
	output.AddFlag(cmd.Flags())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var files []*access.File
		for _, path := range *paths {
			file, err := readExpectations(cli.Interruptible(cmd.Context(), io.In), path)
			if err != nil {
				return err
			}
			files = append(files, file)
		}
		return runChecks(cmd.Context(), io, flags, output, func(catalog *access.Catalog, c config.Config) (all []access.Expectation, notes []string, err error) {
			if len(files) == 0 {
				all, err = tenancy.Basics(catalog, peopleOf(c))
			}
			for _, file := range files {
				more, fault := file.Expectations(catalog, func(name string) (string, error) {
					user, err := c.User(name)
					return user.Username, err
				})
				all, err = append(all, more...), errors.Join(err, fault)
			}
			return all, nil, err
		})
	}
	return cmd
}

func readExpectations(stdin io.Reader, path string) (*access.File, error) {
	if path == "-" {
		return access.ReadFile("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return access.ReadFile(path, file)
}

func newTenantsTest(io streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tenants-test",
		Short: "Prove that tenants are isolated from each other",
		Long: `Prove the tenant model as each of the lab's people, by access reviews and by real requests.
It judges the cluster as it is. Its writes are dry runs, so it stores and repairs nothing.`,
		Example: `  kubectl agentlab up --tenants
  kubectl agentlab tenants-test`,
		Args: cobra.NoArgs,
	}
	flags := target.Add(cmd)
	var output cli.Output
	output.AddFlag(cmd.Flags())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return runChecks(cmd.Context(), io, flags, output, func(catalog *access.Catalog, c config.Config) ([]access.Expectation, []string, error) {
			if !c.Platform.HasTenants() {
				return nil, nil, errors.New("the lab has no organizations; add them with 'kubectl agentlab up --tenants'")
			}
			return tenancy.Proof(catalog, c.Model(), peopleOf(c))
		})
	}
	return cmd
}

func peopleOf(c config.Config) (people []tenancy.Person) {
	for _, user := range c.Users {
		people = append(people, tenancy.Person{Name: user.Username, Groups: user.Groups})
	}
	return people
}

type plan func(*access.Catalog, config.Config) (expectations []access.Expectation, notes []string, err error)

func runChecks(ctx context.Context, io streams, flags *target.Flags, output cli.Output, plan plan) error {
	start := time.Now()
	t, err := flags.Resolve(ctx)
	if err != nil {
		return err
	}
	people, err := t.People(ctx)
	if err != nil {
		return err
	}
	t.Announce(io.ErrOut)
	catalog, err := access.LoadCatalog(ctx, t.Admin)
	if err != nil {
		return err
	}
	expectations, notes, err := plan(catalog, people.Config)
	if err != nil {
		return err
	}
	results, err := access.Run(ctx, t.Identities(people, io.ErrOut), expectations)
	if err != nil {
		return err
	}
	return printReport(io, output, check.NewReport(start, results, notes...))
}
