// Package check holds the one result type of everything that proves something:
// expectations files, the tenant model and key rotation.
package check

import "time"

// Result is the outcome of one check.
type Result struct {
	// Subject is who or what was checked.
	Subject string `json:"subject"`
	// Rule names the built-in rule that the check belongs to.
	Rule string `json:"rule,omitempty"`
	// Source is the file and line that asked for the check.
	Source string `json:"source,omitempty"`
	// Claim is what this check and its neighbours show together, if all pass.
	Claim string `json:"claim"`
	// Finding is what this check found.
	Finding string `json:"finding"`
	Passed  bool   `json:"passed"`
	// Skipped marks a check that could not be made. It neither passed nor failed.
	Skipped bool     `json:"skipped,omitempty"`
	Details []string `json:"details,omitempty"`
	// Seconds is set for a check that was timed by itself.
	Seconds float64 `json:"seconds,omitempty"`
}

// Report is the outcome of a run.
type Report struct {
	Passed  int      `json:"passed"`
	Failed  int      `json:"failed"`
	Skipped int      `json:"skipped,omitempty"`
	Seconds float64  `json:"seconds"`
	Results []Result `json:"results"`
	// Notes say what was not checked, and why.
	Notes []string `json:"notes,omitempty"`
}

// NewReport counts results, of a run that began at start.
func NewReport(start time.Time, results []Result, notes ...string) Report {
	report := Report{Results: results, Notes: notes, Seconds: time.Since(start).Seconds()}
	for _, result := range results {
		switch {
		case result.Passed:
			report.Passed++
		case result.Skipped:
			report.Skipped++
		default:
			report.Failed++
		}
	}
	return report
}
