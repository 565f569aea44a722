// Package csvrow spells the rows of every CSV and TSV file that latelab writes.
package csvrow

import "strings"

// Append appends a line of CSV.
func Append(dst []byte, cells []string) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendCell(dst, cell, ',')
	}
	return append(dst, '\n')
}

// AppendCell appends one cell, in quotes if it could not be read back without them.
func AppendCell(dst []byte, cell string, separator byte) []byte {
	for i := range len(cell) {
		if c := cell[i]; c <= ',' && (c == separator || c == '"' || c == '\n' || c == '\r' || c <= ' ' && i == 0) {
			return AppendQuoted(dst, cell)
		}
	}
	return append(dst, cell...)
}

// AppendQuoted appends one cell in quotes.
func AppendQuoted(dst []byte, cell string) []byte {
	dst = append(append(dst, '"'), strings.ReplaceAll(cell, `"`, `""`)...)
	return append(dst, '"')
}

// IsNullWord reports whether a cell with no quotes is read as null, even in a column of text.
func IsNullWord(cell string) bool {
	switch cell {
	case "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "(null)", `\N`, "NaN":
		return true
	}
	return false
}
