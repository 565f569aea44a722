package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/internal/testenv/broker"
)

// A harness is an engine that runs printed code on a broker. testdata/engines/Harness.java has its commands.
type harness struct {
	*broker.Broker
	dir      string
	commands io.Writer
	replies  *bufio.Scanner
}

func javaHarness(t *testing.T, b *broker.Broker, jarSet, class string) *harness {
	jars, dir := testenv.Jars(t, jarSet), t.TempDir()
	compile := exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-d", dir, "-cp", jars, "testdata/engines/Harness.java", "testdata/engines/"+class+".java")
	if said, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("javac: %v\n%s", err, said)
	}
	const opens = "--add-opens=java.base/java.util=ALL-UNNAMED" // as Flink's own scripts do, for Kryo
	return startHarness(t, b, dir, testenv.Java(t, dir+string(filepath.ListSeparator)+jars, opens, "Harness", class, b.Addr, dir))
}

func sparkHarness(t *testing.T, b *broker.Broker) *harness {
	dir := t.TempDir()
	cmd := exec.Command(testenv.PySpark(t), filepath.Join(testenv.Root(t), "cmd/latelab/testdata/engines/spark_harness.py"), testenv.Jars(t, "spark"), b.Addr, dir)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	return startHarness(t, b, dir, cmd)
}

func startHarness(t *testing.T, b *broker.Broker, dir string, cmd *exec.Cmd) *harness {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil || inErr != nil || outErr != nil {
		t.Fatal(err, inErr, outErr)
	}
	t.Cleanup(func() {
		_ = in.Close() // which ends it
		_, _ = io.Copy(io.Discard, out)
		_ = cmd.Wait() // each command has had its answer
	})
	h := &harness{b, dir, in, bufio.NewScanner(out)}
	h.replies.Buffer(nil, 64<<20)
	return h
}

func (h *harness) do(t *testing.T, command ...any) string {
	t.Helper()
	fmt.Fprintln(h.commands, command...)
	var said []string
	for h.replies.Scan() && h.replies.Text() != "> failed" {
		if answer, ok := strings.CutPrefix(h.replies.Text(), "> ok "); ok {
			return answer
		}
		said = append(said, h.replies.Text())
	}
	t.Fatalf("%v failed:\n%s", command, strings.Join(said, "\n"))
	return ""
}

// start runs code, unedited, until the test ends.
func (h *harness) start(t *testing.T, name, code string) {
	writeFile(t, filepath.Join(h.dir, name+".txt"), code)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the code was:\n%s", code)
		}
		h.do(t, "stop")
	})
	h.do(t, "start", name)
}

func (h *harness) sent(t *testing.T) []string {
	return slices.Sorted(strings.FieldsFuncSeq(h.do(t, "sent"), func(r rune) bool { return r == ';' }))
}
