// Package reorder puts an event log back in order of event time, as a buffer in
// front of a stream job would, and accounts for what it refuses and what is missing.
//
// At equal times, keys that are whole numbers come first, by size, and then the others by their
// bytes.
//
// # The hash
//
// The SHA-256 covers the accepted events in their output order, without the columns of their
// delivery. Each event adds its values in the byte order of the columns' names:
//
//   - An empty value is "-".
//   - True (1), false (0), or a number that a float64 holds in full is "n" and the float64,
//     big-endian. So 1.10 and 1.1 are one.
//   - A whole number from 2^53 up is the text of its digits.
//   - Any other number is "d", a varint length, and its digits and exponent, as in
//     1000000000000000001e-18.
//   - A time is "t" and Unix microseconds as an int64, big-endian. If it has finer digits, "f",
//     a varint length and those digits follow.
//   - Bytes and any other text, such as 007, 2E3 or +49 in CSV, are "s", a varint length and
//     the bytes.
package reorder
