package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/latelab/latelab/internal/testenv/browser"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/policies"
)

// serveWorkbench runs the command on loopback until the test ends, and returns its address.
func serveWorkbench(t *testing.T, args ...string) string {
	printed, stdout := io.Pipe()
	root := (&app{stdout: stdout, stderr: io.Discard}).rootCommand()
	root.SetArgs(append([]string{"workbench"}, args...))
	go func() { stdout.CloseWithError(root.ExecuteContext(t.Context())) }()
	address, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(address)
}

// pageAnswer holds the parts of the workbench's answers that say what a job loses, and how to replay it.
type pageAnswer struct {
	Problem, Whole string
	Trace          struct {
		Command string
		Losses  map[string]int64
		Remarks []struct{ Text string }
	}
}

func askWorkbench(t *testing.T, address string) (answer pageAnswer) {
	t.Helper()
	response, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Problem != "" {
		t.Fatal(address, err, answer.Problem)
	}
	return answer
}

// lostByCommand has a shell split a command into words, and runs it.
func lostByCommand(t *testing.T, command string) int64 {
	t.Helper()
	words, err := exec.Command("sh", "-c", `printf '%s\n' `+command+" --json --no-tables").Output()
	if err != nil {
		t.Skip("needs a shell:", err)
	}
	var stdout, stderr bytes.Buffer
	var summary struct{ Lost int64 }
	if code := run(strings.Split(strings.TrimSpace(string(words)), "\n")[1:], &stdout, &stderr); code != 0 || json.Unmarshal(stdout.Bytes(), &summary) != nil {
		t.Fatalf("%s: %s", command, &stderr)
	}
	return summary.Lost
}

// writeBenchLog writes 400 events, one an hour across a change of New York's clocks. Some lack a key.
func writeBenchLog(t *testing.T, name string) {
	t.Chdir(t.TempDir())
	random, log := rand.New(rand.NewPCG(3, 4)), "t,a,k,p,batch,the  id\n"
	for i := range 400 {
		arrival := 1772409600 + 3600*i
		key := []string{"a", "a", "a", "b", "b", "b", ""}[random.IntN(7)]
		log += fmt.Sprintf("%d,%d,%s,%d,%d,%d\n", arrival+7200-int(40_000*random.ExpFloat64()), arrival, key, random.IntN(2), i/5, i-random.IntN(3))
	}
	if err := os.WriteFile(name, []byte(log), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestWorkbenchLosesWhatItsCommandDoes(t *testing.T) {
	writeBenchLog(t, "log.csv")
	const timed, down = "--arrival-time a --partition p ", "down=2026-03-05T00:00:00Z/3d"
	all := policies.Engines()
	for _, c := range []struct {
		flags, page string
		engines     []string
	}{
		{"--arrival-time a --key k --time-zone America/New_York", "size=1d&offset=6h&trigger=3h&watermark-interval=2h", all},
		{timed + "--key k,p --engine spark --batch batch", "kind=session&size=4h&idle=2h&max-ahead=90m&kafka-io=true", all},
		{"--order file --key k --emit final", "kind=sliding&size=2d", all},
		{timed + "--key k --filter batch>9", "size=6h&watermark-at=after&tasks=3&" + down, all},
		{timed + "--key k --from 2026-03-04", "size=6h&watermark-at=after&cold-start=true&record-bytes=50000", all[1:3]},
		{timed + "--engine spark --dedup batch --window tumbling:6h --group-by k", "", []string{"flink-sql", "spark"}},
		{timed + "--engine flink --key k --join log.csv --between=-2h,3h", "between=-4h,3h", all[1:5]},
		{timed + "--engine kafka --key k --join log.csv --between=-2h,3h --window tumbling:6h --group-by p", down, all[1:5]},
	} {
		address := serveWorkbench(t, strings.Fields("log.csv --event-time t --events 800 "+c.flags)...)
		for _, engine := range c.engines {
			query := "?scenario=log&watermark=1h&lateness=30m&engine=" + engine + "&" + c.page
			page, whole := askWorkbench(t, address+"api/trace"+query).Trace, askWorkbench(t, address+"api/whole"+query).Whole
			if lost := lostByCommand(t, page.Command); lost != page.Losses[engine] || lost == 0 || !strings.HasPrefix(whole, "It loses "+text.Count(lost)+" of") {
				t.Errorf("%s loses %d, and the page says %d, and %q", page.Command, lost, page.Losses[engine], whole)
			}
		}
	}
}

func TestWorkbenchsCommandAsRenderedInABrowser(t *testing.T) {
	ctx := browser.Tab(t)
	writeBenchLog(t, "my  log.csv")
	address := serveWorkbench(t, "my  log.csv", "--event-time", "t", "--arrival-time", "a", "--partition", "p", "--key", "the  id", "--where", "k != 'a  b'", "--events", "50")
	browser.Visit(ctx, address+"#scenario=log&engine=kafka&size=6h&down=2026-03-05T00:00:00Z/3d", browser.Phone)
	for !strings.HasPrefix(browser.Value[string](ctx, t, `document.querySelector("#whole").innerText`), "It loses") {
		time.Sleep(20 * time.Millisecond)
	}
	shown := browser.Value[[]string](ctx, t, `["#command", "#whole"].map(id => document.querySelector(id).innerText)`)
	if lost := lostByCommand(t, shown[0]); lost == 0 || !strings.HasPrefix(shown[1], fmt.Sprintf("It loses %d of", lost)) || !strings.Contains(shown[0], "--down") {
		t.Errorf("the page shows %q, and the command loses %d", shown, lost)
	}
}

func TestWorkbenchOnADumpWhoseSliceLacksAPartition(t *testing.T) {
	t.Chdir(t.TempDir())
	var dump string
	for i, e := range [][2]int{{0, 0}, {0, 100}, {0, 5}, {1, 6}} {
		dump += fmt.Sprintf(`{"topic":"t","partition":%d,"offset":%d,"tstype":"logappend","ts":%d,"payload":{"at":%d}}`+"\n", e[0], i, 1772409700000+1000*i, 1772409600000+1000*e[1])
	}
	if err := os.WriteFile("dump.jsonl", []byte(dump), 0o666); err != nil {
		t.Fatal(err)
	}
	page := askWorkbench(t, serveWorkbench(t, "dump.jsonl", "--events", "3")+"api/trace?scenario=log&engine=flink&size=10s").Trace
	if page.Losses["flink"] != 0 || page.Losses["kafka"] != 1 || !strings.Contains(fmt.Sprint(page.Remarks), "no event of 1 partition that the log has: 1.") {
		t.Errorf("got %+v", page)
	}
}

func TestWorkbenchStartsFromAJobFile(t *testing.T) {
	writeBenchLog(t, "log.csv")
	const job = "event-time: t\narrival-time: a\nwhere: p > 0\nengine: flink-sql\nwindow: tumbling:1h+30m\nwatermark: 5s\nmax-lost: 1%\n"
	if err := os.WriteFile("job.yaml", []byte(job), 0o666); err != nil {
		t.Fatal(err)
	}
	got := askWorkbench(t, serveWorkbench(t, "log.csv", "--job", "job.yaml", "--watermark", "7s")+"api/trace?scenario=log").Trace.Command
	if want := "latelab replay log.csv --engine flink-sql --window tumbling:1h+30m --watermark 7s --event-time t --arrival-time a --where 'p > 0'"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
