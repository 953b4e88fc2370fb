package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
)

// ErrRetryAborted marks a request that was still failing with a retriable error when its context was done,
// and a transaction whose member was removed from the group.
var ErrRetryAborted = errors.New("retry aborted")

// isNonRetriable reports whether err is a broker error code that a retry would return again.
func isNonRetriable(err error) bool {
	code, ok := errors.AsType[kafka.Error](err)
	return ok && !code.Temporary() && !slices.Contains([]kafka.Error{
		kafka.Unknown, kafka.BrokerNotAvailable, kafka.ReplicaNotAvailable, kafka.RebalanceInProgress,
	}, code)
}

// isMembershipError reports whether err means that the member must rejoin its group.
func isMembershipError(err error) bool {
	return errors.Is(err, kafka.UnknownMemberId) || errors.Is(err, kafka.IllegalGeneration) || errors.Is(err, kafka.MemberIDRequired)
}

// selectError returns next if it is non-retriable, since that ends a retry loop, and otherwise the first non-nil error.
func selectError(current, next error) error {
	if isNonRetriable(next) {
		return next
	}
	return cmp.Or(current, next)
}

// convertErrorCode returns the error for a response's error code, or nil for 0.
func convertErrorCode(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}

// A backoff is an exponentially increasing delay between attempts. The zero value means no failed attempt.
type backoff struct{ delay time.Duration }

func (b *backoff) increaseDelay() time.Duration {
	const minDelay, maxDelay = 25 * time.Millisecond, time.Second
	b.delay = min(max(2*b.delay, minDelay), maxDelay)
	return b.delay
}

// retryOperation calls attempt until it succeeds, its error is non-retriable, or ctx is done. operation
// describes it in errors and logs.
func (c *Client) retryOperation(ctx context.Context, operation string, attempt func(context.Context) error) error {
	var retryBackoff backoff
	for {
		attemptContext, cancel := context.WithTimeout(ctx, requestTimeout)
		err := attempt(attemptContext)
		cancel()
		if err == nil {
			return nil
		}
		if isNonRetriable(err) {
			return fmt.Errorf("%s: %w", operation, err)
		}
		if !sleepWithContext(ctx, retryBackoff.increaseDelay()) {
			return fmt.Errorf("%w: %s: %w", ErrRetryAborted, operation, err)
		}
		c.logRetry(operation, err, retryBackoff.delay)
	}
}

// logRetry logs a warning unless delay is short, since every leader change causes transient failures.
func (c *Client) logRetry(operation string, err error, delay time.Duration) {
	const minLoggedDelay = 400 * time.Millisecond
	if delay >= minLoggedDelay {
		c.retryLog.Warn().Err(err).Msg(operation + " failed; retrying")
	}
}

// sleepWithContext returns false if ctx is done before duration has elapsed.
func sleepWithContext(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
