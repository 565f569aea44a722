// Package eventlog reads event logs: Parquet, Arrow, Avro, CSV, JSON Lines and
// workbooks, as files, folders, globs, tables or standard input, on this
// computer or in S3.
//
// [Open] looks at the first rows to learn the columns and how their values are
// spelled. [Log.Scan] then streams the columns that a caller wants, as the
// kinds that it wants, in batches. Instants are Unix microseconds.
//
// # Files
//
// The content decides a file's format, and its ending only breaks ties. Parquet may have any
// codec but LZO, and no encryption. CSV may have commas, semicolons, tabs or bars between
// cells, and double or single quotes, with a quote inside them doubled or after a backslash.
// JSON may be one object to a line, one array of objects, or objects spread over lines. Plain
// text, Arrow and most Parquet files have no checksum, so they cannot show a changed value.
//
// A workbook gives its stored values, except that a format such as 00000 pads an id. Sheets
// with the same columns are read in turn. One with other columns is passed over if it is hidden
// or much shorter, and otherwise a sheet must be named.
//
// A folder is read with all that is under it, part-2 before part-10, and **/ in a glob stands
// for any folders. Names that start with a dot or an underscore are skipped. So are files with
// no rows, latelab's own output, and files whose ending is no log's, unless they have the log's
// columns or are packed unreadably, which is an error. Files may differ in format and columns.
// Files and commits that are added after Open are not seen.
//
// Columns are learnt from the start of up to 16 files, which for JSON Lines is the first 4 MiB.
// A later one is found only when it is named. A list is one column of JSON text, and so is an
// object with more than 500 different keys.
//
// Avro's codec may be deflate, snappy, zstandard, bzip2, xz or none. A union is its one type
// besides null, or the fields of all its records, or else values of mixed types. Arrays, maps
// and a record inside itself are JSON text. Local timestamps and dates have no zone. A schema
// that is no record gives one column, value.
//
// To add a format, write its Table in internal/source, and add a line to formats there.
//
// # Dumps
//
// Kafka's console consumer may have any print options, and any key.separator made of
// punctuation. A lone cell such as user:17 could be a key or a header, so it is given as both.
// kcat -K gives key and value. kcat -f needs one separator between all cells, and a line of
// names above the records names its columns. The tools' own lines are skipped. Event Hubs
// Capture's default folders are NAMESPACE/HUB/PARTITION/YYYY/MM/DD/hh/mm/ss.avro, and other
// layouts need a folder such as partition=1. Its SequenceNumber is the offset.
//
// A cell whose JSON is malformed makes a bad row if one of its fields is needed. So does a cell
// that is no JSON, in a column named payload, value, data or body, or with no name. A cell that
// is empty or null is a tombstone.
//
// # Times
//
// A number is seconds since 1970 if its column's median is under 1e11, and then milliseconds
// (1e14), microseconds (1e17) or nanoseconds. Counts and Parquet's INT96 are UTC. A count that
// lands in 1970, but would be a recent time in another unit, is a bad value. Numbers that all
// lie from 30,000 to 60,000 may be a spreadsheet's days, so their unit must be stated. 20260328
// and 20260328180823 are dates if nearly all of their column is. A time of day such as 517 is
// HHMM if the first rows have nothing above 2400, and otherwise HHMMSS.
//
// Month names are English, and the years 69 to 99 are in the 1900s. 03/04/2026 is read as the
// log's other dates show. A zone's name may follow a time, but CST, IST and BST each name
// several zones and are refused. Jackson's arrays and protobuf's seconds and nanos are times
// too. A time in an hour that a clock change repeats or skips takes the offset from before the
// change.
//
// # Cells
//
//   - Text is UTF-8, or UTF-16 with a byte-order mark, unless an encoding is stated.
//   - Titles above the header, a repeated header, comment lines, empty rows and spaces around a
//     cell with no quotes are skipped.
//   - A short row ends in empty cells, and a long one is a bad row. So is a formula with no
//     saved result.
//   - Columns with no name are column_1, column_2 and so on, and a second id is id_2.
//   - 1,234.5, 1.234,5, 1 234,5, $12.50, (3) and 12% are numbers. Whether 1,234 has a decimal
//     comma is settled by its column, or else by the others, or else must be stated.
//   - 007, 9007199254740993 and ="007" are text. In a column of ids, 13085.0 is 13085.
//   - NA, NULL, NaN, \N, None, a dash and the like are no value among numbers or times. With no
//     quotes, NA, N/A, NULL, NaN and \N are none among text either, but NA stays among codes
//     such as EU and APAC. An empty text is no value.
//
// A column that is carried to an output keeps every digit, and its times to the nanosecond. In
// CSV and JSON, bytes become base64, and NaN and the infinities become NaN, +Inf and -Inf. A
// column from text gets the narrowest type that keeps the spelling of all its cells, which
// costs one more pass: 21.5 and 19.25 are floats, 597.60 and 0.05 decimals, and 1.10 and 1.1
// text.
//
// # Tables and S3
//
// Of Delta, checkpoints of every kind, deletion vectors, column mapping and partition values
// are applied, and any other reader feature is refused. Of Iceberg versions 1 to 3, so are
// position deletes, deletion vectors, renamed and dropped columns, and imported files. A
// variant column is left out. A missing commit, manifest or file is an error, as is a file of
// another size than is listed.
//
// Iceberg's current metadata file has the highest number, among those of the table that was
// updated last. It must be named if two have that number, or if version-hint.text names an
// earlier one that no Hadoop commits follow on from. A snapshot such as 5093737870068340274:3
// also names a schema. Several tables take a snapshot each, with commas between them.
//
// The tests read tables that deltalake, pyiceberg and Spark wrote. Deletes, mapped columns and
// split checkpoints were made from the specifications, and confirmed with those libraries'
// readers.
//
// From S3, only a Parquet file's footer, each column's first page and the columns in use are
// fetched. A request is tried 6 times, unless AWS_MAX_ATTEMPTS is set. An object's hash is the
// SHA-256 of its ETag, so it costs no download, and differs from that of a local copy.
//
// # Limits
//
//   - A row of text may have 16 MiB, and a header with its titles 128 KiB.
//   - There may be 16,384 columns, 100 levels of nesting and a million bad rows.
//   - Past 256 MiB, a file may unpack to 500 times its size.
//   - A Parquet page, or all the text of a workbook, may have 1 GiB, and an Avro block 256 MiB.
package eventlog
