package stream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/small"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
	"github.com/latelab/latelab/results"
)

// A job file is YAML whose keys are the flags of replay and tune. Version 2 added what a normal dump looks like.
const (
	jobFileVersion  = 2
	maxJobFileBytes = 1 << 20
	jobFileHeading  = "A stream job and its budget. Each key is a flag of 'latelab replay'."
)

type jobFileContents struct {
	values map[string]string
	lines  map[string]int
	saved  bool // by latelab, which always gives a budget
}

func readSmall(path string) ([]byte, error) {
	data, err := small.ReadFile(path, maxJobFileBytes)
	if errors.Is(err, small.ErrTooLarge) {
		return nil, errors.New("it is over 1 MiB, so it cannot be a job file")
	}
	return data, errors.Unwrap(err) // the caller names the file
}

func readJobFile(path string, table setting.Table) (jobFileContents, error) {
	data, err := readSmall(path)
	if err != nil {
		return jobFileContents{}, err
	}
	file, err := parseJobFile(data, table)
	if right := file.values["join"]; right != "" && !filepath.IsAbs(right) && !strings.Contains(right, "://") {
		file.values["join"] = filepath.Join(filepath.Dir(path), filepath.FromSlash(right))
	}
	delete(file.values, "snapshot") // which would hold every later check to one old version of the table
	return file, err
}

func parseJobFile(data []byte, table setting.Table) (file jobFileContents, err error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return file, err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return file, errors.New("a job file holds lines such as 'watermark: 30s', as 'latelab tune --save' writes them")
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return file, errors.Join(fmt.Errorf("line %d: a second YAML document starts here, and a job file holds one: take out the ---", second.Line), err)
	}
	file = jobFileContents{values: map[string]string{}, lines: map[string]int{}, saved: wasSaved(data)}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		name, line := strings.ReplaceAll(pair[0].Value, "_", "-"), pair[0].Line
		value, ok := flagValue(pair[1])
		switch _, known := table.Find(name); {
		case !ok:
			return file, fmt.Errorf("line %d: %q needs a value, or a list of values", line, name)
		case file.lines[name] > 0:
			return file, fmt.Errorf("line %d: %q is given twice", line, name)
		case known:
			file.values[name] = value
		case name != "version":
			return file, fmt.Errorf("line %d: a job has no %q: %s", line, name, text.Suggest(name, table.Names()))
		case value != "1" && value != strconv.Itoa(jobFileVersion):
			return file, fmt.Errorf("line %d: this latelab reads job files up to version %d, not %q: use a newer one", line, jobFileVersion, value)
		}
		file.lines[name] = line
	}
	return file, nil
}

func wasSaved(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("# "+jobFileHeading))
}

// flagValue spells a YAML value as on the command line, where a list has commas.
func flagValue(node *yaml.Node) (value string, ok bool) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var values []string
	for _, item := range items {
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		if item.Kind != yaml.ScalarNode || item.Tag == "!!null" {
			return "", false
		}
		values = append(values, item.Value)
	}
	return strings.Join(values, ","), len(values) > 0
}

// CheckSave refuses a path at which [Config.Save] would replace anything but a job file that it wrote.
func CheckSave(path string) error {
	if data, err := readSmall(path); !errors.Is(err, fs.ErrNotExist) && !wasSaved(data) && (err != nil || len(data) > 0) {
		return fmt.Errorf("%s is not a job file that latelab saved, and is left as it is: choose another name", path)
	}
	return nil
}

// Save writes the job that a tuning advises, with its budget and with what a normal
// dump looks like. It holds nothing of the one dump, and rests on no default.
func (c Config) Save(path string, tuning *results.Tuning) error {
	if err := CheckSave(path); err != nil {
		return err
	}
	c.Job, c.Budget, c.Normal = tuning.Job, tuning.Budget, tuning.Normal
	if !tuning.Timed {
		c.Job.Interval, c.Normal.Wait = 0, 0
	} else if c.Budget.MaxWaitS == nil {
		c.Budget.MaxWaitS = new(c.Normal.WaitLimit().Seconds())
	}
	c.Job.Join.Right = ownColumns(c.Job.Join.Right, c.Job.Columns)
	table := c.Settings()
	values := table.Values()
	delay := "watermark"
	if c.Job.Traits().Grace {
		delay = "lateness"
	}
	values[delay] = span.Compact(c.Job.Delay())
	mapping := &yaml.Node{Kind: yaml.MappingNode, HeadComment: jobFileHeading + "\n'latelab replay NEW_LOG --job THIS_FILE' exits 0 only if the job is within the budget."}
	add := func(key, value string) {
		node := &yaml.Node{Kind: yaml.ScalarNode, Value: value}
		if node.ShortTag() == "!!null" { // such as a column named null
			node.Style = yaml.DoubleQuotedStyle
		}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, node)
	}
	add("version", strconv.Itoa(jobFileVersion))
	for _, s := range table {
		if value, stated := values[s.Name]; stated && !s.OneDump {
			add(s.Name, value)
		}
	}
	return folder.WriteFile(path, func(w io.Writer) error {
		encoder := yaml.NewEncoder(w)
		return errors.Join(encoder.Encode(mapping), encoder.Close())
	})
}

// ownColumns leaves out those of the right log that it takes from the left anyway.
func ownColumns(right, left policies.Columns) policies.Columns {
	for own, same := range map[*string]string{
		&right.EventTime: left.EventTime, &right.ArrivalTime: left.ArrivalTime, &right.Offset: left.Offset,
		&right.Partition: left.Partition, &right.SentTime: left.SentTime, &right.Key: left.Key, &right.Batch: left.Batch,
	} {
		if *own == same {
			*own = ""
		}
	}
	return right
}
