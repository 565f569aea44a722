package program

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// exitVariable makes the test binary a scorer that echoes its rows, and then exits with this code.
const exitVariable = "LATELAB_TEST_SCORER_EXIT"

func TestMain(m *testing.M) {
	code, err := strconv.Atoi(os.Getenv(exitVariable))
	if err != nil {
		os.Exit(m.Run())
	}
	rows, err := ipc.NewReader(os.Stdin)
	if err != nil {
		panic(err)
	}
	for scores := ipc.NewWriter(os.Stdout, ipc.WithSchema(rows.Schema())); rows.Next(); {
		if err := scores.Write(rows.Record()); err != nil {
			panic(err)
		}
	}
	fmt.Fprintln(os.Stderr, "the checksum is wrong")
	os.Exit(code)
}

func TestAScorerThatFailsLast(t *testing.T) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.PrimitiveTypes.Float64}}, nil))
	builder.Field(0).(*array.Float64Builder).Append(0.5)
	rows := builder.NewRecord()
	for code, want := range map[string]string{"0": "<nil>", "1": "but then failed (exit status 1), so its answers cannot be trusted\nIts standard error ends:\nthe checksum is wrong"} {
		t.Setenv(exitVariable, code)
		s := NewScorer(`"`+os.Args[0]+`"`, time.Minute)
		if scores, err := s.Score(t.Context(), rows); err != nil || scores[0] != 0.5 {
			t.Fatal(scores, err)
		}
		if err := s.Close(); !strings.HasSuffix(fmt.Sprint(err), want) {
			t.Errorf("after exit %s: %v", code, err)
		}
	}
}
