package main

import (
	"context"
	"fmt"
	"io"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/setting"
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/recorder"
	"github.com/latelab/latelab/lab/stream"
)

func (a *app) recordCommand() *cobra.Command {
	var o recorder.Options
	var out, from, to string
	cmd := &cobra.Command{
		Use:   "record kafka://HOST:PORT/TOPIC --out FILE",
		Short: "Copy a Kafka topic to Parquet: a span of it, or live with true arrival times",
		Long: `Copy a Kafka topic to Parquet: all that it holds, a span of time or offsets, or what comes from now on.
A live recording has the column received, which is each record's true arrival time.

It joins no consumer group, and commits nothing. Values in JSON, Avro or Protobuf become
columns such as value.device. Ctrl-C leaves a readable file. A copy that lacks records says so in
the file, and exits 1.

TLS and SASL are set in a kcat or Java properties file, or in variables such as KAFKA_SASL_PASSWORD.`,
		Example: `  latelab record kafka://localhost:9092/orders --out orders.parquet
  latelab record kafka://localhost:9092/orders --from 2026-03-08 --to 2026-03-09 --out day.parquet
  latelab record kafka://localhost:9093/orders --config client.properties --live --for 1h --out hour.parquet`,
		Args: operands("one topic, as kafka://HOST:PORT/TOPIC", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var bounds stream.Config
			if err := bounds.Settings().Set(setting.Values{"from": from, "to": to}); err != nil {
				return err
			}
			o.From, o.To = bounds.From, bounds.To
			if cmd.Flag("for").Changed && o.For == 0 {
				return usagef("--for must be more than 0; leave it out to record until Ctrl-C")
			}
			if !strings.EqualFold(filepath.Ext(out), ".parquet") {
				return usagef("--out must end in .parquet, which is the format that record writes")
			}
			o.Topic, o.Live = args[0], o.Live || o.For > 0
			if err := o.Validate(); err != nil {
				return usageError{err}
			}
			return a.record(cmd.Context(), out, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&out, "out", "o", "", "the Parquet `file` to write")
	flags.StringVar(&from, "from", "", "start at the first record stamped at or after this `time`, such as 2026-03-08T14:00:00Z")
	flags.StringVar(&to, "to", "", "stop before the first record stamped at or after this `time`")
	flags.BoolVar(&o.Live, "live", false, "follow the topic from now until Ctrl-C, and note when each record is received")
	flags.Var((*span.Flag)(&o.For), "for", "follow the topic live for this long, such as 1h")
	flags.StringVarP(&o.Config, "config", "F", "", "a kcat or Java properties `file` with the TLS and SASL settings (default: $KCAT_CONFIG)")
	flags.StringVar(&o.SchemaRegistry, "schema-registry", "", "the `URL` of the Schema Registry, for Avro and Protobuf (default: schema.registry.url)")
	flags.StringVar(&o.FromOffset, "from-offset", "", "start at this `offset`: 100 for all partitions, or 0=100,1=250")
	flags.StringVar(&o.ToOffset, "to-offset", "", "stop before this `offset`")
	flags.StringVar(&o.Proto, "proto", "", "the .proto `file` of Protobuf values whose schema is in no registry")
	flags.StringVar(&o.ProtoMessage, "proto-message", "", "the `name` of their message, if the file leaves a choice")
	flags.Var((*span.Flag)(&o.Patience), "patience", "how long to wait for a broker that has gone away, unless live (default 5m)")
	flags.StringVar(&o.TempDir, "temp-dir", "", "the `folder` in which records wait to be written (default: the system's)")
	_ = cmd.MarkFlagRequired("out") // it fails only for a flag that does not exist
	return cmd
}

func (a *app) record(ctx context.Context, out string, o recorder.Options) error {
	bar := a.progress()
	if !signal.Ignored(syscall.SIGHUP) { // a terminal that closes must not cost the recording
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	announce := sync.OnceFunc(func() {
		if o.Live {
			a.note(fmt.Sprintf("Following %s. Ctrl-C ends the recording, and writes %s.", o.Topic, out))
		}
	})
	o.Progress = func(done, total int64) {
		announce()
		bar.update("recording", done, total)
	}
	o.Writing = func(records int64) {
		if bar.clear(); ctx.Err() != nil {
			a.note(fmt.Sprintf("Writing %s. Please wait: another Ctrl-C would lose them.", text.Plural(records, "record")))
		}
	}
	var outcome recorder.Outcome
	var stopped error
	err := folder.WriteFile(out, func(w io.Writer) error {
		if outcome, stopped = recorder.Run(ctx, w, o); outcome.Written {
			return nil
		}
		return stopped
	})
	if bar.clear(); err != nil {
		return err
	}
	wrote := fmt.Sprintf("%s to %s", text.Plural(outcome.Records, "record"), out)
	if stopped != nil {
		a.note("Wrote only " + wrote + ". The file is marked as incomplete, so no check can pass on it.")
	} else {
		a.note("Wrote " + wrote + ".")
	}
	switch {
	case outcome.Records == 0 || stopped != nil:
	case outcome.Topic.Compacted:
		a.note("The topic is compacted, which removes records, so no check can pass on the file. To get them all, record --live.")
	case outcome.CreateTime && !o.Live:
		a.note("Their timestamps are the producers' (CreateTime), so only the offsets tell how they arrived. For true arrival times, record --live.")
	}
	a.warn(outcome.Doubts.Sentences()...)
	return stopped
}
