package text

import "regexp"

// secretName matches what a setting that holds a secret is called, such as db_password, X-Api-Key or sig.
const secretName = `(?:[\w.-]*(?:password|passwd|passphrase|secret|token|credentials?|signature|authorization|cookie|(?:api|access|account|private|secret|subscription)[_.-]?key(?:[_.-]?id)?)|(?:[\w.-]*[_.-])?(?:pwd|pass|auth|sig|jwt))`

// secretValue matches one word of a shell, in quotes or not.
const secretValue = `(?:"[^"]*"|'[^']*'|[^\s"'=])(?:[^\s"'])*`

// secrets each match a secret after a first group that stays, and before a second one, if they have it.
var secrets = []*regexp.Regexp{
	// A password may hold any character, so it is taken to run up to the last @.
	regexp.MustCompile(`(?i)^([a-z][a-z0-9+.-]*://[^\s/:]*:).*(@)`),
	regexp.MustCompile(`(?i)(\b[a-z][a-z0-9+.-]*://[^\s/:]*:)\S*(@)`),
	regexp.MustCompile(`(?i)(\b(?:https?|s3a?|kafka)://)[^\s/:]+(@)`), // a token in place of a name
	regexp.MustCompile(`(?i)([?&;](?:key|code|` + secretName + `)=)[^\s&#"']+`),
	regexp.MustCompile(`(?i)(\bauthorization"?:\s*"?(?:\w+ +)?|\bbearer +)[^\s"']+`),
	regexp.MustCompile(`(?i)(["']` + secretName + `["']\s*:\s*["']|["']` + secretName + `: *)[^"']+`), // JSON, or a header in quotes
	regexp.MustCompile(`(?i)((?:^|[\s"'(,])--?` + secretName + `[ =]+|(?:^|[\s"'(,=])` + secretName + `=)` + secretValue),
	regexp.MustCompile(`((?:^|\s)(?:-u *|--user[ =]+)["']?[^\s:"']*:)[^\s"']+`), // curl's
}

// WithoutSecrets puts *** in place of the passwords and tokens in an address, a
// command line or a message that quotes one. It knows a secret by its place in
// an address, or by the name of its flag, variable, header or query parameter.
func WithoutSecrets(s string) string {
	for _, secret := range secrets {
		s = secret.ReplaceAllString(s, "${1}***${2}")
	}
	return s
}
