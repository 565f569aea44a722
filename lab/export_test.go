package lab

import (
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/spark/steps"
)

// On returns the options with a cluster in place of Spark.
func (o Options) On(c cluster.Cluster) Options {
	o.cluster = steps.NewDriver(c, o.TempDir)
	return o
}
