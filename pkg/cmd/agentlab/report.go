package agentlab

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentlab/agentlab/pkg/check"
	"github.com/agentlab/agentlab/pkg/cmd/internal/cli"
	"github.com/agentlab/agentlab/pkg/cmd/internal/screen"
)

// printReport returns cli.ErrFound if a check failed.
func printReport(io streams, output cli.Output, report check.Report) error {
	err := output.Print(io.Out, report, func() error { return printChecks(io.Out, report) })
	if err == nil && report.Failed > 0 {
		return cli.ErrFound
	}
	return err
}

// printChecks gives a claim that holds one line, and one that does not a line
// for each different failure.
func printChecks(out io.Writer, report check.Report) error {
	w, style, width := bufio.NewWriter(out), screen.StyleFor(out), 0
	for _, result := range report.Results {
		width = max(width, utf8.RuneCountInString(result.Subject))
	}
	line := func(result check.Result, text string) {
		aside := cmp.Or(result.Rule, result.Source)
		if result.Passed {
			aside = ""
		}
		if result.Seconds > 0 {
			aside = screen.Elapsed(seconds(result.Seconds))
		}
		if aside != "" {
			aside = "  " + style.Faint("("+screen.Plain(aside)+")")
		}
		mark := style.Mark(result.Passed)
		if result.Skipped {
			mark = style.Warn("-")
			if result.Claim != "" && result.Claim != text {
				text = result.Claim + "; " + text
			}
		}
		fmt.Fprintf(w, "%s %-*s  %s%s\n", mark, width, result.Subject, screen.Plain(text), aside)
		for _, detail := range result.Details {
			fmt.Fprintf(w, "%s%s\n", strings.Repeat(" ", width+4), style.Faint(screen.Plain(detail)))
		}
	}
	for rest := report.Results; len(rest) > 0; {
		first := rest[0]
		size := slices.IndexFunc(rest, func(r check.Result) bool {
			return r.Subject != first.Subject || r.Claim != first.Claim || r.Source != first.Source || r.Skipped != first.Skipped
		})
		if size < 0 {
			size = len(rest)
		}
		failures, details := digest(rest[:size])
		for _, failure := range failures {
			line(failure, failure.Finding)
		}
		if len(failures) == 0 {
			first.Details = details
			line(first, first.Claim)
		}
		rest = rest[size:]
	}
	for _, note := range report.Notes {
		fmt.Fprintln(w, style.Warn("!"), screen.Plain(note))
	}
	fmt.Fprintf(w, "\n%d passed, %d failed", report.Passed, report.Failed)
	if report.Skipped > 0 {
		fmt.Fprintf(w, ", %d skipped", report.Skipped)
	}
	fmt.Fprintf(w, " in %s\n", screen.Elapsed(seconds(report.Seconds)))
	return w.Flush()
}

// digest returns the failures among the results of one claim, and the details of
// the rest. One stray binding fails dozens of checks, so only a few are kept.
func digest(results []check.Result) (failures []check.Result, details []string) {
	const mostFailures = 6
	hidden := 0
	for _, result := range results {
		switch {
		case result.Passed:
			details = append(details, result.Details...)
		case slices.ContainsFunc(failures, func(shown check.Result) bool { return shown.Finding == result.Finding }):
		case len(failures) == mostFailures:
			hidden++
		default:
			failures = append(failures, result)
		}
	}
	if hidden > 0 {
		last := &failures[mostFailures-1]
		last.Details = append(slices.Clone(last.Details), fmt.Sprintf("and %d more of this kind; -o json lists them", hidden))
	}
	return failures, details
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
