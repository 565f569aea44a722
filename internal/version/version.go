// Package version names this release of latelab.
package version

// String returns the release's number, which every run records.
func String() string { return "0.3.0" }
