package text

import "strings"

// WithoutScheme makes file:/a and file:///a, or s3://b/a and s3a://b/a, the same.
func WithoutScheme(address string) string {
	scheme, rest, found := strings.Cut(address, ":/")
	if !found || len(scheme) < 2 || strings.Contains(scheme, "/") {
		return address
	}
	return "/" + strings.TrimLeft(rest, "/")
}
