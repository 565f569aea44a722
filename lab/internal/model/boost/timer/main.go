// Command timer is latelab's side of the training row of cmd/bench, which cannot import the trainer.
// It does what "retail_training.py fit DIR SEEDS" does there, and prints the same figures.
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/internal/model/boost"
	"github.com/latelab/latelab/lab/internal/model/metrics"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: timer DIR SEEDS")
	}
	seeds, badSeeds := strconv.Atoi(args[1])
	ap, badMetric := metrics.Lookup("average_precision", 0)
	if err := errors.Join(badSeeds, badMetric); err != nil {
		return err
	}
	var spent time.Duration
	var sum, count float64
	for _, schedule := range []string{"midnight", "noon"} {
		train, badTrain := readTable(filepath.Join(args[0], schedule+".train"))
		test, badTest := readTable(filepath.Join(args[0], schedule+".test"))
		if err := errors.Join(badTrain, badTest); err != nil {
			return err
		}
		start := time.Now()
		models, err := trainAll(ctx, train, seeds)
		if spent += time.Since(start); err != nil {
			return err
		}
		for _, m := range models {
			scores := make([]float64, len(test.Y))
			m.Score(test.X, scores)
			sum += metrics.NewGroup(ap, nil, metrics.Rows{Labels: test.Y}, scores).True().Point
			count++
		}
	}
	_, err := fmt.Printf("{\"seconds\": %g, \"ap\": %g}\n", spent.Seconds(), sum/count)
	return err
}

func trainAll(ctx context.Context, d boost.Data, seeds int) ([]*boost.Model, error) {
	set, err := boost.Prepare(d)
	if err != nil {
		return nil, err
	}
	models := make([]*boost.Model, seeds)
	return models, parallel.New(0).Each(ctx, seeds, func(seed int) (err error) {
		models[seed], err = set.Train(ctx, seed)
		return err
	})
}

func readTable(path string) (boost.Data, error) {
	d := boost.Data{Width: 6}
	data, err := os.ReadFile(path)
	if err != nil {
		return d, err
	}
	values := make([]float64, len(data)/8/(d.Width+1)*(d.Width+1))
	_, err = binary.Decode(data, binary.LittleEndian, values)
	for row := range slices.Chunk(values, d.Width+1) {
		d.X, d.Y = append(d.X, row[:d.Width]...), append(d.Y, row[d.Width])
	}
	return d, err
}
