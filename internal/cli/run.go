package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/internal/service/monitor"
)

type runOptions struct {
	modelPath, onError, listenAddress string
	onLostOffset                      lostOffsetFlag
	stallTimeout                      time.Duration
	pipeline                          pipelineFlags
	shadow                            shadowFlags
	kafka                             kafkaFlags
	subscription                      kafka.Subscription
	topics                            kafka.Topics
}

func (a *app) newRunCommand() *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:   "run --model MODEL --brokers A,B --topic T --group G --out-topic O",
		Short: "Label Kafka topics as a member of a consumer group",
		Long: `Run labels topics until it is stopped. A record's offset is committed only after its label, dead
letter or tombstone is written, so nothing is lost. SIGTERM drains the in-flight records and exits 0;
SIGHUP reloads the model files.`,
		Example: `  weakstream run --model support.model --brokers localhost:9092 --topic tickets \
    --group labeler --out-topic labels --dead-letter-topic rejects`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.runConsumer(command.Context(), &options) },
	}
	flags := command.Flags()
	addModelFlag(command, &options.modelPath)
	options.shadow.addFlags(flags)
	options.kafka.addFlags(flags)
	addTopicFlags(flags, &options.topics)
	options.pipeline.addFlags(a, flags, topicFormatUsage)
	flags.StringVar(&options.subscription.Group, "group", "", "consumer `group`; members of one group share the partitions")
	flags.StringVar((*string)(&options.subscription.Start), "start", string(kafka.Earliest), "`position` where a new group starts: earliest or latest")
	flags.StringVar(&options.onError, "on-error", "", "`policy` for a record that cannot be labeled: stop, skip or dead-letter (default: dead-letter if there is such a topic, else stop)")
	options.onLostOffset.addFlag(flags)
	flags.DurationVar(&options.subscription.SessionTimeout, "session-timeout", kafka.DefaultSessionTimeout, "duration for which a crashed member retains its partitions")
	flags.BoolVar(&options.subscription.ExactlyOnce, "exactly-once", false, "write in transactions, so that no fault repeats a record for read-committed readers")
	flags.StringVar(&options.listenAddress, "listen", "", "`address` for /metrics, /healthz and /readyz, such as :9464")
	flags.DurationVar(&options.stallTimeout, "stall-timeout", monitor.DefaultStallTimeout, "duration for which pending work may make no progress before /healthz fails")
	markFlagsRequired(command, "brokers", "topic", "group", "out-topic")
	return command
}

func (options *runOptions) validateFlags() (stopAtFault bool, err error) {
	subscription := &options.subscription
	if subscription.Group == "" || options.topics.Labels == "" {
		return false, newUsageError("--group and --out-topic cannot be empty")
	}
	if subscription.SessionTimeout < time.Second {
		return false, newUsageError("--session-timeout is %v, expected at least 1s", subscription.SessionTimeout)
	}
	err = cmp.Or(options.kafka.validateFlags(options.pipeline.format, options.topics),
		validateChoice("start", string(subscription.Start), "earliest", "latest"), options.onLostOffset.validateFlag())
	subscription.OnLostOffset = options.onLostOffset.getPosition()
	stopAtFault, policyErr := applyFaultPolicy(options.onError, "stop", &options.topics)
	return stopAtFault, cmp.Or(err, policyErr, validateChoice("compression", options.topics.Compression, kafka.CompressionNames...))
}

func (a *app) runConsumer(ctx context.Context, options *runOptions) error {
	stopAtFault, err := options.validateFlags()
	if err != nil {
		return err
	}
	modelSource, stopSignals := a.enterDaemonMode(options.modelPath)
	defer stopSignals()
	if options.shadow.modelPath != "" && options.listenAddress == "" {
		a.logWarning("--shadow-model only exports metrics; pass --listen to serve them")
	}
	input := options.pipeline.newTopicConfig(a, options.kafka)
	input.Runner.StopAtFault = stopAtFault
	_, err = service.RunConsumer(ctx, service.ConsumerConfig{
		Model: modelSource, Shadow: options.shadow.newConfig(a), Input: input, Subscription: options.subscription, Topics: options.topics,
		ListenAddress: options.listenAddress, StallTimeout: options.stallTimeout,
	})
	return err
}
