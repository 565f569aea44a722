package source

import (
	"bufio"
	"bytes"
	"crypto/md5"
	"encoding/json"
	"io"
	"regexp"

	"google.golang.org/protobuf/encoding/protowire"
)

// The Kinesis Producer Library packs many records into the data of one: after
// kplMagic comes a protobuf message, and then that message's MD5.
const (
	kplMagic = "\xf3\x89\x9a\xc2"
	kplStart = `84maw` // the same in base64
)

var (
	kplData      = regexp.MustCompile(`"[Dd]ata"\s*:\s*("` + kplStart + `[^"]*")`)
	kplPartition = regexp.MustCompile(`"[Pp]artitionKey"\s*:\s*("(?:[^"\\]|\\.)*")`)
)

// kplRecords reads Kinesis records, one to a line, and gives a line for each
// record inside an aggregate, as a consumer sees them.
type kplRecords struct {
	lines *bufio.Scanner
	out   bytes.Buffer
}

func newKPLRecords(r io.Reader) *kplRecords {
	k := &kplRecords{lines: bufio.NewScanner(r)}
	k.lines.Buffer(nil, MaxLine)
	return k
}

func (k *kplRecords) Read(p []byte) (int, error) {
	for k.out.Len() < len(p) && k.lines.Scan() {
		for _, line := range unpackAggregate(k.lines.Bytes()) {
			k.out.Write(line)
			k.out.WriteByte('\n')
		}
	}
	if err := k.lines.Err(); err != nil {
		return 0, err
	}
	return k.out.Read(p)
}

// unpackAggregate leaves any other line as it is, and so one whose checksum is wrong.
func unpackAggregate(line []byte) (lines [][]byte) {
	var packed []byte
	if bytes.Contains(line, []byte(kplStart)) {
		if found := kplData.FindSubmatch(line); found != nil && json.Unmarshal(found[1], &packed) != nil {
			packed = nil
		}
	}
	if len(packed) < len(kplMagic)+md5.Size {
		return [][]byte{line}
	}
	message, sum := packed[len(kplMagic):len(packed)-md5.Size], packed[len(packed)-md5.Size:]
	const keyTable, records, keyIndex, data = 1, 3, 1, 3 // the fields of AggregatedRecord, and of its Record
	keys, around := protoValues(message, keyTable), withValue(line, kplData, []byte(`"`+kplStart+`"`))
	for _, record := range protoValues(message, records) {
		indexes, payloads := protoValues(record, keyIndex), protoValues(record, data)
		if len(indexes) != 1 || len(payloads) != 1 {
			return [][]byte{line}
		}
		payload, _ := json.Marshal(payloads[0]) // bytes and strings can always be written
		own := withValue(around, kplData, payload)
		if i, _ := protowire.ConsumeVarint(indexes[0]); i < uint64(len(keys)) {
			key, _ := json.Marshal(string(keys[i]))
			own = withValue(own, kplPartition, key)
		}
		lines = append(lines, own)
	}
	if lines == nil || md5.Sum(message) != [md5.Size]byte(sum) {
		return [][]byte{line}
	}
	return lines
}

// withValue returns a line with value in place of the first group of field.
func withValue(line []byte, field *regexp.Regexp, value []byte) []byte {
	at := field.FindSubmatchIndex(line)
	if at == nil {
		return line
	}
	return bytes.Join([][]byte{line[:at[2]], value, line[at[3]:]}, nil)
}

// protoValues returns the values of one field of a protobuf message, or none if that is malformed.
func protoValues(message []byte, field protowire.Number) (values [][]byte) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if _, _, tag := protowire.ConsumeTag(message); number == field {
			value := message[tag:size]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			values = append(values, value)
		}
		message = message[size:]
	}
	return values
}
