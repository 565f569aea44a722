package lab

import (
	"context"
	"io"
	"os"
	"runtime/debug"

	"github.com/latelab/latelab/lab/internal/spark"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/spark/steps"
	"github.com/latelab/latelab/lab/internal/study"
)

// SparkWorker does one task of a study that runs with [Options.Spark], on an executor.
// It takes the process's standard input and output. If it fails, print "latelab: " and
// the error to standard error, and exit with 1.
func SparkWorker(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40) // its heap is a few large arrays, beside a JVM that has most of the memory
	}
	_, err := cluster.Work(ctx, steps.All(), stdin, stdout)
	return err
}

// sparkSession refuses a study that cannot run on Spark, before any job starts.
func (o Options) sparkSession(s *study.Study) (*spark.Session, error) {
	if o.Records != nil {
		return nil, s.Errorf("log", "Spark cannot read records that are in this program's memory: save them as Parquet")
	}
	if err := steps.Check(s); err != nil {
		return nil, err
	}
	return spark.New(o.Spark, o.TempDir, s.Logs().Names())
}
