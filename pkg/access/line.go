package access

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"
	"github.com/spf13/pflag"
)

const longestLine = 4096

// line is the arguments of `kubectl auth can-i`, with comma lists.
type line struct {
	verbs, targets []string
	namespace      string
	everywhere     bool
	subresource    string
	// saidSubresource is also true of an empty --subresource=.
	saidSubresource bool
}

var (
	spacedComma = regexp.MustCompile(`\s*,\s*`)
	errShape    = errors.New(`write VERB RESOURCE [-n NAMESPACE], such as "get,list pods -n demo"; in [ ], a line with a comma needs quotes`)
)

func parseLine(text string) (l line, err error) {
	if len(text) > longestLine {
		return l, fmt.Errorf("longer than the limit of %d bytes", longestLine)
	}
	words, err := shlex.Split(spacedComma.ReplaceAllString(text, ","))
	if err != nil {
		return l, errors.New("a quote is not closed")
	}
	var namespaces, subresources []string
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringArrayVarP(&namespaces, "namespace", "n", nil, "")
	flags.StringArrayVar(&subresources, "subresource", nil, "")
	flags.BoolVarP(&l.everywhere, "all-namespaces", "A", false, "")
	if err := flags.Parse(words); err != nil {
		return l, fmt.Errorf("%w; a line takes -n, -A and --subresource", err)
	}
	switch {
	case flags.NArg() != 2:
		return l, errShape
	case len(namespaces) > 1 || len(subresources) > 1 || len(namespaces) == 1 && l.everywhere:
		return l, errors.New("a line takes one -n or -A, and one --subresource")
	case slices.Contains(namespaces, ""):
		return l, errors.New("-n needs a namespace")
	}
	l.verbs, l.targets = strings.Split(flags.Arg(0), ","), strings.Split(flags.Arg(1), ",")
	l.namespace, l.subresource, l.saidSubresource = cmp.Or(namespaces...), cmp.Or(subresources...), len(subresources) > 0
	return l, nil
}
