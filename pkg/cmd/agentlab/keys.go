package agentlab

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentlab/agentlab/pkg/cmd/agentlab/internal/target"
	"github.com/agentlab/agentlab/pkg/cmd/internal/cli"
	"github.com/agentlab/agentlab/pkg/cmd/internal/screen"
	"github.com/agentlab/agentlab/pkg/identity"
	"github.com/agentlab/agentlab/pkg/identity/rotation"
	"github.com/agentlab/agentlab/pkg/lab/config"
)

// dexFlags choose the lab's Dex, or one with Kubernetes storage.
type dexFlags struct {
	*target.Flags
	namespace, issuer, caFile, audience string
}

func addDexFlags(cmd *cobra.Command) *dexFlags {
	f := &dexFlags{Flags: target.Add(cmd, "as", "as-group")}
	cmd.Flags().StringVar(&f.namespace, "dex-namespace", "", "Act on the Dex that has its Kubernetes storage in this namespace")
	cmd.Flags().StringVar(&f.issuer, "issuer", "", "That Dex's URL (default: from its configuration in the namespace)")
	cmd.Flags().StringVar(&f.caFile, "issuer-ca", "", "A PEM file that verifies that Dex (default: the system's roots)")
	cmd.Flags().StringVar(&f.audience, "audience", config.KubernetesClient, "The client id that the API server accepts from that Dex")
	return f
}

func (f *dexFlags) proof(ctx context.Context, io streams) (*target.Target, rotation.Proof, error) {
	t, err := f.Resolve(ctx)
	if err != nil {
		return nil, rotation.Proof{}, err
	}
	t.Announce(io.ErrOut)
	var proof rotation.Proof
	switch {
	case f.namespace != "":
		proof, err = f.stored(ctx, t)
	case t.Lab == nil:
		err = fmt.Errorf("%s is not a lab; say where its Dex is with --dex-namespace", t.Name)
	case f.issuer != "" || f.caFile != "" || f.audience != config.KubernetesClient:
		err = errors.New("--issuer, --issuer-ca and --audience need --dex-namespace")
	default:
		proof, err = t.Lab.Rotation()
	}
	return t, proof, err
}

func (f *dexFlags) stored(ctx context.Context, t *target.Target) (proof rotation.Proof, err error) {
	dex, err := rotation.NewStoredDex(t.Admin, f.namespace)
	if err != nil {
		return proof, err
	}
	ring, err := dex.Keys(ctx)
	if err != nil {
		return proof, err
	}
	if f.issuer == "" {
		if f.issuer, err = dex.FindIssuer(ctx); err != nil {
			return proof, err
		}
	}
	var ca []byte
	if f.caFile != "" {
		if ca, err = os.ReadFile(f.caFile); err != nil {
			return proof, err
		}
	}
	issuer, err := identity.NewIssuer(f.issuer, ca)
	if err != nil {
		return proof, err
	}
	published, err := issuer.Keys(ctx)
	if err != nil {
		return proof, fmt.Errorf("reading Dex's keys: %w\nCheck --issuer and --issuer-ca", err)
	}
	if len(published.Key(ring.SigningKeyPub.KeyID)) == 0 {
		return proof, fmt.Errorf("%s does not publish the key that is stored in %s, so it is another Dex; check --issuer", f.issuer, f.namespace)
	}
	return rotation.Proof{Dex: dex, Verifier: identity.Verifier{Admin: t.Admin, Issuer: issuer, Audience: f.audience}}, nil
}

func newKeys(io streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "keys",
		Short:   "List Dex's signing keys",
		Example: `  kubectl agentlab keys`,
		Args:    cobra.NoArgs,
	}
	flags := addDexFlags(cmd)
	var output cli.Output
	output.AddFlag(cmd.Flags())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		_, proof, err := flags.proof(cmd.Context(), io)
		if err != nil {
			return err
		}
		listing, err := rotation.List(cmd.Context(), proof.Dex, proof.Verifier)
		if err != nil {
			return err
		}
		return output.Print(io.Out, listing, func() error {
			rows := [][]string{{"KEY", "STATE", "EXPIRES"}}
			for _, key := range listing.Keys {
				rows = append(rows, []string{key.ID, key.State, cmp.Or(moment(key.Expires), "-")})
			}
			return errors.Join(printTable(io.Out, append(rows, nil)), printFields(io.Out, [][]string{
				{"Next rotation", moment(listing.NextRotation)},
				{"API server's last fetch", cmp.Or(moment(listing.LastFetch), "unknown: "+listing.LastFetchUnknown)},
			}))
		})
	}
	return cmd
}

func newRotateKeys(io streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate-keys",
		Short: "Force Dex to rotate its key, and prove the outcome",
		Long: `Force Dex to rotate its signing key. Then prove against the API server that the new key is
published and accepted, the retired one is still accepted, and expired and forged tokens are not.`,
		Example: `  kubectl agentlab rotate-keys
  kubectl agentlab rotate-keys --context staging --dex-namespace dex`,
		Args: cobra.NoArgs,
	}
	flags := addDexFlags(cmd)
	wait := cmd.Flags().Bool("wait", true, "Wait until the API server accepts the new key")
	yes := cmd.Flags().BoolP("yes", "y", false, "Do not ask before rotating outside a lab")
	var output cli.Output
	output.AddFlag(cmd.Flags())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t, proof, err := flags.proof(cmd.Context(), io)
		if err != nil {
			return err
		}
		if t.Lab == nil && !*yes {
			if err := confirmRotation(cmd.Context(), io, t, proof.Verifier.Issuer.URL); err != nil {
				return err
			}
		}
		if flags.namespace != "" {
			fmt.Fprintln(io.ErrOut, "Dex looks at its keys every 30 s. Waiting for it.")
		}
		proof.Wait, proof.Verifier.OnWindow = *wait, target.Countdown(io.ErrOut)
		report, err := proof.Run(cmd.Context())
		if err != nil {
			return err
		}
		return printReport(io, output, report)
	}
	return cmd
}

func confirmRotation(ctx context.Context, io streams, t *target.Target, issuer string) error {
	risk := fmt.Sprintf("%s is not a lab: after a rotation of %s, people who sign in may be refused for 10 minutes", t.Name, issuer)
	if !screen.IsTerminal(io.In) {
		return errors.New(risk + ". Confirm with --yes")
	}
	fmt.Fprintf(io.ErrOut, "The %s.\nRotate? [y/N] ", risk)
	line, _ := bufio.NewReader(cli.Interruptible(ctx, io.In)).ReadString('\n') // no answer is no
	if said := strings.ToLower(strings.TrimSpace(line)); said != "y" && said != "yes" {
		return errors.New("nothing was rotated")
	}
	return nil
}
