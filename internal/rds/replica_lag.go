package rds

import (
	"context"
	"fmt"
	"strings"
	"time"

	smithytime "github.com/aws/smithy-go/time"

	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// ArgMaxReplicaLag is blamed by a source that cannot see its replicas.
const ArgMaxReplicaLag report.Argument = "max_replica_lag"

const (
	// longestLagWait bounds one wait for the replicas.
	longestLagWait  = 5 * time.Minute
	lagPollInterval = 250 * time.Millisecond
)

// Replica is a read replica, and how far it is behind.
type Replica struct {
	Name string
	Lag  time.Duration
	// Unknown says why there is no Lag, such as "is not connected". An unknown lag is too high.
	Unknown string
}

func (r Replica) String() string {
	if r.Unknown != "" {
		return fmt.Sprintf("replica %s %s", r.Name, r.Unknown)
	}
	return fmt.Sprintf("replica %s is %s behind", r.Name, r.Lag.Round(time.Millisecond))
}

// laggingReplicas lists those that max_replica_lag waits for.
func (s *session) laggingReplicas(ctx context.Context) ([]Replica, error) {
	if s.client.MaxReplicaLag == 0 {
		return nil, nil
	}
	replicas, err := s.source.Replicas(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the lag of the replicas: %w", err)
	}
	return lists.Filter(replicas, func(r Replica) bool { return r.Unknown != "" || r.Lag > s.client.MaxReplicaLag }), nil
}

// inspectReplicas refuses a limit that could not be kept, and warns of a wait.
func (s *session) inspectReplicas(ctx context.Context, f *report.Report) error {
	lagging, err := s.laggingReplicas(ctx)
	if len(lagging) > 0 {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: "deletes wait for " + report.Count(len(lagging), "replica"),
			Detail:  fmt.Sprintf("max_replica_lag is %s, and %s.", s.client.MaxReplicaLag, describeReplicas(lagging)),
		})
	}
	return err
}

// awaitReplicas comes before each transaction that deletes rows, so that the wait holds no lock.
// Once a wait has run out, the other tables of the client do not wait again until the replicas have caught up.
func (s *session) awaitReplicas(ctx context.Context) error {
	deadline := time.Now().Add(s.lagWait)
	for isFirst := true; ; isFirst = false {
		lagging, err := s.laggingReplicas(ctx)
		if err != nil {
			return err
		}
		if len(lagging) == 0 {
			s.lagTimedOut.Delete(s.client.Folder())
			return nil
		}
		if _, hasTimedOut := s.lagTimedOut.Load(s.client.Folder()); hasTimedOut || time.Now().After(deadline) {
			s.lagTimedOut.Store(s.client.Folder(), true)
			return report.Incomplete(fmt.Sprintf("Deleting has stopped, since %s after a wait of %s, and max_replica_lag is %s. The next apply or run does the rest. "+
				"If this goes on, repair or remove the replica, or raise max_replica_lag.", describeReplicas(lagging), s.lagWait, s.client.MaxReplicaLag))
		}
		if isFirst {
			defer report.Busy(ctx, s.client.Client, report.WaitingForReplicas)()
			s.log.InfoContext(ctx, "waiting for replicas", "client", s.client.Client, "reason", describeReplicas(lagging))
		}
		if err := smithytime.SleepWithContext(ctx, lagPollInterval); err != nil {
			return err
		}
	}
}

func describeReplicas(replicas []Replica) string {
	return strings.Join(lists.Map(replicas, Replica.String), " and ")
}
