// Package delays says when events arrive. It draws seeded delays from models.
//
// Instants are microseconds since the Unix epoch.
package delays
